import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store, Version, When } from '@ringway/contract';

/** The lifetime of items whose expiry is beside the point: long, yet a shared server is clean again soon. */
export const LONG_TTL_MS = 600_000;

const POLL_MS = 25;
/** How long after its TTL an item may linger. memcached counts whole seconds. */
const EXPIRY_SLACK_MS = 10_000;

/** Checks by name. A name completes the sentence "A store …". */
export type Checks = Readonly<Record<string, (trial: Trial) => Promise<void>>>;

/** What one check works with: a store of its own, keys that nobody else uses, and time. */
export class Trial {
  readonly store: Store;
  /** A fresh key. A check makes others by appending to it. */
  readonly key = `conformance:${randomUUID()}`;
  readonly #advance: ((durationMs: number) => unknown) | undefined;
  #advancedMs = 0;

  constructor(store: Store, advance: ((durationMs: number) => unknown) | undefined) {
    this.store = store;
    this.#advance = advance;
  }

  now(): number {
    return this.#advance ? this.#advancedMs : performance.now();
  }

  /** Lets time pass where that is free, which is on a manual clock. Says whether it did. */
  async skip(durationMs: number): Promise<boolean> {
    if (!this.#advance) return false;
    await this.#advance(durationMs);
    this.#advancedMs += durationMs;
    return true;
  }

  put(key: string, text: string, when: When = 'always', ttlMs = LONG_TTL_MS): Promise<Version | undefined> {
    return this.store.put(key, Buffer.from(text), ttlMs, when);
  }

  /** A put that must succeed. */
  async write(key: string, text: string, when: When = 'always', ttlMs = LONG_TTL_MS): Promise<Version> {
    const version = await this.put(key, text, when, ttlMs);
    assert.ok(typeof version === 'object' && version, `putting '${text}' must succeed and give a version, an object`);
    return version;
  }

  async read(key: string): Promise<string | undefined> {
    return (await this.store.get(key))?.bytes.toString();
  }

  async versionOf(key: string): Promise<Version> {
    const item = await this.store.get(key);
    assert.ok(item, 'get must find the item that was put');
    return item.version;
  }

  /** Waits until `key` is gone, and fails if it stays long past `ttlMs`. */
  async expiry(key: string, ttlMs: number): Promise<void> {
    const deadlineMs = this.now() + ttlMs + EXPIRY_SLACK_MS;
    for (;;) {
      const late = this.now() > deadlineMs;
      if (!(await this.store.get(key))) return;
      assert.ok(!late, `an item with a TTL of ${ttlMs} ms must expire`);
      if (!(await this.skip(POLL_MS))) await sleep(POLL_MS);
    }
  }

  /** Waits until anything written so far with `ttlMs` has expired, by watching an item that is written last. */
  async outlast(ttlMs: number): Promise<void> {
    const witness = `${this.key}:witness`;
    await this.write(witness, 'witness', 'always', ttlMs);
    await this.expiry(witness, ttlMs);
  }
}
