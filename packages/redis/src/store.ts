import {
  type Item,
  NO_VERSION,
  OwnStore,
  PROBE_KEY,
  RECORD_PREFIX,
  type Reading,
  SERVER_NOTE_KEY,
  type Store,
  type StoreSettings,
  type Version,
  type When,
} from '@ringway/contract';
import { checkDelta, counterOverflow, gather, notACounter } from '@ringway/wire';
import { type Argument, Command, type Reply } from './command.ts';
import { outOfStep } from './faults.ts';
import { readByMget } from './read-many.ts';
import {
  DELETE_IF_UNCHANGED,
  HOLDS_ONLY,
  INCREMENT,
  KEEP_FOR_EVER,
  NOT_A_COUNTER,
  OVERFLOW,
  PUT,
  PUT_IF_EQUAL,
  PUT_IF_UNCHANGED,
  PUT_THOUGH_FULL,
} from './scripts.ts';
import { timedPutArguments } from './server-clock.ts';
import { ValueVersion } from './version.ts';

/** Takes commands to the server that holds their key, in order. */
export interface Carrier {
  submit(command: Command, key: string): void;
  /** Whether an MGET of any keys may be submitted, for a batch of this size. */
  takesMget?(keyCount: number): boolean;
  isClosed(): boolean;
  close(): void;
}

/** The six methods of a store, as Redis commands. */
export class RedisStore extends OwnStore implements Store {
  lastCommand: string | undefined;
  readonly #carrier: Carrier;
  readonly #name: string;
  readonly #isForCache: boolean;
  readonly #isForRouter: boolean;
  readonly #sharesBytes: boolean;
  readonly #issuer = Symbol('store');
  #doubtsScripts: boolean;

  constructor({ name, client, sharesBytes = false }: StoreSettings, carrier: Carrier) {
    super();
    this.#carrier = carrier;
    this.#name = name;
    this.#isForCache = client === 'cache';
    this.#isForRouter = client === 'router';
    this.#sharesBytes = sharesBytes;
    this.#doubtsScripts = this.#isForCache;
  }

  /**
   * Only a script can fill or release a lease, and one that is left holds up every process. So a cache takes its
   * leases by script too, until one has worked since the last connection ended.
   */
  doubtScripts(): void {
    this.#doubtsScripts = this.#isForCache;
  }

  get(key: string): Promise<Item | undefined> {
    return this.#send(key, 'get', [key], this.#toItem);
  }

  readMany(keys: readonly string[]): Promise<Reading[]> {
    this.lastCommand = 'get';
    if (this.#carrier.takesMget?.(keys.length)) {
      const toItem = this.#isForRouter ? toBareItem : this.#toItem;
      return readByMget(keys, toItem, (command) => this.#carrier.submit(command, command.args[0] as string));
    }
    return gather(keys, (resolve, reject, key, place) =>
      this.#carrier.submit(new Command(resolve, reject, 'get', [key], this.#toItem, 0, key, place), key),
    );
  }

  overwrite(key: string, value: Buffer | string, ttlMs: number): Promise<void> {
    return this.#set(key, value, ttlMs, toNothing);
  }

  put(key: string, bytes: Buffer, ttlMs: number, when: When): Promise<Version | undefined> {
    const toVersion = this.#toVersionOf(bytes);
    if (when === 'always') return this.#set(key, bytes, ttlMs, this.#isForRouter ? toNoVersion : toVersion);
    if (key.startsWith(RECORD_PREFIX)) return this.#putThoughFull(key, bytes, ttlMs, when, toVersion);
    if (when === 'absent') return this.#add(key, bytes, ttlMs, toVersion);
    const isSmall = this.#hasIssued(when) && when.isSmall;
    const expected = isSmall ? when.bytes : this.#digestOf(when);
    if (expected === undefined) return Promise.resolve(undefined);
    const script = isSmall ? PUT_IF_EQUAL : PUT_IF_UNCHANGED;
    const milliseconds = millisecondsOf(ttlMs);
    const args = milliseconds
      ? [script, '1', key, expected, bytes, 'PX', milliseconds]
      : [script, '1', key, expected, bytes];
    return this.#send(key, 'eval', args, toVersion, bytes.length);
  }

  /** Only a carrier with a `ServerClock` gives it a deadline that it can meet. */
  sendTimedPut(key: string, bytes: Buffer, ttlMs: number): Promise<boolean> {
    return this.#send(key, 'eval', timedPutArguments(key, bytes, millisecondsOf(ttlMs)), toBoolean, bytes.length);
  }

  delete(key: string, when: 'always' | Version): Promise<boolean> {
    if (when === 'always') return this.#send(key, 'del', [key], toBoolean);
    const digest = this.#digestOf(when);
    if (digest === undefined) return Promise.resolve(false);
    return this.#send(key, 'eval', [DELETE_IF_UNCHANGED, '1', key, digest], toBoolean);
  }

  touch(key: string, ttlMs: number): Promise<boolean> {
    const milliseconds = millisecondsOf(ttlMs);
    return milliseconds
      ? this.#send(key, 'pexpire', [key, milliseconds], toBoolean)
      : this.#send(key, 'eval', [KEEP_FOR_EVER, '1', key], toBoolean);
  }

  async increment(key: string, delta: number, ttlMs: number): Promise<number> {
    checkDelta(delta, this.#name);
    const milliseconds = millisecondsOf(ttlMs);
    const expiry = milliseconds ? ['PX', milliseconds] : [];
    const count = await this.#send(key, 'eval', [INCREMENT, '1', key, String(delta), ...expiry], toCount);
    if (count === OVERFLOW) throw counterOverflow(this.#name);
    return count;
  }

  ttlOf(key: string): Promise<number> {
    return this.#send(key, 'pttl', [key], toTtl);
  }

  /** In a cluster, `key` says which shard is meant. */
  isEmpty(key: string = PROBE_KEY): Promise<boolean> {
    return this.#send(key, 'eval', [HOLDS_ONLY, '1', key, RECORD_PREFIX, SERVER_NOTE_KEY], toBoolean);
  }

  async close(): Promise<void> {
    this.#carrier.close();
  }

  #set<T>(key: string, value: Buffer | string, ttlMs: number, decode: (reply: Reply) => T): Promise<T> {
    const milliseconds = millisecondsOf(ttlMs);
    const args = milliseconds ? [key, value, 'PX', milliseconds] : [key, value];
    return this.#send(key, 'set', args, decode, Buffer.byteLength(value));
  }

  #add(
    key: string,
    bytes: Buffer,
    ttlMs: number,
    toVersion: (reply: Reply) => Version | undefined,
  ): Promise<Version | undefined> {
    const milliseconds = millisecondsOf(ttlMs);
    const args = milliseconds ? [key, bytes, 'PX', milliseconds, 'NX'] : [key, bytes, 'NX'];
    if (!this.#doubtsScripts) return this.#send(key, 'set', args, toVersion, bytes.length);
    return this.#send(key, 'eval', [PUT, '1', ...args], toVersion, bytes.length).then((version) => {
      this.#doubtsScripts = false;
      return version;
    });
  }

