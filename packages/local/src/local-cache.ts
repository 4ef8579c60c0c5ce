import { parseDuration, quoteValue, RingwayError } from '@ringway/contract';
import {
  checkSetOptions,
  type LocalCacheOptions,
  type LocalSetOptions,
  readOptions,
  readSize,
  type Settings,
} from './options.ts';
import type { EvictionPolicy } from './policy.ts';
import { SlotNumbers } from './slot-numbers.ts';
import { NONE, SlotQueue } from './slot-queue.ts';

/** Slots checked for expiry on each set. More than one, so that the sweep outruns new entries. */
const SWEEP_SLOTS = 2;
/** How many keys of removed entries may stay in the map, as a share of the entries. */
const VACATED_SHARE = 1 / 8;

/**
 * A bounded cache inside the process. Keys compare as in a `Map`, and values are held by reference.
 *
 * An entry is a slot in a few arrays rather than an object, so it costs the garbage collector nothing of its own.
 *
 * @example
 * ```ts
 * import { LocalCache } from 'ringway/local';
 *
 * const prices = new LocalCache<string, number>({ maxEntries: 1000, ttl: '1m' });
 * prices.set('teapot', 25);
 * prices.get('teapot'); // 25
 * ```
 */
export class LocalCache<K = string, V = unknown> {
  private readonly settings: Settings<K, V>;
  private policy: EvictionPolicy<K>;
  private slots = new Map<K, number>();
  private keys: (K | undefined)[] = [];
  /** `undefined` marks a slot that holds no entry. */
  private values: (V | undefined)[] = [];
  /**
   * Slots whose entry was removed lately, and whose key is still in the map. V8 leaves a hole in a key's hash chain
   * for each `Map.delete` until the whole table is rebuilt, so a key that is deleted and set again and again would
   * take time in proportion to the size of the cache. Such a key gets its old slot back instead.
   */
  private vacated = new SlotQueue();
  private freeSlots: number[] = [];
  private entries = 0;
  private sizes = new SlotNumbers(0);
  private expiries = new SlotNumbers(Infinity);
  private totalBytes = 0;
  private sweptSlot = 0;
  /** False while no entry can have a size or an expiry, which lets `set` skip both. */
  private measured: boolean;

  constructor(options: LocalCacheOptions<K, V> = {}) {
    this.settings = readOptions(options);
    this.policy = this.settings.createPolicy();
    this.measured = this.settings.sizeOf !== undefined || this.settings.ttlMs !== Infinity;
  }

  /** The number of entries, counting expired ones that no call has come across yet. */
  get size(): number {
    return this.entries;
  }

  /** The sum of the entries' sizes. An entry has none unless `maxBytes`, `sizeOf` or its own `size` is given. */
  get bytes(): number {
    return this.totalBytes;
  }

  /** The value, or `undefined` if there is none or it has expired. A hit counts as a use. */
  get(key: K): V | undefined {
    const slot = this.find(key);
    if (slot === undefined) return undefined;
    this.policy.hit(slot);
    return this.values[slot];
  }

  /** Reads without counting as a use. */
  peek(key: K): V | undefined {
    const slot = this.find(key);
    return slot === undefined ? undefined : this.values[slot];
  }

  /** Does not count as a use. */
  has(key: K): boolean {
    return this.find(key) !== undefined;
  }

  /**
   * Stores `value`, evicting other entries to make room, and says whether it was kept. It is not if it is larger
   * than `maxBytes` or its `ttl` is 0; the key's old value is then gone too.
   */
  set(key: K, value: V, options?: LocalSetOptions): boolean {
    if (value === undefined) {
      throw new RingwayError('INVALID_VALUE', 'undefined cannot be stored, as it means a miss; use null or delete()');
    }
    if (options !== undefined || this.measured) return this.setMeasured(key, value, options);
    const slot = this.place(key, 0);
    this.values[slot] = value;
    return true;
  }

  /** Says whether there was an entry that had not expired. */
  delete(key: K): boolean {
    const slot = this.find(key);
    if (slot === undefined) return false;
    this.remove(slot);
    return true;
  }

  /** Drops every entry and all that the policy has learnt, and frees their memory. */
  clear(): void {
    this.policy = this.settings.createPolicy();
    this.slots = new Map();
    this.keys = [];
    this.values = [];
    this.vacated = new SlotQueue();
    this.freeSlots = [];
    this.entries = 0;
    this.sizes = new SlotNumbers(0);
    this.expiries = new SlotNumbers(Infinity);
    this.totalBytes = 0;
  }

  /** The slot of a live entry. An expired one is removed. */
  private find(key: K): number | undefined {
    const slot = this.slots.get(key);
    if (slot === undefined || this.values[slot] === undefined) return undefined;
    return this.expiries.unusual === 0 ? slot : this.unlessExpired(slot);
  }

