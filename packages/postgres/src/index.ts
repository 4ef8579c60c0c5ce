export { type Backlog, type BacklogCounts, type NamespaceBacklog, readBacklog } from './backlog.ts';
export { fromReplica, type ReplicaOptions } from './from-replica.ts';
export { type InstallOptions, installOutbox, installOutboxSql } from './install-outbox.ts';
export { type WatchPoolOptions, watchPool } from './pool/watch-pool.ts';
export type { Queryable } from './queryable.ts';
export type { Handle } from './relay/delivery.ts';
export type { RelayCounts } from './relay/pump.ts';
export { type Relay, type RelayOptions, type RelayStats, startRelay } from './relay/start-relay.ts';
export type { OutboxOptions } from './sql/objects.ts';
export {
  type UnwatchOptions,
  unwatchTable,
  unwatchTableSql,
  type WatchOptions,
  watchTable,
  watchTableSql,
} from './watch-table.ts';
