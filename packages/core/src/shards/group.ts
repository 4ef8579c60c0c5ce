import type {
  GroupListener,
  GroupSettings,
  NodeAddress,
  RingwayError,
  Shard,
  ShardedStore,
  ShardedStoreFactory,
  ShardMove,
} from '@ringway/contract';
import type { NodeIdentity, NodeSettings } from '../node/node.ts';
import { confirmingStore } from './confirming-store.ts';
import { ShardNode } from './shard-node.ts';

/** A cluster, or a primary under sentinels, as nodes: one for each shard, with its own health and debts. */
export class Group {
  seeds: readonly NodeAddress[];
  readonly maxTtlMs: number;
  readonly #id: string;
  readonly #settings: NodeSettings & GroupSettings;
  readonly #nodes = new Map<Shard, ShardNode>();
  #store: ShardedStore;
  readonly #listener: GroupListener = {
    onMoves: (moves) => this.#follow(moves),
    onStranger: (error, isFollowed) => {
      // The other group never got this process's invalidations. The nodes hand their distrust on to their heirs.
      if (isFollowed) for (const { deferred } of this.nodes) deferred.lostAt = this.#settings.clock.now();
      this.#settings.events.report(error);
    },
  };

  constructor(
    { id, maxTtlMs }: Pick<NodeIdentity, 'id' | 'maxTtlMs'>,
    seeds: readonly NodeAddress[],
    openShards: ShardedStoreFactory,
    settings: NodeSettings & GroupSettings,
  ) {
    this.seeds = seeds;
    this.maxTtlMs = maxTtlMs;
    this.#id = id;
    this.#settings = settings;
    this.#store = openShards(seeds, settings, this.#listener);
  }

  get started(): Promise<void> {
    return this.#store.started;
  }

  get nodes(): ShardNode[] {
    return this.#store.shards.map((shard) => this.#nodeOf(shard));
  }

  nodeOf(key: string): ShardNode {
    return this.#nodeOf(this.#store.shardOf(key));
  }

  /**
   * Runs a write of `key`, and gives its result once no failover can undo it. If one still could, it gives false,
   * and the key's node owes an invalidation.
   */
  async confirming(key: string, write: () => Promise<boolean>): Promise<boolean> {
    const node = this.nodeOf(key);
    const receipt = this.#store.openReceipt(key);
    const written = await write().catch((error: unknown) => {
      receipt.discard();
      throw error;
    });
    if (!written && this.nodeOf(key).deferred.has(key)) {
      // The node has failed, and has cost this call its one timeout.
      receipt.discard();
      return false;
    }
    const failure = await receipt.confirm().then(
      (isReplicated) => (isReplicated ? undefined : 'lag'),
      (error: RingwayError) => error,
    );
    if (failure === undefined) return written;
    const home = this.nodeOf(key);
    if (failure === 'lag' && home === node) home.awaitReplicas(key);
    else home.owe(key, failure === 'lag' ? home.tookOver(node) : failure);
    return false;
  }

  /** Says whether the replicas of the key's shard have caught up. */
  async hasCaughtUp(key: string): Promise<boolean> {
    const receipt = this.#store.openReceipt(key);
    try {
      await this.#store.shardOf(key).store.get(key);
      return await receipt.confirm();
    } finally {
      receipt.discard();
    }
  }

  /** Goes on with another login, and gives the old store for the caller to close. */
  reopen(seeds: readonly NodeAddress[], openShards: ShardedStoreFactory): ShardedStore {
    const old = this.#store;
    const known = [...this.#nodes.keys()];
    this.seeds = seeds;
    this.#store = openShards(seeds, this.#settings, this.#listener);
    this.#follow(known.flatMap((from) => this.#store.shards.map((to) => ({ from, to }))));
    return old;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#nodes.values(), this.#store].map((open) => open.close()));
  }

  #nodeOf(shard: Shard): ShardNode {
    let node = this.#nodes.get(shard);
    if (!node) {
      const { name, address } = shard;
      const store = this.#settings.client === 'router' ? confirmingStore(shard, this.#store) : shard.store;
      node = new ShardNode({ id: this.#id, name, address, maxTtlMs: this.maxTtlMs }, store, this.#settings, this);
      this.#nodes.set(shard, node);
    }
    return node;
  }

  #follow(moves: readonly ShardMove[]): void {
    const { shards } = this.#store;
    for (const [shard, node] of [...this.#nodes]) {
      const heirs = moves.filter(({ from }) => from === shard).map(({ to }) => this.#nodeOf(to));
      if (heirs.length === 0) continue;
      const isGone = !shards.includes(shard);
      node.bequeath(heirs, isGone);
      if (!isGone) continue;
      this.#nodes.delete(shard);
      void node.close();
    }
  }
}
