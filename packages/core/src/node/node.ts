import {
  asBytes,
  describeThrown,
  FailedRead,
  type Item,
  isTimed,
  isWatched,
  type NodeAddress,
  overwrite,
  PROBE_KEY,
  type Reading,
  RingwayError,
  readEach,
  readMany,
  type Store,
  type TimedStore,
  type Version,
  type When,
} from '@ringway/contract';
import { preciseNow } from '../emitter.ts';
import type { NodeState, RequestEvent } from '../events.ts';
import { DeferredDeletes, type QueueSettings } from './deferred-deletes.ts';
import { Health, type HealthSettings, isDecisive, isNodeFault } from './health.ts';
import { Latency } from './latency.ts';
import { type RollbackSettings, Rollbacks } from './rollbacks.ts';

const REPLAY_CHUNK_KEYS = 1000;

export interface NodeSettings extends HealthSettings, QueueSettings, RollbackSettings {
  /** A cache has a fallback, so it skips a suspect node and needs deletes to work. A router only fails. */
  readonly client: 'cache' | 'router';
  /** Is passed on to its store. */
  readonly sharesBytes?: boolean;
  /** Called once the node has acknowledged deferred deletes. It must not reject. */
  readonly onReplayed: (node: Node, keys: readonly string[]) => Promise<void>;
  /** Whether invalidations wait for the process to learn their nodes. Any node may be owed them. */
  readonly hasBacklog: () => boolean;
  /** Called when a node that was down answers again. */
  readonly onAnswering: () => void;
}

export interface NodeIdentity {
  /** Says which node this is, whatever its address. */
  readonly id: string;
  readonly name: string;
  readonly address: NodeAddress;
  /** The longest that anything written here lives. */
  readonly maxTtlMs: number;
}

/** One node's health, and this process's counts for it. */
export interface NodeStats {
  /** Its name in the URL if it has one, and otherwise its address. */
  readonly name: string;
  /** Whether it serves at this moment. */
  readonly state: NodeState;
  /** Requests made of the node. */
  readonly requests: number;
  /** Those of them that failed. */
  readonly failures: number;
  /** How long a sample of its requests took, in its last ten seconds of use. Absent after a minute without one. */
  readonly latencyMs?: { readonly p50: number; readonly p99: number };
  /** Invalidations that wait for the node. */
  readonly deferred: number;
  /** Invalidations that did not fit the queue. */
  readonly dropped: number;
  /**
   * Its entries from up to this time are ignored, since the server went back in time or invalidations were dropped.
   * In milliseconds since the Unix epoch.
   */
  readonly floor?: number;
}

/** One server: its store, its health, and the invalidations that it is owed. */
export class Node {
  readonly id: string;
  readonly name: string;
  readonly maxTtlMs: number;
  readonly deferred: DeferredDeletes;
  #address: NodeAddress;
  readonly #settings: NodeSettings;
  readonly #health: Health;
  readonly #rollbacks: Rollbacks;
  readonly #latency = new Latency();
  #store: Store;
  #requests = 0;
  #failures = 0;

  constructor(identity: NodeIdentity, store: Store, settings: NodeSettings) {
    this.id = identity.id;
    this.name = identity.name;
    this.maxTtlMs = identity.maxTtlMs;
    this.deferred = new DeferredDeletes(settings);
    this.#address = identity.address;
    this.#settings = settings;
    this.#rollbacks = new Rollbacks(this.name, settings);
    this.#store = this.#watching(store);
    this.#health = new Health(
      {
        probe: () => this.#probe(),
        replay: () => this.replay(),
        isOwedDeletes: () => this.deferred.size > 0 || (!this.#health.answering && settings.hasBacklog()),
        changed: (state, previous, error) => {
          settings.events.emit('node', { node: this.name, state, previous, error });
          if (error) settings.events.report(error, 'node');
          else if (previous === 'down') settings.onAnswering();
        },
      },
      settings,
    );
  }

  get backend(): string {
    return this.#address.backend;
  }

  get keepsFlags(): boolean {
    return this.#store.keepsFlags === true;
  }