  /** A node that kept an old copy of the record would mislead the processes that find no other. */
  async #putThoughFull(
    key: string,
    bytes: Buffer,
    ttlMs: number,
    when: 'absent' | Version,
    toVersion: (reply: Reply) => Version | undefined,
  ): Promise<Version | undefined> {
    const digest = when === 'absent' ? '' : this.#digestOf(when);
    if (digest === undefined) return undefined;
    const milliseconds = millisecondsOf(ttlMs);
    const expiry = milliseconds ? ['PX', milliseconds] : [];
    return this.#send(key, 'eval', [PUT_THOUGH_FULL, '1', key, digest, bytes, ...expiry], toVersion, bytes.length);
  }

  #send<T>(key: string, name: string, args: Argument[], decode: (reply: Reply) => T, size = 0): Promise<T> {
    this.lastCommand = name;
    return new Promise((resolve, reject) =>
      this.#carrier.submit(new Command(resolve, reject, name, args, decode, size, key), key),
    );
  }

  /** `undefined` for a version from elsewhere. A closed store goes on, so that the call fails as any other would. */
  #digestOf(version: Version): string | undefined {
    if (this.#hasIssued(version)) return version.digest();
    this.lastCommand = undefined;
    return this.#carrier.isClosed() ? '' : undefined;
  }

  #hasIssued(version: Version): version is ValueVersion {
    return version instanceof ValueVersion && version.issuer === this.#issuer;
  }

  #toVersionOf(bytes: Buffer): (reply: Reply) => Version | undefined {
    return (reply) => bytesOrNil(reply) && new ValueVersion(this.#issuer, this.#sharesBytes ? bytes : copyOf(bytes));
  }

  readonly #toItem = (reply: Reply): Item | undefined => {
    const value = bytesOrNil(reply);
    if (value === undefined) return undefined;
    return { bytes: this.#sharesBytes ? value : copyOf(value), version: new ValueVersion(this.#issuer, value) };
  };
}

/** ioredis gives a view of its receive buffer. */
function copyOf(value: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(value.length);
  bytes.set(value);
  return bytes;
}

/** The values of a batch stay where they arrived, side by side. */
function toBareItem(reply: Reply): Item | undefined {
  const bytes = bytesOrNil(reply);
  return bytes && { bytes, version: NO_VERSION };
}

function toNothing(reply: Reply): void {
  bytesOrNil(reply);
}

/** A lifetime as Redis takes it. One too long to write exactly is no expiry. */
function millisecondsOf(ttlMs: number): string | undefined {
  return ttlMs <= Number.MAX_SAFE_INTEGER ? String(Math.max(1, Math.ceil(ttlMs))) : undefined;
}

/** A router writes against the versions that it reads, so its `set` is spared a copy of the value. */
function toNoVersion(reply: Reply): Version | undefined {
  return bytesOrNil(reply) && NO_VERSION;
}

function bytesOrNil(reply: Reply): Buffer | undefined {
  if (reply === null) return undefined;
  if (Buffer.isBuffer(reply)) return reply;
  throw outOfStep();
}

function toBoolean(reply: Reply): boolean {
  if (reply === 1 || reply === 0 || reply === null) return reply === 1;
  throw outOfStep();
}

function toTtl(reply: Reply): number {
  if (typeof reply !== 'number') throw outOfStep();
  return reply === -1 ? Infinity : Math.max(reply, 0);
}

function toCount(reply: Reply): number {
  if (reply === NOT_A_COUNTER) throw notACounter();
  if (reply === OVERFLOW) return OVERFLOW;
  const text = bytesOrNil(reply)?.toString() ?? '';
  if (!/^\d+$/.test(text)) throw outOfStep();
  return Number(text);
}
