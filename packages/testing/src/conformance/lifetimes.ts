import assert from 'node:assert/strict';
import type { Checks } from './trial.ts';

const TTL_MS = 1000;
const DAY_MS = 86_400_000;
/** memcached reads a TTL of more than 30 days as a date, and such a date does not fit 32 bits for ever. */
const LONG_TTLS_MS = [30 * DAY_MS, 30 * DAY_MS + 1000, 180 * DAY_MS, 36_500 * DAY_MS, Infinity];

export const lifetimes: Checks = {
  async 'keeps an item for its whole TTL, and then treats it as missing'(t) {
    const ttlMs = 1100;
    const startMs = t.now();
    const version = await t.write(t.key, 'value', 'always', ttlMs);
    await t.expiry(t.key, ttlMs);
    const livedMs = t.now() - startMs;
    // A server's clock may tick in whole milliseconds.
    assert.ok(livedMs >= ttlMs - 1, `an item with a TTL of ${ttlMs} ms was gone after ${Math.round(livedMs)} ms`);
    assert.equal(await t.put(t.key, 'late', version), undefined);
    assert.equal(await t.store.touch(t.key, TTL_MS), false);
    assert.equal(await t.store.delete(t.key, 'always'), false);
    await t.write(t.key, 'next', 'absent');
  },

  async 'treats an expired item as missing even if nobody has read it'(t) {
    const version = await t.write(`${t.key}:version`, 'old', 'always', TTL_MS);
    for (const call of ['absent', 'touch', 'increment']) await t.write(`${t.key}:${call}`, '5', 'always', TTL_MS);
    await t.outlast(TTL_MS);
    assert.equal(await t.put(`${t.key}:version`, 'late', version), undefined);
    await t.write(`${t.key}:absent`, 'new', 'absent');
    assert.equal(await t.store.touch(`${t.key}:touch`, TTL_MS), false);
    assert.equal(await t.store.increment(`${t.key}:increment`, 1, TTL_MS), 1);
  },

  async 'takes TTLs of 1.5 ms and less, which do not mean for ever'(t) {
    await t.write(`${t.key}:put`, 'value', 'always', 1.5);
    await t.write(`${t.key}:tiny`, 'value', 'always', 0.2);
    await t.write(`${t.key}:touch`, 'value');
    await t.store.touch(`${t.key}:touch`, 1.5);
    await t.store.increment(`${t.key}:increment`, 1, 1.5);
    for (const name of ['put', 'tiny', 'touch', 'increment']) await t.expiry(`${t.key}:${name}`, 1.5);
  },

  async 'takes TTLs of six months, a century and Infinity'(t) {
    for (const ttlMs of LONG_TTLS_MS) {
      const keys = [`${t.key}:put`, `${t.key}:touch`, `${t.key}:increment`] as const;
      await t.write(keys[0], '1', 'always', ttlMs);
      await t.write(keys[1], '1');
      await t.store.touch(keys[1], ttlMs);
      await t.store.increment(keys[2], 1, ttlMs);
      await t.skip(Math.min(ttlMs, 180 * DAY_MS) - 1);
      for (const key of keys) {
        assert.equal(await t.read(key), '1', `${key} must live for its TTL of ${ttlMs} ms`);
        await t.store.delete(key, 'always');
      }
    }
  },

  async 'replaces the lifetime on a put, and leaves it on a conflict'(t) {
    const [longer, shorter, kept] = [`${t.key}:longer`, `${t.key}:shorter`, `${t.key}:kept`];
    await Promise.all([t.write(longer, 'old', 'always', TTL_MS), t.write(longer, 'new', 'always', Infinity)]);
    await t.write(shorter, 'new', await t.write(shorter, 'old'), TTL_MS);
    await t.write(kept, 'old');
    await t.put(kept, 'new', 'absent', TTL_MS);
    await t.outlast(TTL_MS);
    assert.deepEqual([await t.read(longer), await t.read(shorter), await t.read(kept)], ['new', undefined, 'old']);
    await t.store.delete(longer, 'always');
  },

  async 'lengthens, shortens and removes a lifetime on touch'(t) {
    const changes = [
      { key: `${t.key}:longer`, fromMs: TTL_MS, toMs: DAY_MS, left: 'value' },
      { key: `${t.key}:endless`, fromMs: TTL_MS, toMs: Infinity, left: 'value' },
      { key: `${t.key}:still-endless`, fromMs: Infinity, toMs: Infinity, left: 'value' },
      { key: `${t.key}:shorter`, fromMs: Infinity, toMs: TTL_MS, left: undefined },
    ];
    for (const { key, fromMs, toMs } of changes) {
      const [, found] = await Promise.all([t.write(key, 'value', 'always', fromMs), t.store.touch(key, toMs)]);
      assert.equal(found, true, `touch must find ${key}`);
    }
    await t.outlast(TTL_MS);
    for (const { key, left } of changes) {
      assert.equal(await t.read(key), left, `${key} must have the lifetime that touch gave it`);
      await t.store.delete(key, 'always');
    }
  },

  async 'does not create an item on touch'(t) {
    assert.equal(await t.store.touch(t.key, TTL_MS), false);
    assert.equal(await t.store.touch(t.key, Infinity), false);
    assert.equal(await t.read(t.key), undefined);
  },

  async 'gives a new counter its TTL, and leaves the expiry of an existing one'(t) {
    const [brief, lasting] = [`${t.key}:brief`, `${t.key}:lasting`];
    await Promise.all([t.store.increment(brief, 9, TTL_MS), t.store.increment(brief, 1, Infinity)]);
    await t.store.increment(lasting, 9, Infinity);
    await t.store.increment(lasting, 1, TTL_MS);
    await t.outlast(TTL_MS);
    assert.deepEqual([await t.read(brief), await t.read(lasting)], [undefined, '10']);
    await t.store.delete(lasting, 'always');
  },
};
