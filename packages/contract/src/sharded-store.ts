import type { RingwayError } from './errors.ts';
import type { NodeAddress, Store, StoreSettings } from './store.ts';

/** One primary of a group of servers, such as a Redis Cluster. */
export interface Shard {
  readonly name: string;
  readonly address: NodeAddress;
  /**
   * Takes any key, and sends it to whichever primary holds it by then; only `PROBE_KEY` and a fleet's record stay with this one.
   * A version is valid on every shard's store. Closing it does nothing.
   */
  readonly store: Store;
}

/** Some or all of one shard's keys have passed to another, by a failover or because slots were moved. */
export interface ShardMove {
  readonly from: Shard;
  readonly to: Shard;
}

/** Notes which primaries answer for one key. */
export interface Receipt {
  /**
   * Stops noting, and says whether every replica that could be promoted has all that those primaries had when they
   * answered. It rejects if a primary fails.
   */
  confirm(): Promise<boolean>;
  /** Stops noting. */
  discard(): void;
}

/** The adapter for a group of servers that place keys and fail over by themselves. */
export interface ShardedStore {
  /** Resolves once the group has first been asked for its shards, whether or not it answered. */
  readonly started: Promise<void>;
  /** The shards that hold keys. One that is named after the group stands in for those that are not known. */
  readonly shards: readonly Shard[];
  shardOf(key: string): Shard;
  openReceipt(key: string): Receipt;
  close(): Promise<void>;
}

type HostAndPort = Pick<NodeAddress, 'host' | 'port'>;

export interface GroupSettings extends StoreSettings {
  /** Who must have a write before it is confirmed. Default `'replicas'`. */
  readonly confirm?: 'replicas' | 'primary' | undefined;
  /** Gives the address at which this process reaches a server that the group announces, if that is another. */
  readonly addressMap?: ((announced: HostAndPort) => HostAndPort | undefined) | undefined;
  /** The login for sentinels whose address has none. */
  readonly sentinelUsername?: string | undefined;
  readonly sentinelPassword?: string | undefined;
}

export interface GroupListener {
  /** Called as soon as `shardOf` has changed, before any request is sent by the new map. */
  readonly onMoves: (moves: readonly ShardMove[]) => void;
  /** A server belongs to another group. If `isFollowed`, the URL now leads there, and that group's shards come next. */
  readonly onStranger?: ((error: RingwayError, isFollowed: boolean) => void) | undefined;
}

export type ShardedStoreFactory = (
  seeds: readonly NodeAddress[],
  settings: GroupSettings,
  listener: GroupListener,
) => ShardedStore;
