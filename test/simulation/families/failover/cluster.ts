import { slotOf } from '@ringway/redis';
import type { Server } from '../../world/server.ts';
import type { World } from '../../world/world.ts';

/** Slots move in this many blocks. */
export const REGIONS = 4;
/** The family leaves a cluster 16 slots. */
export const REGION_SLOTS = 4;
/** A replica is promoted only if it has been listed as sound for this long, as the promise demands. */
const KNOWN_FOR_MS = 3000;
const REPLICATION_MS = 2;

export const regionOf = (key: string) => Math.floor(slotOf(key) / REGION_SLOTS);

/** Who is what. It is replaced and never changed, so a deposed primary can keep an old one. */
export interface Table {
  readonly epoch: number;
  /** Each shard's nodes, the primary first. */
  readonly shards: readonly (readonly ClusterNode[])[];
  /** The shard of each region. */
  readonly owners: readonly number[];
  readonly move: { readonly region: number; readonly to: number } | undefined;
}

export class ClusterNode {
  readonly server: Server;
  /** How many writes it has made or applied. */
  offset = 0;
  /** For a replica: the primary that it is attached to, and the writes on their way. */
  source: ClusterNode | undefined;
  backlog: { readonly offset: number; apply(server: Server): void }[] = [];
  lagsUntilMs = 0;
  isDead = false;
  /** Whether it is set never to fail over. */
  isBystander = false;
  /** Whether it has left for another cluster, which `oldTable` then describes. */
  isForeign = false;
  soundSinceMs = -Infinity;
  /** What it still believes, while it is deposed. */
  oldTable: Table | undefined;
  /** Each is told when a replica has acknowledged more. */
  readonly waiters = new Set<() => void>();

  constructor(server: Server) {
    this.server = server;
  }
}

/** A Redis Cluster: asynchronous replication, failovers, and slots on the move. */
export class Cluster {
  table: Table;
  failovers = 0;
  moves = 0;
  readonly nodes: readonly ClusterNode[];
  readonly #world: World;

  constructor(world: World, shards: readonly (readonly string[])[]) {
    this.#world = world;
    const members = shards.map((names) => names.map((name) => new ClusterNode(world.network.server(name))));
    for (const [primary, ...replicas] of members) for (const replica of replicas) replica.source = primary;
    this.nodes = members.flat();
    const owners = Array.from({ length: REGIONS }, (_, region) => region % shards.length);
    this.table = { epoch: 1, shards: members, owners, move: undefined };
  }

