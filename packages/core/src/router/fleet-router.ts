import { asBytes, type Duration, type Item, RECORD_PREFIX, RingwayError, type Version } from '@ringway/contract';
import {
  checkKey,
  checkKeys,
  type FleetUrl,
  invalidOption,
  positiveDuration,
  readOptions,
  type SetNodesOptions,
  wholeNumber,
  wrongKind,
} from '@ringway/options';
import { hitsOf, mapChunks } from '../batches.ts';
import type { RouterEvents, Unsubscribe } from '../events.ts';
import type { Fleet, FleetStats } from '../fleet/fleet.ts';
import { type PingResult, ping } from '../fleet/ping.ts';
import type { FleetSteering } from '../fleet/steering.ts';
import type { Node } from '../node/node.ts';
import { closedError, tooLarge } from '../refusals.ts';
import { readAcross, readFirst, type Use } from '../route/read-across.ts';
import { readManyAcross } from '../route/read-many-across.ts';
import type { Plan } from '../route/route.ts';
import type { Router, RouterPutOptions, RouterValue, RouterVersion, RouterWriteOptions, Versioned } from './api.ts';
import { clearCopies, hasOneHolder, sendToHolders } from './holders.ts';
import { Moves, moveOf } from './moves.ts';

const WRITE_READERS = { ttl: positiveDuration };
const PUT_READERS = { ...WRITE_READERS, flags: wholeNumber(0, 2 ** 32 - 1) };

/** The read behind a `RouterVersion`. */
interface Issued {
  readonly key: string;
  readonly node: Node;
  readonly version: Version;
  readonly flags: number;
}

export class FleetRouter implements Router {
  readonly #fleet: Fleet;
  readonly #steering: FleetSteering;
  readonly #moves: Moves;
  readonly #maxValueBytes: number;
  readonly #versions = new WeakMap<RouterVersion, Issued>();
  #closing: Promise<void> | undefined;

  constructor(fleet: Fleet, steering: FleetSteering, maxValueBytes: number) {
    this.#fleet = fleet;
    this.#steering = steering;
    this.#moves = new Moves(fleet);
    this.#maxValueBytes = maxValueBytes;
  }