  /** The node's entries from up to this time may have missed an invalidation. */
  get floor(): number {
    return Math.max(this.#rollbacks.floor, this.deferred.lostAt);
  }

  /** 0 until the server goes back in time, and then new each time. Every process has the same. */
  get era(): number {
    return this.#rollbacks.era;
  }

  /** Whether what the node holds may be read. */
  get serving(): boolean {
    return this.#health.state === 'up';
  }

  /** Whether a request would be sent, rather than refused at once. */
  get accepting(): boolean {
    return this.#health.answering || (this.#settings.client === 'router' && this.#health.state === 'suspect');
  }

  /** Whether an invalidation of the key has yet to be confirmed here, so that it will be replayed. */
  isOwed(key: string): boolean {
    return this.deferred.has(key);
  }

  /** A `get` with its continuations, which saves a hit one promise. */
  read<T>(
    key: string,
    use: (item: Item | undefined) => T | Promise<T>,
    recover: (error: RingwayError) => T | Promise<T>,
  ): Promise<T> {
    if (!this.#isPlain(key)) return this.get(key).then(use, recover);
    this.#requests++;
    const fail = (thrown: unknown): T | Promise<T> => recover(this.#failed(thrown));
    try {
      return this.#latency.follow(this.#store.get(key), use, fail);
    } catch (thrown) {
      return Promise.reject(thrown).catch(fail);
    }
  }

  /** A `put` with its continuations, which saves each step of a fill one promise. */
  write<T>(
    key: string,
    bytes: Buffer,
    ttlMs: number,
    when: When,
    use: (version: Version | undefined) => T | Promise<T>,
    recover: (error: RingwayError) => T | Promise<T>,
  ): Promise<T> {
    return this.#send('put', key, (store) => store.put(key, bytes, Math.min(ttlMs, this.maxTtlMs), when), use, recover);
  }

  /** Whether it takes `putInTime` at the moment. */
  get keepsTime(): boolean {
    return isTimed(this.#store) && this.#store.keepsTime();
  }

  /**
   * A `write` that needs no version. `use` is told whether it came in time. It takes effect before it ends, or never:
   *
   *     writer: put (the connection breaks), wait for its deadline         (the put arrives, and is refused)
   *     other:                                                      delete
   */
  putInTime<T>(
    key: string,
    bytes: Buffer,
    ttlMs: number,
    use: (isDone: boolean) => T,
    recover: () => Promise<T>,
  ): Promise<T> {
    const store = this.#store as TimedStore;
    const put = (): Promise<boolean> => store.putInTime(key, bytes, Math.min(ttlMs, this.maxTtlMs));
    return this.#send('put', key, put, use, ({ sent, code }) => {
      if (!sent || code === 'REFUSED') return recover();
      // The node may be back long before the deadline, and would serve the old value until then.
      void this.invalidate(key);
      return store.outlastPut(bytes).then(recover);
    });
  }

  /** An unconditional `put` with its continuation, which saves it a promise and a closure in the same way. */
  overwrite(
    key: string,
    value: Buffer | string,
    ttlMs: number,
    flags: number | undefined,
    recover: (error: unknown, key: string) => Promise<void>,
  ): Promise<void> {
    if (!this.#isPlain(key)) {
      return this.put(key, asBytes(value), ttlMs, 'always', flags).then(toNothing, (error) => recover(error, key));
    }
    this.#requests++;
    const fail = (thrown: unknown): Promise<void> => recover(this.#failed(thrown), key);
    try {
      const reply = overwrite(this.#store, key, value, Math.min(ttlMs, this.maxTtlMs), flags);
      return this.#latency.watch(reply).then(undefined, fail);
    } catch (thrown) {
      return fail(thrown);
    }
  }

  get(key: string): Promise<Item | undefined> {
    return this.#send('get', key, (store) => store.get(key));
  }

  /** A `get` of each key in one call of the store, with each failure in the place of its item. It never rejects. */
  readMany(keys: readonly string[]): Promise<Reading<RingwayError>[]> {
    if (!this.accepting || this.#settings.events.wants('request') || keys.some((key) => this.isOwed(key))) {
      return readEach(keys, (key) => this.get(key));
    }
    this.#requests += keys.length;
    return this.#latency.watch(readMany(this.#store, keys)).then((readings) => {
      for (let index = 0; index < readings.length; index++) {
        const reading = readings[index];
        if (reading instanceof FailedRead) readings[index] = new FailedRead(this.#failed(reading.error));
      }
      return readings as Reading<RingwayError>[];
    });
  }

  put(key: string, bytes: Buffer, ttlMs: number, when: When, flags?: number): Promise<Version | undefined> {
    return this.#send('put', key, (store) => store.put(key, bytes, Math.min(ttlMs, this.maxTtlMs), when, flags));
  }

  delete(key: string, when: 'always' | Version): Promise<boolean> {
    return this.#send('delete', key, (store) => store.delete(key, when));
  }

  touch(key: string, ttlMs: number): Promise<boolean> {
    return this.#send('touch', key, (store) => store.touch(key, Math.min(ttlMs, this.maxTtlMs)));
  }

  increment(key: string, delta: number, ttlMs: number): Promise<number> {
    return this.#send('increment', key, (store) => store.increment(key, delta, ttlMs));
  }

  /** The milliseconds that the key has left, or `undefined` if the store cannot tell. */
  ttlOf(key: string): Promise<number | undefined> {
    return this.#send('get', key, async (store) => store.ttlOf?.(key));
  }

  /** Whether the node is known to hold none of a router's keys. */
  isEmpty(): Promise<boolean> {
    return this.#send('get', PROBE_KEY, async (store) => (await store.isEmpty?.()) ?? false);
  }

  /** Brings `floor` and `era` up to date, in the same round trip as the requests that follow and ahead of them. */
  async checkServer(): Promise<void> {
    if (!this.accepting) throw this.unavailable();
    if (isWatched(this.#store)) await this.#store.checkServer().catch((thrown) => rethrow(this.#failed(thrown)));
  }

  /** Deletes the key now if it can, and says so. Otherwise the key is not read here until the node has taken the delete. */
  invalidate(key: string): Promise<boolean> {
    if (!this.accepting) {
      this.deferred.add(key);
      return Promise.resolve(false);
    }
    const owe = (error: RingwayError): boolean => {
      this.home(key).owe(key, error);
      return false;
    };
    return this.#send('delete', key, (store) => store.delete(key, 'always'), toTrue, owe);
  }

  /** The node that answers for the key now: this one, unless it is a shard whose keys can pass to another. */
  home(_key: string): Node {
    return this;
  }

  /** Queues an invalidation that has failed with `error`. */
  owe(key: string, error: RingwayError): void {
    this.deferred.add(key);
    this.fault(error);
  }

  /** Makes the node take its deferred deletes, and if the fault is its own, before it serves another read. */
  fault(cause: RingwayError): void {
    if (isNodeFault(cause)) this.#health.fault(cause);
    else this.#health.catchUp();
  }

  /** Sends the deferred deletes, whatever the node's health, for as long as it takes any. Rejects if the node fails. */
  async replay(): Promise<void> {
    let chunkKeys = REPLAY_CHUNK_KEYS;
    while (this.deferred.size > 0) {
      const chunk = this.deferred.peek(chunkKeys);
      const over = await Promise.all(chunk.map(([key]) => this.replayDelete(key)));
      const settled = chunk.filter((_, index) => over[index]);
      if (settled.length === 0) return;
      await this.#settings.onReplayed(
        this,
        settled.map(([key]) => key),
      );
      for (const [key, turn] of settled) this.deferred.settle(key, turn);
      // A store with little room is not offered a whole chunk for each few deletes that it takes.
      chunkKeys = Math.min(2 * settled.length, REPLAY_CHUNK_KEYS);
    }
  }

  /** What a request gets that is not sent because of the node's state. */
  unavailable(): RingwayError {
    const { state, lastFault } = this.#health;
    const code = lastFault && isDecisive(lastFault) ? lastFault.code : 'UNAVAILABLE';
    const message = `${this.name} is unavailable (${state})${lastFault ? `. Its last failure: ${lastFault.message}` : ''}`;
    return new RingwayError(code, message, { node: this.name, cause: lastFault });
  }

  /** Sends later requests through `store`, and gives the old store for the caller to close. */
  replaceStore(store: Store, address: NodeAddress): Store {
    const old = this.#store;
    this.#store = this.#watching(store);
    this.#address = address;
    return old;
  }

  stats(): NodeStats {
    const latencyMs = this.#latency.recent();
    return {
      name: this.name,
      state: this.#health.state,
      requests: this.#requests,
      failures: this.#failures,
      ...(latencyMs && { latencyMs }),
      deferred: this.deferred.size,
      dropped: this.deferred.lost,
      ...(this.floor > -Infinity && { floor: this.floor }),
    };
  }

  close(): Promise<void> {
    this.#health.stop();
    return this.#store.close();
  }

  /** A router's values carry no time, so no floor could keep them out. */
  #watching(store: Store): Store {
    if (this.#settings.client === 'cache' && isWatched(store)) store.watchServer(this.#rollbacks.watch);
    return store;
  }

  /** It takes continuations and is no async function, so that a request costs one promise beyond the store's. */
  #send<R, T = R>(
    operation: RequestEvent['operation'],
    key: string,
    request: (store: Store) => Promise<R>,
    use: (result: R) => T | Promise<T> = asItIs as (result: R) => T,
    recover: (error: RingwayError) => T | Promise<T> = rethrow,
  ): Promise<T> {
    if (!this.accepting) return Promise.reject(this.unavailable()).catch(recover);
    if (this.serving && operation !== 'delete' && this.deferred.has(key))
      return Promise.reject(this.#stillOwed()).catch(recover);
    this.#requests++;
    if (this.#settings.events.wants('request')) return this.#sendObserved(operation, key, request).then(use, recover);
    const fail = (thrown: unknown): T | Promise<T> => recover(this.#failed(thrown));
    try {
      return this.#latency.follow(Promise.resolve(request(this.#store)), use, fail);
    } catch (thrown) {
      return Promise.reject(thrown).catch(fail);
    }
  }

  /** Whether a request for the key goes straight to the store, with nothing to refuse or to report. */
  #isPlain(key: string): boolean {
    return this.accepting && !this.isOwed(key) && !this.#settings.events.wants('request');
  }

  async #sendObserved<T>(
    operation: RequestEvent['operation'],
    key: string,
    request: (store: Store) => Promise<T>,
  ): Promise<T> {
    const startedAt = preciseNow();
    let command: string | undefined;
    let error: RingwayError | undefined;
    try {
      const reply = this.#latency.watch(request(this.#store));
      command = this.#store.lastCommand;
      return await reply;
    } catch (thrown) {
      error = this.#failed(thrown);
      throw error;
    } finally {
      const { backend, host, port, database } = this.#address;
      const server = { node: this.name, backend, host, port, ...(backend === 'redis' && { database }) };
      const durationMs = preciseNow() - startedAt;
      this.#settings.events.emit('request', { ...server, operation, command, key, startedAt, durationMs, error });
    }
  }

  #stillOwed(): RingwayError {
    const message = `${this.name} has yet to take an invalidation of this key`;
    return new RingwayError('UNAVAILABLE', message, { node: this.name, keyOnly: true });
  }

  #failed(thrown: unknown): RingwayError {
    const error = this.#asRingwayError(thrown);
    this.#failures++;
    if (isNodeFault(error)) this.#health.fault(error);
    else if (this.#settings.client === 'cache' && error.code !== 'CLOSED') this.#settings.events.report(error);
    return error;
  }

  /** A cache probes with a delete, so that a node which has turned read-only does not pass. */
  async #probe(): Promise<void> {
    try {
      await (this.#settings.client === 'cache' ? this.#store.delete(PROBE_KEY, 'always') : this.#store.get(PROBE_KEY));
    } catch (thrown) {
      const error = this.#asRingwayError(thrown);
      // The node itself gave these answers.
      if (error.code !== 'REFUSED' && !error.keyOnly) throw error;
    }
  }

  /** False if the delete must be sent again. A refusal is final. Rejects if the node fails. */
  protected async replayDelete(key: string): Promise<boolean> {
    try {
      await this.#store.delete(key, 'always');
      return true;
    } catch (thrown) {
      const error = this.#asRingwayError(thrown);
      if (isNodeFault(error)) throw error;
      if (error.code === 'REFUSED') this.deferred.giveUp();
      else this.deferred.postpone(key);
      return error.code === 'REFUSED';
    }
  }

  #asRingwayError(thrown: unknown): RingwayError {
    if (thrown instanceof RingwayError) return thrown;
    const details = { node: this.name, sent: true, cause: thrown };
    return new RingwayError('STORE_FAILED', `The store of ${this.name} failed: ${describeThrown(thrown)}`, details);
  }
}

function toNothing(): void {}

function toTrue(): boolean {
  return true;
}

function asItIs(result: unknown): unknown {
  return result;
}

function rethrow(error: RingwayError): never {
  throw error;
}