  /** Sends the key's present state to the primary's replicas. */
  replicate(primary: ClusterNode, key: string): void {
    const { timeline } = this.#world;
    const item = primary.server.get(key);
    const offset = ++primary.offset;
    const apply = (server: Server) =>
      item ? server.put(key, item.bytes, item.expiresAtMs - timeline.nowMs, 'always') : server.delete(key, 'always');
    for (const replica of this.attachedTo(primary)) {
      replica.backlog.push({ offset, apply });
      timeline.after(REPLICATION_MS, () => this.#catchUp(replica));
    }
  }

  attachedTo(primary: ClusterNode): ClusterNode[] {
    return this.nodes.filter(({ source }) => source === primary);
  }

  async impair(shard: number, share: number, fault: 'lags' | 'is detached', forMs: number): Promise<void> {
    const { timeline } = this.#world;
    const replica = pick(this.attachedTo(this.#primaryOf(shard)), share);
    if (!replica) return;
    timeline.log?.('!', `replica ${replica.server.name} ${fault} for ${forMs} ms`);
    if (fault === 'lags') replica.lagsUntilMs = timeline.nowMs + forMs;
    else this.#detach(replica);
    await timeline.sleep(forMs);
    if (fault === 'lags') this.#catchUp(replica);
    else this.#attach(replica);
  }

  /** The old primary returns as a replica after `forMs`. A failover during a move is a stated exception. */
  async failOver(shard: number, share: number, fate: 'killed' | 'deposed', forMs: number): Promise<void> {
    const { timeline } = this.#world;
    const before = this.table;
    const [old, ...replicas] = before.shards[shard] as [ClusterNode, ...ClusterNode[]];
    const successor = pick(
      replicas.filter(({ soundSinceMs, isBystander }) => !isBystander && timeline.nowMs - soundSinceMs > KNOWN_FOR_MS),
      share,
    );
    if (!successor || before.move) return;
    timeline.log?.('!', `${old.server.name} is ${fate} for ${forMs} ms, and ${successor.server.name} takes over`);
    this.failovers++;
    const others = replicas.filter((replica) => replica !== successor);
    this.table = { ...before, epoch: before.epoch + 1, shards: before.shards.with(shard, [successor, ...others, old]) };
    this.#detach(successor);
    old.soundSinceMs = Infinity;
    if (fate === 'deposed') old.oldTable = before;
    else {
      old.isDead = true;
      old.server.restart();
    }
    await timeline.sleep(forMs / 4);
    for (const replica of others) if (replica.source === old) this.#attach(replica);
    await timeline.sleep((3 * forMs) / 4);
    Object.assign(old, { isDead: false, oldTable: undefined, soundSinceMs: timeline.nowMs });
    for (const replica of [...this.attachedTo(old), old]) this.#attach(replica);
    for (const wake of old.waiters) wake();
  }

  /** The shard's last replica will not be promoted from now on. */
  async makeBystander(shard: number): Promise<void> {
    (this.table.shards[shard]?.at(-1) as ClusterNode).isBystander = true;
  }

  /** The shard's last replica is forgotten. After `forMs` it leads another cluster, whose epoch is higher and whose keys are old. */
  async defect(shard: number, forMs: number): Promise<void> {
    const { timeline } = this.#world;
    const nodes = this.table.shards[shard] as ClusterNode[];
    const node = nodes.at(-1) as ClusterNode;
    timeline.log?.('!', `${node.server.name} leaves, and in ${forMs} ms is in another cluster`);
    this.table = { ...this.table, shards: this.table.shards.with(shard, nodes.slice(0, -1)) };
    this.#detach(node);
    await timeline.sleep(forMs);
    node.isForeign = true;
    node.oldTable = { epoch: 99, shards: [[node]], owners: this.table.owners.map(() => 0), move: undefined };
  }

  /** Moves a region to the next shard: half of its keys early, and the rest at the end. */
  async move(region: number, forMs: number): Promise<void> {
    const { timeline } = this.#world;
    if (this.table.move) return;
    const from = this.table.owners[region] as number;
    const to = (from + 1) % this.table.shards.length;
    const [source, target] = [this.#primaryOf(from), this.#primaryOf(to)];
    timeline.log?.('!', `region ${region} moves from ${source.server.name} to ${target.server.name} for ${forMs} ms`);
    this.moves++;
    this.table = { ...this.table, move: { region, to } };
    const keysOn = ({ server }: ClusterNode) => server.keys().filter((key) => regionOf(key) === region);
    for (const step of [2, 1]) {
      await timeline.sleep(forMs / 2);
      for (const key of keysOn(source).filter((_, index) => index % step === 0)) {
        const { bytes, expiresAtMs } = source.server.get(key) as NonNullable<ReturnType<Server['get']>>;
        target.server.put(key, bytes, expiresAtMs - timeline.nowMs, 'always');
        source.server.delete(key, 'always');
        for (const node of [source, target]) this.replicate(node, key);
      }
    }
    // The nodes of a shard drop the keys of a slot that it has lost.
    for (const node of this.table.shards[from] as ClusterNode[]) {
      if (node.oldTable) continue;
      this.#catchUp(node, true);
      for (const key of keysOn(node)) node.server.delete(key, 'always');
    }
    const { epoch, owners } = this.table;
    this.table = { ...this.table, epoch: epoch + 1, owners: owners.with(region, to), move: undefined };
  }

  #primaryOf(shard: number): ClusterNode {
    return this.table.shards[shard]?.[0] as ClusterNode;
  }

  #catchUp(replica: ClusterNode, isForced = false): void {
    if (!replica.source || (!isForced && this.#world.timeline.nowMs < replica.lagsUntilMs)) return;
    for (const { offset, apply } of replica.backlog.splice(0)) {
      apply(replica.server);
      replica.offset = offset;
    }
    for (const wake of replica.source.waiters) wake();
  }

  #detach(replica: ClusterNode): void {
    replica.source = undefined;
    replica.backlog = [];
  }

  /** A full copy from its shard's primary, unless it has become that. */
  #attach(replica: ClusterNode): void {
    const primary = this.table.shards.find((nodes) => nodes.includes(replica))?.[0] as ClusterNode;
    if (primary === replica || replica.isDead || replica.oldTable) return;
    const { nowMs } = this.#world.timeline;
    for (const key of replica.server.keys()) replica.server.delete(key, 'always');
    for (const key of primary.server.keys()) {
      const { bytes, expiresAtMs } = primary.server.get(key) as NonNullable<ReturnType<Server['get']>>;
      replica.server.put(key, bytes, expiresAtMs - nowMs, 'always');
    }
    Object.assign(replica, { source: primary, backlog: [], offset: primary.offset });
    for (const wake of primary.waiters) wake();
  }
}

function pick<T>(items: readonly T[], share: number): T | undefined {
  return items[Math.floor(share * items.length)];
}
