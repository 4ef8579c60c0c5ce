import {
  type ErrorCode,
  type Item,
  RingwayError,
  type Store,
  type StoreFactory,
  type StoreSettings,
  type Version,
  type When,
} from '@ringway/contract';
import { LocalCache } from '@ringway/local';

const MAX_BYTES = 64 * 1024 * 1024;
/** What an item costs beyond its key and bytes: its record, its version, string headers and the cache's slot. */
const ITEM_OVERHEAD_BYTES = 320;

interface Stored {
  /** One character per byte. Unlike a small Buffer, a string cannot be changed and keeps no shared pool alive. */
  readonly latin1: string;
  readonly version: Version;
  readonly flags: number;
  readonly expiresAtMs: number;
}

/** A node inside the process, for `memory://`. Each request takes effect during its call, which keeps them in order. */
class MemoryStore implements Store {
  readonly keepsFlags = true;
  readonly #settings: StoreSettings;
  readonly #items: LocalCache<string, Stored>;
  #closed = false;

  constructor(settings: StoreSettings) {
    this.#settings = settings;
    // LRU, like the servers it stands in for: a lease or a session just written must not be the first to go.
    this.#items = new LocalCache({ maxBytes: MAX_BYTES, policy: 'lru', sizeOf, clock: settings.clock });
  }

  async get(key: string): Promise<Item | undefined> {
    const item = this.#find(key);
    return item && { bytes: Buffer.from(item.latin1, 'latin1'), version: item.version, flags: item.flags };
  }

  async put(key: string, bytes: Buffer, ttlMs: number, when: When, flags = 0): Promise<Version | undefined> {
    if (!holds(when, this.#find(key))) return undefined;
    if (bytes.length > MAX_BYTES) {
      this.#items.delete(key);
      throw this.#tooLarge();
    }
    const version = {};
    this.#keep(key, bytes.toString('latin1'), version, flags, ttlMs);
    return version;
  }

  async delete(key: string, when: 'always' | Version): Promise<boolean> {
    return holds(when, this.#find(key)) && this.#items.delete(key);
  }

  async touch(key: string, ttlMs: number): Promise<boolean> {
    const item = this.#find(key);
    if (item !== undefined) this.#keep(key, item.latin1, item.version, item.flags, ttlMs);
    return item !== undefined;
  }

  async increment(key: string, delta: number, ttlMs: number): Promise<number> {
    const item = this.#find(key);
    if (item !== undefined && !/^\d+$/.test(item.latin1)) {
      throw this.#error('REFUSED', 'cannot increment a value that is not a decimal counter');
    }
    const count = Math.max(0, Number(item?.latin1 ?? 0) + delta);
    if (!Number.isSafeInteger(count)) throw this.#error('REFUSED', 'keeps counters as whole numbers below 2^53');
    const leftMs = item === undefined ? ttlMs : Math.max(0, item.expiresAtMs - this.#settings.clock.now());
    this.#keep(key, String(count), {}, item?.flags ?? 0, leftMs);
    return count;
  }

  async ttlOf(key: string): Promise<number> {
    return Math.max((this.#find(key)?.expiresAtMs ?? 0) - this.#settings.clock.now(), 0);
  }

  async isEmpty(): Promise<boolean> {
    return this.#items.size === 0;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#items.clear();
  }

  /** Every request starts here. */
  #find(key: string): Stored | undefined {
    if (this.#closed) throw this.#error('CLOSED', 'is closed');
    return this.#items.get(key);
  }

  #keep(key: string, latin1: string, version: Version, flags: number, ttlMs: number): void {
    const item = { latin1, version, flags, expiresAtMs: this.#settings.clock.now() + ttlMs };
    if (!this.#items.set(key, item, { ttl: ttlMs }) && ttlMs > 0) throw this.#tooLarge();
  }

  #tooLarge(): RingwayError {
    return this.#error('VALUE_TOO_LARGE', `cannot hold a value larger than its ${MAX_BYTES / 2 ** 20} MiB`);
  }

  #error(code: ErrorCode, problem: string): RingwayError {
    const node = this.#settings.name;
    return new RingwayError(code, `The memory node ${node} ${problem}`, { node });
  }
}

function holds(when: When, item: Stored | undefined): boolean {
  if (when === 'always') return true;
  return item === undefined ? when === 'absent' : when === item.version;
}

/** A key may take two bytes per character. */
function sizeOf(item: Stored, key: string): number {
  return ITEM_OVERHEAD_BYTES + 2 * key.length + item.latin1.length;
}

/** Makes the store behind `memory://`: a node inside the process, which holds 64 MiB and evicts by LRU. */
export const createMemoryStore: StoreFactory = (_address, settings) => new MemoryStore(settings);