  get(key: string): Promise<Buffer | undefined> {
    try {
      this.#check(key);
    } catch (error) {
      return Promise.reject(error);
    }
    return readAcross(this.#fleet, key, this.#useOfItems(), this.#fromNoNode, key);
  }

  async getMany(keys: Iterable<string>): Promise<Map<string, Buffer>> {
    const distinct = checkKeys(keys);
    for (const key of distinct) refuseRecordKey(key);
    return hitsOf(distinct, await mapChunks(distinct, this.#readChunk));
  }

  /** Not an async function, which would cost a small write a tenth of its time. */
  set(key: string, value: RouterValue, options?: RouterPutOptions): Promise<void> {
    try {
      this.#check(key);
      const { ttlMs, flags } = this.#readPutOptions(options);
      const kept = this.#keep(value);
      const plan = this.#fleet.view ? undefined : this.#fleet.route.plan(key);
      if (plan && hasOneHolder(plan)) return plan.owner.overwrite(key, kept, ttlMs, flags, this.#dropOld);
      return this.#setOnHolders(key, asBytes(kept), ttlMs, flags);
    } catch (error) {
      return this.#dropOld(error, key);
    }
  }

  async add(key: string, value: RouterValue, options?: RouterPutOptions): Promise<boolean> {
    this.#check(key);
    const { ttlMs, flags } = this.#readPutOptions(options);
    const bytes = asBytes(this.#keep(value));
    return this.#writeAtHome(key, ttlMs, (home) => home.put(key, bytes, ttlMs, 'absent', flags));
  }

  async delete(key: string): Promise<boolean> {
    this.#check(key);
    return Boolean(await this.#onHolders(key, undefined, (node) => node.delete(key, 'always')));
  }

  async touch(key: string, ttl: Duration | RouterWriteOptions): Promise<boolean> {
    this.#check(key);
    const ttlMs = typeof ttl === 'object' ? ttlOf(ttl) : positiveDuration(ttl, 'ttl');
    return Boolean(await this.#onHolders(key, ttlMs, (node) => node.touch(key, ttlMs)));
  }

  async increment(key: string, by = 1, options?: RouterWriteOptions): Promise<number> {
    this.#check(key);
    const ttlMs = ttlOf(options);
    if (!Number.isSafeInteger(by))
      throw (typeof by === 'number' ? invalidOption : wrongKind)('The step of increment', 'a whole number', by);
    return this.#write(key, ttlMs, async (plan) => {
      const count = await plan.owner.increment(key, by, ttlMs);
      await clearCopies(key, plan);
      return count;
    });
  }

  async getWithVersion(key: string): Promise<Versioned | undefined> {
    this.#check(key);
    while (this.#fleet.unready()) await this.#fleet.unready();
    const [node, item] = await this.#moves.atHome(
      key,
      undefined,
      async ({ owner }) => [owner, await owner.get(key)] as const,
    );
    if (!item) return undefined;
    const version = {} as RouterVersion;
    const { bytes, flags = 0 } = item;
    this.#versions.set(version, { key, node, version: item.version, flags });
    return { value: bytes, version, flags };
  }

  async compareAndSet(
    key: string,
    value: RouterValue,
    version: RouterVersion,
    options?: RouterPutOptions,
  ): Promise<boolean> {
    this.#check(key);
    const { ttlMs, flags } = this.#readPutOptions(options);
    const bytes = asBytes(this.#keep(value));
    const issued = this.#issued(key, version);
    return this.#writeAtHome(
      key,
      ttlMs,
      (home) => home.id === issued.node.id && home.put(key, bytes, ttlMs, issued.version, flags ?? issued.flags),
    );
  }

  async compareAndDelete(key: string, version: RouterVersion): Promise<boolean> {
    this.#check(key);
    const issued = this.#issued(key, version);
    return this.#writeAtHome(key, undefined, (home) => home.id === issued.node.id && home.delete(key, issued.version));
  }

  locate(key: string): string[] {
    checkKey(key);
    return this.#fleet.holdersOf(key).map(({ name }) => name);
  }

  setNodes(url: FleetUrl, options?: SetNodesOptions): Promise<void> {
    return this.#steering.setNodes(url, options);
  }

  async ping(): Promise<PingResult> {
    if (this.#closing) throw closedError();
    return ping(this.#fleet, 'router');
  }

  stats(): FleetStats {
    return this.#fleet.stats();
  }

  on<E extends keyof RouterEvents>(event: E, listener: (event: RouterEvents[E]) => unknown): Unsubscribe {
    return this.#fleet.events.on(event, listener as (event: unknown) => unknown);
  }

  close(): Promise<void> {
    this.#steering.stop();
    this.#closing ??= this.#fleet.lastDeletes.exit().then(() => this.#fleet.close());
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #check(key: string): void {
    if (this.#closing) throw closedError();
    checkKey(key);
    refuseRecordKey(key);
  }

  #readPutOptions(options: RouterPutOptions | undefined): { ttlMs: number; flags: number | undefined } {
    const { ttl = Infinity, flags } = readOptions(PUT_READERS, options, 'a router call');
    const without = flags ? this.#fleet.route.nodes.find((node) => !node.keepsFlags) : undefined;
    if (without) throw invalidOption('flags', `0, since ${without.name} does not store flags as memcached does`, flags);
    return { ttlMs: ttl, flags };
  }

  #issued(key: string, version: RouterVersion): Issued {
    const issued = this.#versions.get(version);
    if (issued?.key === key) return issued;
    throw wrongKind('version', "what this router's getWithVersion gave for the same key", version);
  }

  /** Bytes are copied, since the request leaves later and the caller may reuse its buffer. */
  #keep(value: unknown): Buffer | string {
    // A UTF-16 unit takes at most three bytes.
    if (typeof value === 'string' && 3 * value.length <= this.#maxValueBytes) return value;
    if (typeof value !== 'string' && !(value instanceof Uint8Array)) {
      const got = value === null ? 'null' : typeof value;
      throw new RingwayError(
        'INVALID_VALUE',
        `A router stores strings and bytes; got ${got}. A cache stores any value`,
      );
    }
    const byteCount = Buffer.byteLength(value);
    if (byteCount > this.#maxValueBytes) throw tooLarge(byteCount, this.#maxValueBytes);
    return typeof value === 'string' ? value : Buffer.from(value);
  }

  /** After a `set` that failed. The caller meant to replace the old value, so it must not stay. */
  readonly #dropOld = async (error: unknown, key: string): Promise<void> => {
    if (error instanceof RingwayError && (error.code === 'VALUE_TOO_LARGE' || error.code === 'REFUSED')) {
      await this.delete(key);
    }
    throw error;
  };

  readonly #readChunk = (keys: readonly string[]): Promise<(Buffer | undefined)[]> => {
    if (this.#closing && keys.length > 0) throw closedError();
    return readManyAcross(this.#fleet, keys, this.#useOfItems(), this.#fromNoNode, keys);
  };

  /** A miss is final, unless the other fleet of a change may have the key. With a view, the phase may change before a read is sent. */
  #useOfItems(): Use<Buffer | undefined, string> {
    return this.#fleet.phase || this.#fleet.view ? this.#fromNode : bytesOf;
  }

  readonly #fromNode = (
    item: Item | undefined,
    _: Node,
    key: string,
  ): Buffer | undefined | Promise<Buffer | undefined> => item?.bytes ?? this.#elsewhere(key);

  readonly #fromNoNode = (error: RingwayError | undefined, key: string): Promise<Buffer | undefined> =>
    error ? Promise.reject(error) : this.#askOwner(key);

  /** With no node serving, a suspect owner is still asked, and any other says why it is out. */
  #askOwner(key: string): Promise<Buffer | undefined> {
    return this.#fleet.route
      .plan(key)
      .owner.get(key)
      .then((item) => item?.bytes ?? this.#elsewhere(key));
  }

  /** After a miss, looks on the other side of a change. If that fails, the miss stands. */
  #elsewhere(key: string): undefined | Promise<Buffer | undefined> {
    const { phase } = this.#fleet;
    return phase === 'announce' || phase === 'switch' ? this.#readMoving(key, phase) : undefined;
  }

  /** A key moves from old to new, so a reader that asks in this order cannot miss it. */
  async #readMoving(key: string, phase: 'announce' | 'switch'): Promise<Buffer | undefined> {
    const plan = this.#fleet.route.plan(key);
    const move = moveOf(plan);
    const read = (nodes: readonly Node[]): Buffer | undefined | Promise<Buffer | undefined> =>
      readFirst(
        this.#fleet,
        () => nodes,
        key,
        bytesOf,
        () => undefined,
      );
    const old = phase === 'switch' ? await read(move?.from.targets ?? plan.oldHolders) : undefined;
    if (!move) return old;
    // Finding the key's home is what moves it.
    if (old) await this.#moves.atHome(key, undefined, async () => {}).catch(() => {});
    return old ?? read([move.to.owner]);
  }

  /** Makes a conditional write on the key's home. If that gives a truthy answer, it deletes the other copies. */
  #writeAtHome(
    key: string,
    ttlMs: number | undefined,
    write: (home: Node) => false | Promise<unknown>,
  ): Promise<boolean> {
    return this.#write(key, ttlMs, async (plan) => {
      if (!(await write(plan.owner))) return false;
      await clearCopies(key, plan);
      return true;
    });
  }

