import type { NodeAddress, StoreFactory } from '@ringway/contract';
import { createRing, nodeName, type Ring, type RingOptions } from '@ringway/ring';

/** A fleet as its URL and options describe it. */
export interface FleetSpec {
  readonly nodes: readonly NodeAddress[];
  readonly createStore: StoreFactory;
  readonly ring: RingOptions;
  readonly replicas: number;
}

export interface Member extends Pick<NodeAddress, 'host' | 'port' | 'weight' | 'name'> {
  readonly id: string;
  /** Its position in the spec's nodes. */
  readonly index: number;
}

/** A fleet's ring, which outlives its connections. */
export interface Layout {
  readonly spec: FleetSpec;
  readonly ring: Ring<Member>;
  /** Equal for two layouts that have the same nodes and settings, in whatever order. */
  readonly signature: string;
}

/** Names a server regardless of how one logs in to it, or of what the ring calls it. */
export function nodeId({ backend, host, port, database }: NodeAddress): string {
  return `${backend}://${nodeName({ host, port })}/${database}`;
}

export async function createLayout(spec: FleetSpec): Promise<Layout> {
  const members = spec.nodes.map((address, index): Member => {
    const { host, port, weight, name } = address;
    return { host, port, weight, name, id: nodeId(address), index };
  });
  const { placement = 'ringway', hashTag, pointsPerWeight } = spec.ring;
  const described = members.map(({ id, weight, name }) => JSON.stringify([id, weight, name]));
  // Only the default placement is known not to depend on the order of the list.
  if (placement === 'ringway') described.sort();
  const signature = JSON.stringify([placement, hashTag, pointsPerWeight, spec.replicas, described]);
  return { spec, ring: await createRing(members, spec.ring), signature };
}
