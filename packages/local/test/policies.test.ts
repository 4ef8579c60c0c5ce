import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LocalCache } from '../src/index.ts';

const lowest = (entries, rank) => entries.reduce((best, entry) => (rank(entry) < rank(best) ? entry : best));

/** Each picks a victim by looking at every entry: `{ key, queuedAt, uses, used }`, where `uses` lists times. */
const NAIVE = {
  fifo: (entries) => lowest(entries, (entry) => entry.queuedAt),
  lru: (entries) => lowest(entries, (entry) => entry.uses.at(-1)),
  lfu: (entries) => lowest(entries, (entry) => entry.uses.length * 1e6 + entry.uses.at(-1)),
  'second-chance': (entries, tick) => {
    for (;;) {
      const oldest = NAIVE.fifo(entries);
      if (!oldest.used) return oldest;
      Object.assign(oldest, { used: false, queuedAt: tick() });
    }
  },
  'lru-2': (entries) => lowest(entries, (entry) => entry.uses.at(-2) ?? entry.uses[0] - 1e6),
  '2q': (entries) => {
    const newcomers = entries.filter((entry) => !entry.used);
    return newcomers.length > entries.length / 4 ? NAIVE.fifo(newcomers) : NAIVE.lru(entries.filter((e) => e.used));
  },
  's3-fifo': (entries, tick) => {
    for (;;) {
      const small = entries.filter((entry) => !entry.main);
      const oldest = NAIVE.fifo(small.length >= entries.length * 0.1 ? small : entries.filter((entry) => entry.main));
      if (oldest.credit === 0) return oldest;
      Object.assign(oldest, { credit: oldest.main ? oldest.credit - 1 : 0, main: true, queuedAt: tick() });
    }
  },
};
/** The models have no ghosts, so under these policies an evicted key never returns. */
const HAVE_GHOSTS = ['lru-2', '2q', 's3-fifo'];

function request(cache, key) {
  if (cache.get(key) !== undefined) return true;
  cache.set(key, true);
  return false;
}

const keysOf = (prefix, count) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);
const hitsOf = (cache, keys) => keys.filter((key) => request(cache, key)).length;

it.each(Object.keys(NAIVE))('%s evicts exactly what a naive model does', (policy) => {
  const call = fc.tuple(fc.constantFrom('get', 'get', 'get', 'set', 'set', 'delete'), fc.nat(39));
  const calls = fc.array(call, { maxLength: 500, size: 'max' });
  const property = fc.property(fc.integer({ min: 1, max: 25 }), calls, (maxEntries, sequence) => {
    const cache = new LocalCache({ policy, maxEntries });
    const model = new Map();
    const names = keysOf('k', 40);
    let time = 0;
    const tick = () => ++time;
    for (const [kind, id] of sequence) {
      const key = names[id];
      const entry = model.get(key);
      if (kind === 'delete') {
        expect(cache.delete(key)).toBe(model.delete(key));
        continue;
      }
      if (kind === 'get') request(cache, key);
      else cache.set(key, true);
      if (entry) {
        Object.assign(entry, { used: true, uses: [...entry.uses, tick()], credit: Math.min(3, entry.credit + 1) });
        continue;
      }
      if (model.size === maxEntries) {
        const victim = NAIVE[policy]([...model.values()], tick);
        expect(cache.has(victim.key)).toBe(false);
        model.delete(victim.key);
        if (HAVE_GHOSTS.includes(policy)) names[victim.id] += "'";
      }
      model.set(key, { id, key, queuedAt: tick(), uses: [tick()], used: false, credit: 0 });
      expect(cache.size).toBe(model.size);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});

describe.each([
  ['entries', { maxEntries: 200 }],
  ['bytes', { maxBytes: 2_000, sizeOf: () => 10 }],
])('bounded by %s', (_name, bound) => {
  /** Hits on 100 hot keys after each of five scans of ten times the cache. */
  function hitsAfterScans(policy) {
    const cache = new LocalCache({ ...bound, policy });
    const hot = keysOf('hot', 100);
    return keysOf('scan', 5).map((scan) => {
      for (let i = 0; i < 3; i++) hitsOf(cache, hot);
      hitsOf(cache, keysOf(`${scan}:`, 2_000));
      return hitsOf(cache, hot);
    });
  }

  it('lru loses a hot set to every scan', () => {
    expect(hitsAfterScans('lru')).toEqual([0, 0, 0, 0, 0]);
  });

  it.each(['lru-2', '2q', 's3-fifo', 'w-tinylfu', undefined])('%s keeps a hot set through scans', (policy) => {
    expect(Math.min(...hitsAfterScans(policy))).toBeGreaterThanOrEqual(99);
  });

  it.each(HAVE_GHOSTS)('%s protects a key that returns soon after its eviction, but not long after', (policy) => {
    const survivesScan = (gap) => {
      const cache = new LocalCache({ ...bound, policy });
      hitsOf(cache, ['key', ...keysOf('gap', gap)]);
      expect(request(cache, 'key')).toBe(false);
      hitsOf(cache, keysOf('scan', 1_000));
      return cache.has('key');
    };
    expect([survivesScan(210), survivesScan(2_000)]).toEqual([true, false]);
  });

  it.each(['2q', 's3-fifo', 'w-tinylfu', 'lru-2'])('%s moves on to a new hot set', (policy) => {
    const cache = new LocalCache({ ...bound, policy });
    for (let i = 0; i < 30; i++) hitsOf(cache, keysOf('old', 200));
    for (let i = 0; i < 30; i++) hitsOf(cache, keysOf('new', 120));
    expect(hitsOf(cache, keysOf('new', 120))).toBeGreaterThanOrEqual(115);
  });
});

it('w-tinylfu lets a key past its window only when it is requested more than the entry it replaces', () => {
  const property = fc.property(fc.integer({ min: 2, max: 6 }), fc.integer({ min: 1, max: 8 }), (resident, newcomer) => {
    const cache = new LocalCache({ maxEntries: 100, policy: 'w-tinylfu' });
    for (let i = 0; i < resident; i++) hitsOf(cache, keysOf('resident', 100));
    for (let i = 0; i < newcomer; i++) request(cache, 'newcomer');
    request(cache, 'next');
    expect(cache.has('newcomer')).toBe(newcomer > resident);
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});
