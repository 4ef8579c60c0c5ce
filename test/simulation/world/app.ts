import { type Cache, type CacheOptions, createCache, type Phase, type StoreFactory } from 'ringway';
import { ByHand, type Stage } from '../../../packages/core/test/by-hand.ts';
import { Chance } from '../chance.ts';
import type { Write } from '../history.ts';
import { CONNECT_TIMEOUT_MS, JITTER, LOAD_TIMEOUT_MS, TIMEOUT_MS } from '../scenario.ts';
import { busFactories } from './bus.ts';
import { type Client, Connection } from './connection.ts';
import type { World } from './world.ts';

/** A process starts on `url`. With `stages`, which end there, it is held in `phase` of the last change. */
export interface Deployment {
  readonly url: string;
  readonly stages?: readonly Stage[];
  readonly phase?: Phase;
}

/** A node that has left hands its deletes over once its requests have ended, and each wave then takes a timeout. */
const HANDOVER_MS = CONNECT_TIMEOUT_MS + 4 * TIMEOUT_MS;

/** One process, with a real cache. A crash cuts it off from everything, and nothing that it sees then counts. */
export class App implements Client {
  readonly name: string;
  readonly slot: number;
  readonly deployment: Deployment;
  crashed = false;
  /** Set while it takes calls. */
  cache: Cache<number> | undefined;
  /** Its unconfirmed writes, until they are known to be replayed. */
  owed: Write[] = [];
  /** Set if the scenario changes the fleet without a record. */
  byHand: ByHand | undefined;
  readonly #world: World;
  readonly #opened: Promise<Cache<number>>;
  #stopped: Promise<void> | undefined;
  #handedOverMs = 0;

  constructor(world: World, name: string, slot: number, deployment: Deployment) {
    this.#world = world;
    this.name = name;
    this.slot = slot;
    this.deployment = deployment;
    this.#opened = this.#open();
  }

  /** Marks its unconfirmed writes as replayed, if its public counters say that they are. */
  noteReplays(): void {
    if (this.owed.length === 0 || !this.cache) return;
    const { scenario, timeline } = this.#world;
    // The counters of a node that has left are not shown.
    if (timeline.nowMs < this.#handedOverMs || (this.#handedOverMs > 0 && scenario.maxDeferred)) return;
    if (this.cache.stats().nodes.every(({ deferred, dropped }) => deferred + dropped === 0)) this.#settle(this.owed);
  }

  stop(): Promise<void> {
    this.cache = undefined;
    this.#stopped ??= this.#opened.then(async (cache) => {
      const owed = [...this.owed];
      this.byHand?.stop();
      const { unconfirmed } = await cache.close();
      if (!this.crashed) this.#world.timeline.log?.(this.name, `has closed, with ${unconfirmed} unconfirmed`);
      if (unconfirmed === 0 && !this.crashed && this.#handedOverMs === 0) this.#settle(owed);
    });
    return this.#stopped;
  }

  #settle(writes: Write[]): void {
    const now = this.#world.history.now();
    for (const write of writes) write.replayed = now;
    if (writes.length > 0) this.#world.timeline.log?.(this.name, 'owes no more deletes');
    this.owed = [];
  }

  async #open(): Promise<Cache<number>> {
    const { scenario, timeline, network, broker, parts } = this.#world;
    const { url, stages, phase } = this.deployment;
    const clock = timeline.clock();
    const connect: StoreFactory = ({ host, backend }) => new Connection(network, this, network.server(host), backend);
    busFactories.set(clock, (listener) => broker.join(this, listener));
    timeline.log?.(this.name, `starts with ${JSON.stringify(this.deployment)}`);
    const usual: CacheOptions = {
      coordinate: false,
      ...scenario.policy,
      clock,
      random: () => new Chance(scenario.seed, this.slot, timeline.nowMs).share(),
      stores: { memcached: connect, redis: connect },
      pointsPerWeight: 4,
      timeout: TIMEOUT_MS,
      connectTimeout: CONNECT_TIMEOUT_MS,
      closeTimeout: 2 * TIMEOUT_MS,
      loadTimeout: LOAD_TIMEOUT_MS,
      jitter: JITTER,
      probeInterval: scenario.probeIntervalMs,
      announceFor: scenario.announceForMs,
      switchFor: scenario.switchForMs,
      maxDeferred: scenario.maxDeferred,
      gutter: scenario.gutter,
      clearable: scenario.clearable,
      filter: scenario.filter ? { capacity: 10 } : undefined,
      local: scenario.localTtlMs !== undefined && { maxEntries: 4, ttl: scenario.localTtlMs },
      bus: scenario.bus ? 'redis://bus' : undefined,
    };
    const options = { ...usual, ...parts.options?.(this, usual) };
    const cache = await createCache<number>(url, options);
    if (options.coordinate === false) this.byHand = new ByHand(cache, options);
    if (stages) await this.byHand?.hold(stages, phase);
    cache.on('error', () => {});
    if (timeline.log)
      cache.on('node', ({ node, state }) => timeline.log?.(this.name, `    sees ${node[0]} as ${state}`));
    cache.on('phase', ({ phase }) => {
      timeline.log?.(this.name, phase ? `enters ${phase}` : 'ends the change');
      if (!phase) this.#handedOverMs = timeline.nowMs + HANDOVER_MS;
    });
    parts.opened?.(this, cache);
    if (!this.#stopped) this.cache = cache;
    return cache;
  }
}
