import type { GroupSettings, NodeAddress } from '@ringway/contract';
import type { Ask } from '../command.ts';
import type { Session } from '../driver.ts';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  /** What the group calls it, if `addressMap` has replaced that. */
  readonly announced?: Endpoint | undefined;
}

export interface ListedServer extends Endpoint {
  /** A cluster's node ID, or under sentinels the run ID. Empty while the informant does not know it. */
  readonly id: string;
  /** Other addresses that the group has for the same server. */
  readonly aliases?: readonly Endpoint[];
}

export interface ListedReplica extends ListedServer {
  /** Whether the cluster or the sentinels have given it up. */
  readonly failed: boolean;
  /** Whether it is set never to be promoted. */
  readonly isBystander: boolean;
}

export interface ListedShard {
  readonly primary: ListedServer;
  /** Whether the primary is thought to be down, so that a failover may follow. */
  readonly isDoubted: boolean;
  readonly replicas: readonly ListedReplica[];
  /** Its slots, as the first and the last of each run. */
  readonly ranges: readonly (readonly [number, number])[];
}

/** What one server says about its group. */
export interface GroupView {
  /** Grows with each failover, so of two views the one with the higher epoch is the later. */
  readonly epoch: number;
  readonly shards: readonly ListedShard[];
  /** A cluster's primaries without slots, such as one that has just been replaced. */
  readonly others?: readonly ListedServer[];
}

/** How a cluster differs from a primary with sentinels, which is a group with one slot. */
export interface GroupKind {
  readonly slotCount: number;
  slotOf(key: string): number;
  /** The servers of a view that can be asked for the next, best first. */
  informantsIn(view: GroupView): Endpoint[];
  /** How many servers are asked at once. */
  readonly panelSize: number;
  /** Logs in to a server that is to be asked. */
  greet(session: Session, informant: NodeAddress, settings: GroupSettings): Promise<void>;
  readView(ask: Ask, informant: NodeAddress, settings: GroupSettings): Promise<GroupView>;
}
