import { inspect } from 'node:util';
import { parseDuration, RingwayError } from '@ringway/contract';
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

/** Slots checked for expiry on each set. More than one, so that the sweep outruns new entries. */
const SWEEP_SLOTS = 2;

/**
 * A bounded cache inside the process. Keys compare as in a `Map`, and values are held by reference.
 *
 * An entry is a slot in a few arrays rather than an object, so it costs the garbage collector nothing of its own.
 */
export class LocalCache<K = string, V = unknown> {
  private readonly settings: Settings<K, V>;
  private policy: EvictionPolicy<K>;
  private slots = new Map<K, number>();
  private keys: (K | undefined)[] = [];
  /** `undefined` marks a free slot. */
  private values: (V | undefined)[] = [];
  private freeSlots: number[] = [];
  private sizes = new SlotNumbers(0);
  private expiries = new SlotNumbers(Infinity);
  private totalBytes = 0;
  private sweptSlot = 0;

  constructor(options: LocalCacheOptions<K, V> = {}) {
    this.settings = readOptions(options);
    this.policy = this.settings.createPolicy();
  }

  /** The number of entries, counting expired ones that no call has come across yet. */
  get size(): number {
    return this.slots.size;
  }

  /** The sum of the entries' sizes. An entry has none unless `maxBytes`, `sizeOf` or its own `size` is given. */
  get bytes(): number {
    return this.totalBytes;
  }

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
    if (options !== undefined) checkSetOptions(options);
    const ttlMs = options?.ttl === undefined ? this.settings.ttlMs : parseDuration(options.ttl, 'ttl');
    const size = options?.size === undefined ? this.measure(key, value) : readSize(options.size, 'size');
    if (ttlMs === 0 || size > this.settings.maxBytes) {
      this.delete(key);
      return false;
    }

    const expiry = ttlMs === Infinity && this.expiries.unusual === 0 ? Infinity : this.sweep() + ttlMs;
    let slot = this.slots.get(key);
    if (slot === undefined || !this.reuse(slot, size)) slot = this.add(key, size);
    this.values[slot] = value;
    this.resize(slot, size);
    this.expiries.set(slot, expiry);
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
    this.freeSlots = [];
    this.sizes = new SlotNumbers(0);
    this.expiries = new SlotNumbers(Infinity);
    this.totalBytes = 0;
  }

  /** The slot of a live entry. An expired one is removed. */
  private find(key: K): number | undefined {
    const slot = this.slots.get(key);
    if (slot === undefined || this.expiries.unusual === 0) return slot;
    const expiry = this.expiries.get(slot);
    if (expiry === Infinity || this.settings.clock.now() < expiry) return slot;
    this.remove(slot);
    return undefined;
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

  /** Makes room for an entry to take a new size. False when the policy chose to evict that very entry. */
  private reuse(slot: number, size: number): boolean {
    this.policy.hit(slot);
    const growth = size - this.sizes.get(slot);
    while (this.totalBytes + growth > this.settings.maxBytes) {
      if (this.evict() === slot) return false;
    }
    return true;
  }

  private add(key: K, size: number): number {
    const { maxEntries, maxBytes } = this.settings;
    while (this.slots.size >= maxEntries || this.totalBytes + size > maxBytes) this.evict();
    const slot = this.freeSlots.pop() ?? this.keys.length;
    this.keys[slot] = key;
    this.slots.set(key, slot);
    this.policy.add(slot, key);
    return slot;
  }

  private evict(): number {
    const slot = this.policy.evict();
    if (this.values[slot] === undefined) {
      throw new RingwayError('INVALID_OPTION', `The policy's evict() gave ${inspect(slot)}, which is no entry's slot`);
    }
    this.free(slot);
    return slot;
  }

  private remove(slot: number): void {
    this.policy.remove(slot);
    this.free(slot);
  }

  private free(slot: number): void {
    this.slots.delete(this.keys[slot] as K);
    this.keys[slot] = undefined;
    this.values[slot] = undefined;
    this.resize(slot, 0);
    this.expiries.set(slot, Infinity);
    this.freeSlots.push(slot);
  }

  private resize(slot: number, size: number): void {
    this.totalBytes += size - this.sizes.get(slot);
    this.sizes.set(slot, size);
  }
}
