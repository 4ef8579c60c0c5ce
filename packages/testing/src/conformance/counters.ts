import assert from 'node:assert/strict';
import { type Checks, LONG_TTL_MS, type Trial } from './trial.ts';

function add({ store, key }: Trial, delta: number): Promise<number> {
  return store.increment(key, delta, LONG_TTL_MS);
}

export const counters: Checks = {
  async 'starts a missing counter from 0, and keeps it as decimal text'(t) {
    assert.deepEqual([await add(t, 5), await add(t, 7), await add(t, 0)], [5, 12, 12]);
    assert.equal(await t.read(t.key), '12');
  },

  async 'counts on from a number that was put'(t) {
    await t.write(t.key, '41');
    assert.equal(await add(t, 1), 42);
  },

  async 'counts down, and stops at 0'(t) {
    assert.deepEqual([await add(t, 10), await add(t, -3), await add(t, -100), await add(t, 2)], [10, 7, 0, 2]);
    // memcached pads a number that has shrunk with spaces.
    assert.equal((await t.read(t.key))?.trimEnd(), '2');
  },

  async 'creates a counter at 0 when the first step is down'(t) {
    assert.equal(await add(t, -5), 0);
    assert.equal(await t.read(t.key), '0');
  },

  async 'counts exactly up to the largest safe integer'(t) {
    assert.equal(await add(t, 2 ** 32 + 1), 2 ** 32 + 1);
    assert.equal(await add(t, Number.MAX_SAFE_INTEGER - 2 ** 32 - 1), Number.MAX_SAFE_INTEGER);
    assert.equal(await t.read(t.key), `${Number.MAX_SAFE_INTEGER}`);
  },

  async 'refuses to increment any other value, and harms neither it nor the next request'(t) {
    for (const value of ['text', '', '1.5', '12abc', '-5']) {
      await t.write(t.key, value);
      const refusal = assert.rejects(add(t, 1), { code: 'REFUSED' }, `incrementing '${value}' must be REFUSED`);
      const [, left] = await Promise.all([refusal, t.read(t.key)]);
      assert.equal(left, value);
    }
  },
};
