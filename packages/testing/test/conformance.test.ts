import { RingwayError, type Store, type When } from '@ringway/contract';
import { ManualClock, testStore } from '@ringway/testing';
import { expect, test } from 'vitest';
import { createMemoryStore } from '../../core/src/store/memory-store.ts';

type Fault = (sound: Store) => Partial<Store>;

/** Runs the suite on a sound store with some calls replaced, and gives the names of the tests that fail. */
async function failuresOf(fault: Fault) {
  const clock = new ManualClock();
  const tests = new Map<string, () => Promise<void>>();
  testStore({
    test: (name, run) => tests.set(name, run),
    advance: (durationMs) => clock.advance(durationMs),
    createStore() {
      const address = { backend: 'memory', host: 'a', port: 0, weight: 1, tls: false, database: 0 };
      const sound = createMemoryStore(address, { name: 'a', timeoutMs: 250, connectTimeoutMs: 1000, clock });
      const replaced = fault(sound);
      return new Proxy(sound, { get: (_, call: keyof Store) => replaced[call] ?? sound[call]?.bind(sound) });
    },
  });
  const failures: string[] = [];
  for (const [name, run] of tests) await run().catch(() => failures.push(name));
  return failures;
}

const changingTtl =
  (change: (ttlMs: number) => number): Fault =>
  (sound) => ({ put: (key, bytes, ttlMs, when) => sound.put(key, bytes, change(ttlMs), when) });

const changingCondition =
  (change: (when: When) => When): Fault =>
  (sound) => ({ put: (key, bytes, ttlMs, when) => sound.put(key, bytes, ttlMs, change(when)) });

const changingKeys =
  (change: (key: string) => string): Fault =>
  (sound) => ({
    get: (key) => sound.get(change(key)),
    put: (key, ...rest) => sound.put(change(key), ...rest),
    delete: (key, when) => sound.delete(change(key), when),
    touch: (key, ttlMs) => sound.touch(change(key), ttlMs),
    increment: (key, ...rest) => sound.increment(change(key), ...rest),
  });

const faults: [does: string, caughtBy: string, fault: Fault][] = [
  ['ignores versions', 'after a rewrite', changingCondition((when) => (when === 'absent' ? when : 'always'))],
  ["ignores 'absent'", "puts 'absent' only", changingCondition((when) => (when === 'absent' ? 'always' : when))],
  ['rounds TTLs down to seconds', 'its whole TTL', changingTtl((ttlMs) => Math.floor(ttlMs / 1000) * 1000 || ttlMs)],
  ['takes a tiny TTL as none', '1.5 ms', changingTtl((ttlMs) => Math.floor(ttlMs) || Infinity)],
  ['caps TTLs at 30 days', 'six months', changingTtl((ttlMs) => Math.min(ttlMs, 30 * 86_400_000))],
  ['cuts keys at 250 characters', 'odd keys', changingKeys((key) => key.slice(0, 250))],
  ['replaces spaces in keys', 'odd keys', changingKeys((key) => key.replaceAll(' ', '_'))],
  ['deletes whatever the version', 'after a rewrite', (sound) => ({ delete: (key) => sound.delete(key, 'always') })],
  ['only pretends to touch', 'on touch', (sound) => ({ touch: async (key) => Boolean(await sound.get(key)) })],
  ['never closes', 'after close', () => ({ close: async () => {} })],
  [
    'stores values as text',
    'every byte value',
    (sound) => ({ put: (key, bytes, ...rest) => sound.put(key, Buffer.from(bytes.toString()), ...rest) }),
  ],
  [
    'takes an empty value for a miss',
    'an empty value',
    (sound) => ({ get: (key) => sound.get(key).then((item) => (item?.bytes.length ? item : undefined)) }),
  ],
  [
    'lets reads overtake deletes',
    'in order',
    (sound) => ({ delete: (key, when) => Promise.resolve().then(() => sound.delete(key, when)) }),
  ],
  [
    'checks and then writes in two steps',
    "concurrent 'absent'",
    (sound) => ({
      async put(key, bytes, ttlMs, when) {
        if (when !== 'absent') return sound.put(key, bytes, ttlMs, when);
        return (await sound.get(key)) ? undefined : sound.put(key, bytes, ttlMs, 'always');
      },
    }),
  ],
  [
    'hands every reader the same buffer',
    'callers of get',
    (sound) => {
      const buffers = new Map<object, Buffer>();
      return {
        async get(key) {
          const item = await sound.get(key);
          if (item && !buffers.has(item.version)) buffers.set(item.version, item.bytes);
          return item && { version: item.version, bytes: buffers.get(item.version) as Buffer };
        },
      };
    },
  ],
  [
    "renews a counter's TTL",
    'leaves the expiry',
    (sound) => ({
      increment: async (key, delta, ttlMs) =>
        (await Promise.all([sound.increment(key, delta, ttlMs), sound.touch(key, ttlMs)]))[0],
    }),
  ],
  [
    'blames the node for a bad counter',
    'any other value',
    (sound) => ({
      increment: (...args) =>
        sound.increment(...args).catch(() => Promise.reject(new RingwayError('STORE_FAILED', ''))),
    }),
  ],
];

test('a sound store passes the suite', async () => {
  expect(await failuresOf(() => ({}))).toEqual([]);
});

test.each(faults)('the suite catches a store that %s', async (_does, caughtBy, fault) => {
  expect(await failuresOf(fault)).toContainEqual(expect.stringContaining(caughtBy));
});
