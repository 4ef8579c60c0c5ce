import { isDeepStrictEqual } from 'node:util';
import {
  type CancelTimer,
  type GroupSettings,
  type NodeAddress,
  RingwayError,
  type ShardedStoreFactory,
  type Store,
} from '@ringway/contract';
import { nodeName } from '@ringway/ring';
import { Node, type NodeSettings } from '../node/node.ts';
import type { Layout, LayoutRoute } from '../route/layout.ts';
import { Replicas } from '../route/replicas.ts';
import type { Member } from '../route/topology.ts';
import { Group } from '../shards/group.ts';
import { groupName } from '../shards/group-topology.ts';
import { ShardRoute } from '../shards/shard-route.ts';

export type PoolSettings = NodeSettings & Omit<GroupSettings, 'name'>;

type Closable = Pick<Store, 'close'>;

/** Keeps one `Node` for each server, however many rings name it. */
export class NodePool {
  readonly #nodes = new Map<string, { node: Node; address: NodeAddress }>();
  readonly #groups = new Map<string, Group>();
  /** Stores that may still have requests in flight, and the timers that will close them. */
  readonly #leaving = new Map<Closable, CancelTimer>();
  readonly #settings: PoolSettings;
  /** For each id that is out of use, the timer that will close its node or group. */
  readonly #unused = new Map<string, CancelTimer>();

  constructor(settings: PoolSettings) {
    this.#settings = settings;
  }

  get nodes(): Node[] {
    const shards = [...this.#groups.values()].flatMap(({ nodes }) => nodes);
    return [...Array.from(this.#nodes.values(), ({ node }) => node), ...shards];
  }

  /** Resolves once each group has been asked for its shards. */
  async started(): Promise<void> {
    await Promise.all(Array.from(this.#groups.values(), ({ started }) => started));
  }

  route(layout: Layout, maxTtlMs = Infinity): LayoutRoute {
    const { openShards } = layout.spec;
    if (openShards) return new ShardRoute(layout, this.#groupOf(layout, openShards, maxTtlMs));
    return new Replicas(layout, this.bind(layout, maxTtlMs));
  }

  /** Runs a write of `key`, which counts as confirmed only once no failover in any group can undo it. */
  confirming(key: string, write: () => Promise<boolean>): Promise<boolean> {
    if (this.#groups.size === 0) return write();
    return [...this.#groups.values()].reduce((inner, group) => () => group.confirming(key, inner), write)();
  }

  /**
   * The topology's nodes, in its order, but for those with the ids in `except`. A known node gets a new store if its
   * address, login or protocol has changed.
   */
  bind(layout: Layout, maxTtlMs = Infinity, except: readonly string[] = []): Node[] {
    const { spec, topology } = layout;
    if (spec.openShards) return this.#groupOf(layout, spec.openShards, maxTtlMs).nodes;
    const members = topology.members.filter(({ id }) => !except.includes(id));
    return members.map(({ id, index }) => {
      const address = spec.nodes[index] as NodeAddress;
      this.#use(id);
      const name = nodeName(address);
      const known = this.#nodes.get(id);
      if (known && known.node.maxTtlMs !== maxTtlMs) throw inBothPools(name);
      if (known && isDeepStrictEqual(accessOf(known.address), accessOf(address))) return known.node;
      const { timeoutMs, connectTimeoutMs, clock, client, sharesBytes } = this.#settings;
      const { servername } = address;
      const tls = servername === undefined ? this.#settings.tls : { servername, ...this.#settings.tls };
      const store = spec.createStore(address, { name, timeoutMs, connectTimeoutMs, tls, client, sharesBytes, clock });
      const node = known?.node ?? new Node({ id, name, address, maxTtlMs }, store, this.#settings);
      if (known) this.#closeSoon(node.replaceStore(store, address));
      this.#nodes.set(id, { node, address });
      return node;
    });
  }

  /** Closes the other nodes, once their requests in flight have had time to end, unless they are bound again. */
  keepOnly(inUse: readonly Node[], onGone: (node: Node) => void): void {
    const kept = new Set(inUse.map(({ id }) => id));
    for (const id of [...this.#nodes.keys(), ...this.#groups.keys()]) {
      if (kept.has(id)) this.#use(id);
      if (kept.has(id) || this.#unused.has(id)) continue;
      const close = (): void => {
        const open = this.#groups.get(id) ?? this.#nodes.get(id)?.node;
        const gone = this.nodes.filter((node) => node.id === id);
        for (const byId of [this.#nodes, this.#groups, this.#unused]) byId.delete(id);
        gone.forEach(onGone);
        open?.close().catch(() => {});
      };
      this.#unused.set(id, this.#afterRequestsEnd(close));
    }
  }

  async close(): Promise<void> {
    for (const cancel of [...this.#leaving.values(), ...this.#unused.values()]) cancel();
    await Promise.allSettled(
      [...this.#leaving.keys(), ...this.nodes, ...this.#groups.values()].map((open) => open.close()),
    );
  }

  #groupOf({ spec: { nodes: seeds }, topology }: Layout, openShards: ShardedStoreFactory, maxTtlMs: number): Group {
    const { id } = topology.members[0] as Member;
    const name = groupName(seeds);
    this.#use(id);
    const group = this.#groups.get(id) ?? new Group({ id, maxTtlMs }, seeds, openShards, { ...this.#settings, name });
    if (group.maxTtlMs !== maxTtlMs) throw inBothPools(name);
    const [before, after] = [group.seeds, seeds].map(([seed]) => loginOf(seed as NodeAddress));
    if (!isDeepStrictEqual(before, after)) this.#closeSoon(group.reopen(seeds, openShards));
    this.#groups.set(id, group);
    return group;
  }

  #use(id: string): void {
    this.#unused.get(id)?.();
    this.#unused.delete(id);
  }

  #closeSoon(store: Closable): void {
    const cancel = this.#afterRequestsEnd(() => {
      this.#leaving.delete(store);
      store.close().catch(() => {});
    });
    this.#leaving.set(store, cancel);
  }

  #afterRequestsEnd(task: () => void): CancelTimer {
    const { clock, timeoutMs, connectTimeoutMs } = this.#settings;
    return clock.setTimer(connectTimeoutMs + timeoutMs, task, { background: true });
  }
}

function inBothPools(name: string): RingwayError {
  return new RingwayError('INVALID_OPTION', `${name} is in both the fleet and the gutter; it can be in only one`);
}

function accessOf(address: NodeAddress): unknown[] {
  return [address.host, address.port, address.servername, ...loginOf(address)];
}

function loginOf({ tls, protocol, username, password, loginProviders, group }: NodeAddress): unknown[] {
  return [tls, protocol, username, password, loginProviders, group];
}
