import type { Node } from '../../node/node.ts';
import type { Layout } from '../../route/layout.ts';
import type { Topology } from '../../route/topology.ts';
import type { Fence } from '../fences.ts';
import type { Fleet } from '../fleet.ts';
import type { Arrangement, Placed } from '../view.ts';
import type { Directory } from './directory.ts';
import { digestOf } from './format.ts';
import type { Floor } from './namespaces.ts';
import {
  type Cleared,
  changesIn,
  ejectedFrom,
  type FleetRecord,
  type Link,
  lastChangedAt,
  newFleet,
  oldFleet,
} from './record.ts';

/** An entry's stamp is its generation's tag, followed by this many bits of the epoch. */
const EPOCH_SPAN = 2 ** 20;
const TAGS = 2 ** 12 - 1;

/** For each of a record's links. It is missing for a past fleet that this process cannot read the URL of. */
type Topologies = readonly (Topology | undefined)[];

/** Makes a fleet route as a record says. */
export class Arranger {
  readonly #fleet: Fleet;
  readonly #directory: Directory;
  #applied: { readonly record: FleetRecord; readonly from: Layout | undefined; readonly to: Layout } | undefined;

  constructor(fleet: Fleet, directory: Directory) {
    this.#fleet = fleet;
    this.#directory = directory;
  }

  /** Gives a function that applies the record at once, so that the caller can take its view lease in the same step. */
  async prepare(record: FleetRecord): Promise<() => void> {
    const [old, last] = [oldFleet(record), this.#applied];
    const from = old && (await this.#directory.layoutOf(old));
    const to = await this.#directory.layoutOf(newFleet(record));
    if (last && digestOf(last.record) === digestOf(record) && last.from === from && last.to === to) return () => {};
    const topologies: (Topology | undefined)[] = [];
    for (const link of record.links) {
      const topology = await this.#directory.topologyOf(link).catch(() => undefined);
      topologies.push(topology?.without(ejectedFrom(link)));
    }
    const place = ({ spec }: Layout, index: number): Placed => {
      const link = record.links.at(index) as Link;
      const layout = { spec, topology: topologies.at(index) as Topology };
      return { layout, gone: [...link.gone, ...ejectedFrom(link)] };
    };
    return () => {
      this.#applied = { record, from, to };
      this.#fleet.arrange({
        from: from && place(from, -2),
        to: place(to, -1),
        phase: record.phase,
        struck: record.struck,
        ...fencesOf(record, topologies),
        changesBegun: last ? changesBetween(last.record, record) : 0,
      });
      this.#fleet.namespaces.follow(record, new Map(record.cleared?.map((each) => [each.path, floorOf(record, each)])));
    };
  }
}

function firstStampOf({ generation, id }: FleetRecord): number {
  return (1 + ((generation + (Number.parseInt(id, 16) || 0)) % TAGS)) * EPOCH_SPAN;
}

/** Once the epochs have gone round, the stamps from before a moment are in use again, and only its time tells. */
function floorAt(record: FleetRecord, { epoch, since }: Pick<Link, 'epoch' | 'since'>): Floor {
  const firstStamp = firstStampOf(record);
  const isSameLap = Math.floor(epoch / EPOCH_SPAN) === Math.floor(record.epoch / EPOCH_SPAN);
  return { since, earlierStamps: [firstStamp, firstStamp + (isSameLap ? epoch % EPOCH_SPAN : 0)] };
}

/**
 * Were it to go by time alone, a host whose clock is ahead would turn the namespace off for that long. A later stamp
 * proves nothing if it may be from an earlier lap, or from a record that was lost before this one was made.
 */
function floorOf(record: FleetRecord, cleared: Cleared): Floor {
  const floor = floorAt(record, cleared);
  const [first, own] = floor.earlierStamps;
  const trustedFrom = record.epoch < EPOCH_SPAN ? record.assertedAt + record.leaseMs : Infinity;
  return {
    ...floor,
    isPassedBy: ({ change, startedAt }) => change >= own && change < first + EPOCH_SPAN && startedAt > trustedFrom,
  };
}

function fencesOf(record: FleetRecord, topologies: Topologies): Pick<Arrangement, 'stamp' | 'history'> {
  const { links, epoch, floor, generation } = record;
  const firstStamp = firstStampOf(record);
  const fenceAt = (moment: Pick<Link, 'epoch' | 'since'>, covers: Fence['covers']): Fence => ({
    ...floorAt(record, moment),
    covers,
  });
  const changes = links
    .slice(1)
    .map((link, index) => fenceAt(link, gains(topologies[index], topologies[index + 1], (links[index] as Link).gone)));
  const returns = links.flatMap(({ returns = [] }) =>
    returns.map((each) => fenceAt(each, (node) => node.id === each.id)),
  );
  return {
    stamp: firstStamp + (epoch % EPOCH_SPAN),
    history: {
      fences: [...changes, ...returns],
      // Without a floor, a hit need not read its entry's date.
      floor: generation === 1 && floor === 0 ? -Infinity : floor,
      stamps: generation > 1 ? [firstStamp, firstStamp + EPOCH_SPAN] : undefined,
    },
  };
}

/** Whether a change gave a node a key that writes did not reach it for. An unknown fleet held nothing. */
export function gains(from: Topology | undefined, to: Topology | undefined, gone: readonly string[]): Fence['covers'] {
  return (node, key) => holds(to, node, key) && (!holds(from, node, key) || gone.includes(node.id));
}

function holds(topology: Topology | undefined, node: Node, key: string): boolean {
  return topology?.holders(key).some(({ id }) => id === node.id) === true;
}

/** How many changes have begun. Where the one record does not lead to the other, it may be any number. */
function changesBetween(before: FleetRecord, after: FleetRecord): number {
  const changedAt = lastChangedAt(newFleet(before));
  const leadsThere = before.id === after.id && after.links.some((link) => lastChangedAt(link) === changedAt);
  return leadsThere ? changesIn(after) - changesIn(before) : 2;
}
