import type { Layout } from '../../route/layout.ts';
import type { Topology } from '../../route/topology.ts';
import type { Aliases } from './aliases.ts';
import type { List, Side } from './record.ts';

/** What only a process's configuration can say about a record's lists. */
export interface Directory {
  readonly aliases: Aliases;
  /** The process's own list, in the record's spelling. It is missing until discovery has found a node. */
  own(): Side | undefined;
  /** Whether the process's own list has the address with this id. */
  isOwn(id: string): boolean;
  topologyOf(list: List): Promise<Topology>;
  /** With this process's addresses and logins: the same object for as long as those stay the same. */
  layoutOf(side: Side): Promise<Layout>;
  /** Gives nothing unless the process needs vouchers, and would itself send its login to each of the hosts. */
  voucherFor(list: List): string | undefined;
  /** `wish`, together with the nodes of `current` that have the ids in `kept`, and with no fewer replicas. */
  merge(wish: List, current: List, kept: readonly string[]): List;
}
