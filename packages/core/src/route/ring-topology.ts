import type { NodeAddress } from '@ringway/contract';
import { createRing, nodeName, type Ring, type RingOptions } from '@ringway/ring';
import type { Member, Topology } from './topology.ts';

/** A member as the ring hashes it. */
type RingMember = Member & Pick<NodeAddress, 'host' | 'port' | 'weight' | 'name'>;

/** Another number of replicas, for the keys that many entries depend on. */
export interface MarkReplicas {
  readonly replicas: number;
  appliesTo(key: string): boolean;
}

/** Names a server regardless of how one logs in to it, or of what the ring calls it. */
export function nodeId({ backend, host, port, database }: NodeAddress): string {
  return `${backend}://${nodeName({ host, port })}/${database}`;
}

/** Keeps a key on its owner and the next distinct nodes of a hash ring. */
export class RingTopology implements Topology {
  readonly members: readonly RingMember[];
  readonly signature: string;
  readonly ring: Ring<RingMember>;
  readonly #replicasOf: (key: string) => number;

  private constructor(
    members: readonly RingMember[],
    ring: Ring<RingMember>,
    replicasOf: (key: string) => number,
    signature: string,
  ) {
    this.members = members;
    this.signature = signature;
    this.ring = ring;
    this.#replicasOf = replicasOf;
  }

  static async create(
    nodes: readonly NodeAddress[],
    options: RingOptions,
    replicas: number,
    marks?: MarkReplicas,
  ): Promise<RingTopology> {
    const members = nodes.map((address, index): RingMember => {
      const { host, port, weight, name } = address;
      return { host, port, weight, name, id: nodeId(address), address, index };
    });
    const { placement = 'ringway', hashTag, pointsPerWeight } = options;
    const described = members.map(({ id, weight, name }) => JSON.stringify([id, weight, name]));
    // Only the default placement is known not to depend on the order of the list.
    if (placement === 'ringway') described.sort();
    const signature = JSON.stringify([
      placement,
      hashTag,
      pointsPerWeight,
      replicas,
      described,
      ...(marks ? [marks.replicas] : []),
    ]);
    const replicasOf = (key: string): number => (marks?.appliesTo(key) ? marks.replicas : replicas);
    return new RingTopology(members, await createRing(members, options), replicasOf, signature);
  }

  owner(key: string): Member {
    return this.members.length === 1 ? (this.members[0] as Member) : this.ring.owner(key);
  }

  holders(key: string): readonly Member[] {
    const replicas = this.#replicasOf(key);
    return replicas === 1 ? [this.owner(key)] : this.ring.owners(key, replicas);
  }

  without(ids: readonly string[]): Topology {
    if (ids.length === 0) return this;
    const isIn = ({ id }: Member): boolean => !ids.includes(id);
    const holders = (key: string): readonly Member[] => {
      const usual = this.holders(key);
      if (usual.every(isIn)) return usual;
      return this.ring
        .owners(key, usual.length + ids.length)
        .filter(isIn)
        .slice(0, usual.length);
    };
    const owner = (key: string): Member => {
      const usual = this.owner(key);
      return isIn(usual) ? usual : (holders(key)[0] ?? usual);
    };
    const without = (more: readonly string[]): Topology => this.without([...ids, ...more]);
    return { members: this.members, signature: `${this.signature} without ${ids}`, owner, holders, without };
  }
}