  private unlessExpired(slot: number): number | undefined {
    const expiry = this.expiries.get(slot);
    if (expiry === Infinity || this.settings.clock.now() < expiry) return slot;
    this.remove(slot);
    return undefined;
  }

  private setMeasured(key: K, value: V, options: LocalSetOptions | undefined): boolean {
    if (options !== undefined) checkSetOptions(options);
    const ttlMs = options?.ttl === undefined ? this.settings.ttlMs : parseDuration(options.ttl, 'ttl');
    const size = options?.size === undefined ? this.measure(key, value) : readSize(options.size, 'size');
    if (ttlMs === 0 || size > this.settings.maxBytes) {
      this.delete(key);
      return false;
    }

    const expiry = ttlMs === Infinity && this.expiries.unusual === 0 ? Infinity : this.sweep() + ttlMs;
    const slot = this.place(key, size);
    this.values[slot] = value;
    this.resize(slot, size);
    this.expiries.set(slot, expiry);
    this.measured = true;
    return true;
  }

  /** Makes room for an entry of `size` and gives its slot. The caller fills in its value, size and expiry. */
  private place(key: K, size: number): number {
    const slot = this.slots.get(key);
    return slot === undefined ? this.add(key, size) : this.rewrite(slot, key, size);
  }

  private measure(key: K, value: V): number {
    const { sizeOf } = this.settings;
    return sizeOf === undefined ? 0 : readSize(sizeOf(value, key), 'The result of sizeOf()');
  }

  /**
   * Removes what has expired among the next few slots, and gives the time. Without this, an expired entry that was
   * once popular could keep its place for ever.
   */
  private sweep(): number {
    const now = this.settings.clock.now();
    for (let i = 0; i < SWEEP_SLOTS; i++) {
      if (++this.sweptSlot >= this.keys.length) this.sweptSlot = 0;
      if (this.expiries.get(this.sweptSlot) <= now) this.remove(this.sweptSlot);
    }
    return now;
  }

  /** Gives a new key a slot. It takes over the last slot that it evicts, which spares emptying that one. */
  private add(key: K, size: number): number {
    const { maxEntries, maxBytes } = this.settings;
    let slot = NONE;
    while (this.entries >= maxEntries || this.totalBytes + size > maxBytes) {
      if (slot !== NONE) this.free(slot);
      slot = this.evict();
    }
    if (slot === NONE) slot = this.freeSlots.pop() ?? this.keys.length;
    this.keys[slot] = key;
    this.slots.set(key, slot);
    this.entries++;
    this.policy.add(slot, key);
    return slot;
  }

  /** Makes room for a key that has a slot already, and gives the slot that it has afterwards. */
  private rewrite(slot: number, key: K, size: number): number {
    const { maxEntries, maxBytes } = this.settings;
    if (this.values[slot] === undefined) {
      this.vacated.remove(slot);
      while (this.entries >= maxEntries || this.totalBytes + size > maxBytes) this.free(this.evict());
      this.entries++;
      this.policy.add(slot, key);
      return slot;
    }
    this.policy.hit(slot);
    const growth = size - this.sizes.get(slot);
    while (this.totalBytes + growth > maxBytes) {
      const evicted = this.evict();
      this.free(evicted);
      if (evicted === slot) return this.add(key, size);
    }
    return slot;
  }

  /** Takes the policy's choice out of the map and the totals. The caller fills the slot or frees it. */
  private evict(): number {
    const slot = this.policy.evict();
    if (typeof slot !== 'number' || this.values[slot] === undefined) throw notAnEntry(slot);
    this.slots.delete(this.keys[slot] as K);
    this.entries--;
    if (this.totalBytes !== 0) this.resize(slot, 0);
    return slot;
  }

  private remove(slot: number): void {
    this.policy.remove(slot);
    this.entries--;
    this.resize(slot, 0);
    this.values[slot] = undefined;
    this.expiries.set(slot, Infinity);
    this.vacated.push(slot);
    while (this.vacated.size > this.entries * VACATED_SHARE) {
      const oldest = this.vacated.shift();
      this.slots.delete(this.keys[oldest] as K);
      this.free(oldest);
    }
  }

  private free(slot: number): void {
    this.keys[slot] = undefined;
    this.values[slot] = undefined;
    this.expiries.set(slot, Infinity);
    this.freeSlots.push(slot);
  }

  private resize(slot: number, size: number): void {
    this.totalBytes += size - this.sizes.get(slot);
    this.sizes.set(slot, size);
  }
}

function notAnEntry(slot: unknown): RingwayError {
  return new RingwayError('INVALID_OPTION', `The policy's evict() gave ${quoteValue(slot)}, which is no entry's slot`);
}