  /** With a record, a write succeeds only if it has reached the nodes that the record names by its end. */
  #write<T>(key: string, ttlMs: number | undefined, write: (plan: Plan) => Promise<T>): Promise<T> {
    const fleet = this.#fleet;
    if (!fleet.view) return this.#moves.atHome(key, ttlMs, write);
    let result: T;
    const act = async (): Promise<boolean> => {
      if (fleet.suspension) throw fleet.suspension;
      result = await this.#moves.atHome(key, ttlMs, write);
      return true;
    };
    return fleet.write(key, act).then((confirmed) => {
      if (confirmed) return result;
      const details = { sent: true, cause: fleet.suspension };
      throw new RingwayError(
        'UNAVAILABLE',
        'The write may not have reached every node that now holds the key',
        details,
      );
    });
  }

  async #setOnHolders(key: string, bytes: Buffer, ttlMs: number, flags: number | undefined): Promise<void> {
    await this.#onHolders(key, ttlMs, (node, { targets, oldHolders }) =>
      targets.includes(node) || oldHolders.includes(node)
        ? node.put(key, bytes, ttlMs, 'always', flags)
        : node.delete(key, 'always'),
    ).catch((error: unknown) => this.#dropOld(error, key));
  }

  #onHolders(
    key: string,
    ttlMs: number | undefined,
    request: (node: Node, plan: Plan) => Promise<unknown>,
  ): Promise<unknown> {
    return this.#write(key, ttlMs, (plan) =>
      hasOneHolder(plan) ? request(plan.owner, plan) : sendToHolders(key, plan, request),
    );
  }
}

function refuseRecordKey(key: string): void {
  if (key[0] !== RECORD_PREFIX[0] || !key.startsWith(RECORD_PREFIX)) return;
  throw new RingwayError('INVALID_KEY', `A key must not start with ${RECORD_PREFIX}, where the fleet's record is kept`);
}

function bytesOf(item: Item | undefined): Buffer | undefined {
  return item?.bytes;
}

function ttlOf(options: RouterWriteOptions | undefined): number {
  return readOptions(WRITE_READERS, options, 'a router call').ttl ?? Infinity;
}
