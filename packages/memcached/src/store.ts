import {
  type Item,
  type NodeAddress,
  OwnStore,
  type Reading,
  RingwayError,
  type Store,
  type StoreSettings,
  type Version,
  type When,
} from '@ringway/contract';
import { checkDelta, counterOverflow, gather, Pipeline, type Protocol } from '@ringway/wire';
import { Command, type Operands, type Results, type Verb } from './command.ts';
import { expiryOf } from './expiry.ts';
import { wireKey } from './key.ts';
import { metaProtocol } from './meta/driver.ts';
import type { MetaReply } from './meta/parser.ts';
import { CasVersion } from './version.ts';

/** The store contract in memcached's terms. Both protocols go through it, so they share entries and leases. */
export class MemcachedStore<Reply> extends OwnStore implements Store {
  readonly keepsFlags = true;
  readonly #pipeline: Pipeline<Command, Reply>;
  readonly #name: string;
  readonly #isForRouter: boolean;
  /** A router's add may bring no CAS value, which is how a server without CAS is found out. */
  #doubtsCas: boolean;
  /** Opens another connection to the same server, on the meta protocol. */
  readonly #openMeta: () => Pipeline<Command, MetaReply>;
  #meta: Pipeline<Command, MetaReply> | undefined;

  constructor(protocol: Protocol<Command, Reply>, address: NodeAddress, settings: StoreSettings) {
    super();
    this.#openMeta = () => new Pipeline(metaProtocol(address, settings), settings);
    this.#pipeline = new Pipeline(protocol, settings);
    this.#name = settings.name;
    this.#isForRouter = settings.client === 'router';
    this.#doubtsCas = this.#isForRouter;
  }

  get(key: string): Promise<Item | undefined> {
    return new Promise((resolve, reject) => this.#pipeline.submit(new Command(resolve, reject, 'get', wireKey(key))));
  }

  readMany(keys: readonly string[]): Promise<Reading[]> {
    const mayShare = !this.#pipeline.takesInBulk(keys.length);
    const verb = this.#isForRouter && !mayShare ? 'peek' : 'get';
    return gather(keys, (resolve, reject, key, place) =>
      this.#pipeline.submit(new Command(resolve, reject, verb, wireKey(key), undefined, place), mayShare),
    );
  }

  overwrite(key: string, value: Buffer | string, ttlMs: number, flags = 0): Promise<void> {
    return this.#send('overwrite', key, { value, flags, expiry: expiryOf(ttlMs) }, 'always');
  }

  put(key: string, bytes: Buffer, ttlMs: number, when: When, flags = 0): Promise<Version | undefined> {
    const operands = { value: bytes, flags, expiry: expiryOf(ttlMs) };
    if (when !== 'absent') return this.#send('set', key, operands, when);
    const added = this.#send('add', key, operands, 'always');
    return this.#doubtsCas ? Promise.all([added, this.#checkCas(key)]).then(([version]) => version) : added;
  }

  delete(key: string, when: 'always' | Version): Promise<boolean> {
    return this.#send('delete', key, {}, when);
  }

  touch(key: string, ttlMs: number): Promise<boolean> {
    return this.#send('touch', key, { expiry: expiryOf(ttlMs) }, 'always');
  }

  async increment(key: string, delta: number, ttlMs: number): Promise<number> {
    checkDelta(delta, this.#name);
    const count = (): Promise<Results['count']> =>
      this.#send('count', key, { delta, expiry: expiryOf(ttlMs) }, 'always');
    // If another connection makes the counter at the same moment, memcached changes nothing and says so.
    const counter = (await count()) ?? (await count());
    if (!counter) {
      throw new RingwayError('REFUSED', `${this.#name}: the counter was not stored`, { node: this.#name, sent: true });
    }
    if (Number.isSafeInteger(counter.value)) return counter.value;
    // memcached counts in 64 bits and has made the change. Take it back, unless the key has been written since.
    await this.#send('count', key, { delta: -delta }, counter.version);
    throw counterOverflow(this.#name);
  }

  /** The binary protocol cannot ask this, and a server that wants SASL speaks no other. */
  async ttlOf(key: string): Promise<number | undefined> {
    if (this.#pipeline.closed) return undefined;
    this.#meta ??= this.#openMeta();
    try {
      const seconds = await ask(this.#meta, 'ttl', wireKey(key));
      // The clock's last tick is not certain, and `expiryOf` adds it again.
      return seconds === undefined ? 0 : Math.max(1000 * (seconds - 1), 1);
    } catch (error) {
      if (['TIMEOUT', 'OVERLOADED', 'CLOSED'].includes((error as RingwayError).code)) throw error;
      return undefined;
    }
  }

  /** The statistics will not do, since they go on counting items that have been flushed. */
  async isEmpty(): Promise<boolean> {
    const pipeline = this.#openMeta();
    return ask(pipeline, 'empty', '')
      .catch(() => false)
      .finally(() => pipeline.close());
  }

  async close(): Promise<void> {
    this.#pipeline.close();
    this.#meta?.close();
  }

  async #checkCas(key: string): Promise<void> {
    try {
      if (await this.get(key)) this.#doubtsCas = false;
    } catch (error) {
      if (error instanceof RingwayError && error.code === 'MISCONFIGURED') throw error;
    }
  }

  #send<V extends Verb>(verb: V, key: string, operands: Operands, when: 'always' | Version): Promise<Results[V]> {
    return new Promise((resolve, reject) => {
      const pipeline = this.#pipeline;
      const cas = when instanceof CasVersion && when.generation === pipeline.generation ? when.cas : undefined;
      const command = new Command(resolve, reject, verb, wireKey(key), cas ? { cas, ...operands } : operands);
      if (when === 'always' || cas || pipeline.closed) pipeline.submit(command);
      else command.conflict();
    });
  }
}

function ask<V extends Verb>(pipeline: Pipeline<Command, MetaReply>, verb: V, key: string): Promise<Results[V]> {
  return new Promise((resolve, reject) => pipeline.submit(new Command(resolve, reject, verb, key)));
}
