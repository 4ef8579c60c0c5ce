import type { Node } from '../../node/node.ts';
import type { Fleet } from '../fleet.ts';
import type { Directory } from './directory.ts';
import { ejectedFrom, type FleetRecord, type Link, type List, newFleet, oldFleet, type SideInUse } from './record.ts';

/** Enough to meet a share of the keys as small as one node in a few hundred holds. */
export const SAMPLE_KEYS = 4096;

/** Turns the lists that a record names into this process's nodes. */
export class Members {
  readonly #fleet: Fleet;
  readonly #directory: Directory;
  #copying: { readonly change: string; readonly answer: boolean } | undefined;

  constructor(fleet: Fleet, directory: Directory) {
    this.#fleet = fleet;
    this.#directory = directory;
  }

  /** A group counts as one member, whatever its shards. */
  async idsOf(...lists: readonly List[]): Promise<string[]> {
    const ids = new Set<string>();
    for (const list of lists) for (const { id } of (await this.#directory.topologyOf(list)).members) ids.add(id);
    return [...ids];
  }

  /** Whether the member may belong to another environment, so that this process does not contact it. */
  isForeign(id: string): boolean {
    return this.#directory.aliases.isForeign(id) && !this.#directory.isOwn(id);
  }

  /** The ids of the members that hold keys. */
  async holdersIn(side: SideInUse): Promise<string[]> {
    return (await this.idsOf(side)).filter((id) => !ejectedFrom(side).includes(id));
  }

  /** The nodes of these fleets that hold a copy of the record. An ejected node does, so that its return is noticed. */
  async nodesOf(...sides: readonly SideInUse[]): Promise<Node[]> {
    const nodes = new Set<Node>();
    for (const side of sides) {
      const placed = { layout: await this.#directory.layoutOf(side), gone: side.gone ?? [] };
      for (const node of await this.#fleet.nodesOf(placed)) nodes.add(node);
    }
    return [...nodes];
  }

  /** The nodes that writes wait for. It leaves out the shards of a group, which replaces its own dead servers. */
  async strikableOf(...links: readonly Link[]): Promise<Node[]> {
    const rings: SideInUse[] = [];
    for (const link of links) {
      if ((await this.#directory.layoutOf(link)).spec.openShards) continue;
      rings.push({ ...link, gone: [...link.gone, ...ejectedFrom(link)] });
    }
    return this.nodesOf(...rings);
  }

  /** Whether the change moves any key away from a node that can still be read. */
  async hasAnythingToCopy(record: FleetRecord): Promise<boolean> {
    const [old, next] = [oldFleet(record) as Link, newFleet(record)];
    const change = JSON.stringify([old, next]);
    if (this.#copying?.change !== change) {
      const from = (await this.#directory.topologyOf(old)).without(ejectedFrom(old));
      const to = (await this.#directory.topologyOf(next)).without(ejectedFrom(next));
      const isCopied = (key: string): boolean => {
        const donors = from.holders(key).filter(({ id }) => !old.gone.includes(id));
        // A router keeps a counter or a lock on its owner alone.
        return (
          donors.length > 0 &&
          !donors.slice(0, record.routers ? 1 : undefined).some(({ id }) => id === to.owner(key).id)
        );
      };
      let answer = false;
      for (let index = 0; index < SAMPLE_KEYS && !answer; index++) answer = isCopied(`${index}`);
      this.#copying = { change, answer };
    }
    return this.#copying.answer;
  }
}
