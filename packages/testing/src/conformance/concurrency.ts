import assert from 'node:assert/strict';
import type { When } from '@ringway/contract';
import { type Checks, LONG_TTL_MS, type Trial } from './trial.ts';

const RACERS = 50;

function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

async function assertOneWinner(t: Trial, when: When): Promise<void> {
  const versions = await Promise.all(upTo(RACERS).map((racer) => t.put(t.key, `racer ${racer}`, when)));
  assert.equal(versions.filter(Boolean).length, 1, 'exactly one put must win');
  assert.equal(await t.read(t.key), `racer ${versions.findIndex(Boolean)}`);
}

export const concurrency: Checks = {
  async 'applies the calls of one tick in order, while connecting and once connected'(t) {
    for (const key of [`${t.key}:connecting`, `${t.key}:connected`]) {
      const results = await Promise.all([
        t.read(key),
        t.put(key, 'a').then(Boolean),
        t.read(key),
        t.put(key, 'b', 'absent').then(Boolean),
        t.store.delete(key, 'always'),
        t.read(key),
        t.store.touch(key, LONG_TTL_MS),
        t.put(key, '1', 'absent').then(Boolean),
        t.store.increment(key, 1, LONG_TTL_MS),
        t.store.touch(key, LONG_TTL_MS),
        t.read(key),
      ]);
      assert.deepEqual(results, [undefined, true, 'a', false, true, undefined, false, true, 2, true, '2']);
    }
  },

  async 'keeps a conditional put in order with a delete in the same tick'(t) {
    const first = await t.write(t.key, 'a');
    const putFirst = await Promise.all([t.put(t.key, 'b', first).then(Boolean), t.store.delete(t.key, 'always')]);
    assert.deepEqual([...putFirst, await t.read(t.key)], [true, true, undefined]);

    const second = await t.write(t.key, 'c');
    const deleteFirst = await Promise.all([t.store.delete(t.key, 'always'), t.put(t.key, 'd', second).then(Boolean)]);
    assert.deepEqual([...deleteFirst, await t.read(t.key)], [true, false, undefined]);
  },

  "lets one of many concurrent 'absent' puts win": (t) => assertOneWinner(t, 'absent'),

  'lets one of many concurrent puts against a version win': async (t) =>
    assertOneWinner(t, await t.write(t.key, 'old')),

  async 'loses no concurrent increment'({ store, key }) {
    const counts = await Promise.all(upTo(RACERS).map(() => store.increment(key, 1, LONG_TTL_MS)));
    assert.deepEqual(
      counts,
      upTo(RACERS).map((index) => index + 1),
    );
  },

  async 'gives each of many concurrent reads its own answer'(t) {
    const values = upTo(300).map((index) => (index % 3 === 0 ? undefined : `${index},`.repeat(index)));
    await Promise.all(values.map((value, index) => value && t.write(`${t.key}:${index}`, value)));
    assert.deepEqual(await Promise.all(values.map((_, index) => t.read(`${t.key}:${index}`))), values);
  },
};
