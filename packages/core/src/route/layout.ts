import type { NodeAddress, ShardedStoreFactory, StoreFactory } from '@ringway/contract';
import type { RingOptions } from '@ringway/ring';
import { groupTopology } from '../shards/group-topology.ts';
import { type MarkReplicas, RingTopology } from './ring-topology.ts';
import type { Route } from './route.ts';
import type { Topology } from './topology.ts';

/** A fleet as its URL and options describe it. */
export interface FleetSpec {
  readonly nodes: readonly NodeAddress[];
  readonly createStore: StoreFactory;
  /** Set if `nodes` are the seeds of a group, which places its keys itself. The ring's settings then lie idle. */
  readonly openShards?: ShardedStoreFactory | undefined;
  readonly ring: RingOptions;
  readonly replicas: number;
  /** Set if marks and filter blocks have another number of replicas. */
  readonly marks?: MarkReplicas | undefined;
}

/**
 * A fleet's description and its topology, which outlive its connections. The topology names and places the members,
 * and the description says how this process reaches them, in the same order.
 */
export interface Layout {
  readonly spec: FleetSpec;
  readonly topology: Topology;
}

export async function createLayout(spec: FleetSpec): Promise<Layout> {
  return { spec, topology: await createTopology(spec) };
}

export type Placing = Pick<FleetSpec, 'nodes' | 'ring' | 'replicas' | 'marks'>;

export async function createTopology({ nodes, ring, replicas, marks }: Placing): Promise<Topology> {
  return nodes[0]?.group ? groupTopology(nodes) : RingTopology.create(nodes, ring, replicas, marks);
}

/** The route over one layout's nodes. */
export interface LayoutRoute extends Route {
  readonly layout: Layout;
}
