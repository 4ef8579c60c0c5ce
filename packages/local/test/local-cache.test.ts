import { RingwayError } from '@ringway/contract';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { LocalCache, POLICIES } from '../src/index.ts';

function stoppedClock() {
  const clock = { time: 1_000, now: () => clock.time };
  return clock;
}

function failureOf(call) {
  try {
    call();
  } catch (error) {
    expect(error).toBeInstanceOf(RingwayError);
    return `${error.code}: ${error.message}`;
  }
  return 'no error';
}

describe('entries', () => {
  it('holds values by reference, falsy ones included', () => {
    const cache = new LocalCache();
    for (const value of [{}, null, 0, '', false]) {
      cache.set('k', value);
      expect(cache.get('k')).toBe(value);
      expect(cache.has('k')).toBe(true);
    }
  });

  it.each(POLICIES)('compares keys as a Map does under %s', (policy) => {
    const keys = ['1', 1, 1.5, 1n, NaN, null, undefined, true, Symbol('s'), {}, {}, Object.create(null), () => {}];
    const cache = new LocalCache({ policy, maxEntries: keys.length });
    for (const [i, key] of keys.entries()) cache.set(key, i);
    expect(keys.map((key) => cache.get(key))).toEqual([...keys.keys()]);
    for (let i = 0; i < 100; i++) cache.set(`other${i}`, i);
    expect(cache.size).toBe(keys.length);
  });

  it('refuses undefined and keeps the old value', () => {
    const cache = new LocalCache();
    cache.set('k', 1);
    expect(failureOf(() => cache.set('k', undefined))).toMatch(/^INVALID_VALUE/);
    expect(cache.get('k')).toBe(1);
  });

  it('does not count peek or has as a use', () => {
    const cache = new LocalCache({ maxEntries: 2, policy: 'lru' });
    cache.set('a', 1);
    cache.set('b', 2);
    expect([cache.peek('a'), cache.has('a')]).toEqual([1, true]);
    cache.set('c', 3);
    expect(cache.has('a')).toBe(false);
  });

  it('does not delete from its map for each round of deleting and setting one key', () => {
    const cache = new LocalCache();
    for (let i = 0; i < 100; i++) cache.set(`k${i}`, i);
    const mapDelete = vi.spyOn(Map.prototype, 'delete');
    for (let i = 0; i < 100; i++) {
      cache.delete('k0');
      cache.set('k0', i);
    }
    const deletes = mapDelete.mock.calls.length;
    mapDelete.mockRestore();
    expect(deletes).toBe(0);
  });
});

describe('bounds', () => {
  it.each([{}, { maxBytes: Infinity }])('holds 10,000 entries when given %o', (options) => {
    const cache = new LocalCache(options);
    for (let i = 0; i < 10_100; i++) cache.set(i, i);
    expect(cache.size).toBe(10_000);
  });

  it('has no default bound on entries under maxBytes', () => {
    const cache = new LocalCache({ maxBytes: 1e6 });
    for (let i = 0; i < 10_100; i++) cache.set(i, i);
    expect(cache.size).toBe(10_100);
  });

  it.each(POLICIES)('allocates nothing for a huge bound under %s', (policy) => {
    const before = process.memoryUsage().arrayBuffers;
    const cache = new LocalCache({ policy, maxEntries: 1e9, maxBytes: 1e12, ttl: '1h' });
    cache.set('k', 1);
    expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(100_000);
  });

  it('drops the old value, and nothing else, for one that is too large', () => {
    const cache = new LocalCache({ maxBytes: 100 });
    cache.set('a', 'small');
    cache.set('b', 'small');
    expect(cache.set('a', 'x'.repeat(100))).toBe(false);
    expect([cache.get('a'), cache.get('b'), cache.bytes]).toEqual([undefined, 'small', 6]);
  });

  it.each([
    ['text as UTF-8', 'é漢', 5],
    ['a Buffer', Buffer.alloc(300), 300],
    ['a typed array', new Float64Array(10), 80],
    ['an ArrayBuffer', new ArrayBuffer(70), 70],
    ['a number', 1, 8],
    ['nested objects', { ab: ['xyz', Buffer.alloc(100)] }, 121],
    ['a Map of Sets', new Map([['ab', new Set(['xyz'])]]), 21],
  ])('sizes %s, plus the key', (_name, value, bytes) => {
    const cache = new LocalCache({ maxBytes: 1_000 });
    cache.set('key', value);
    expect(cache.bytes).toBe(bytes + 3);
  });

  it('sizes cyclic and very deep values', () => {
    const last = { n: null };
    let first = last;
    for (let i = 1; i < 50_000; i++) first = { n: first };
    last.n = first;
    const cache = new LocalCache({ maxBytes: 1e6 });
    cache.set('', first);
    expect(cache.bytes).toBe(50_000 * 9);
  });

  it('prefers the size of a call to sizeOf', () => {
    const cache = new LocalCache({ sizeOf: (value, key) => value + key.length });
    cache.set('ab', 10);
    cache.set('cd', 10, { size: 0.5 });
    expect(cache.bytes).toBe(13);
  });

  it('forgets the size and expiry of a value that a plain set replaces', () => {
    const clock = stoppedClock();
    const cache = new LocalCache({ clock });
    cache.set('k', 1, { size: 5, ttl: 10 });
    cache.set('k', 2);
    clock.time += 10;
    expect([cache.get('k'), cache.bytes]).toEqual([2, 0]);
  });
});

describe('expiry', () => {
  it('counts from the last set, whatever is read meanwhile', () => {
    const clock = stoppedClock();
    const cache = new LocalCache({ ttl: '1s', clock });
    cache.set('default', 1);
    cache.set('longer', 1, { ttl: ' 2 s ' });
    cache.set('never', 1, { ttl: Infinity });
    const live = () => ['default', 'longer', 'never'].filter((key) => cache.get(key));
    clock.time += 999;
    expect(live()).toEqual(['default', 'longer', 'never']);
    clock.time += 1;
    expect(live()).toEqual(['longer', 'never']);
    clock.time += 1_000;
    expect(live()).toEqual(['never']);
  });

  it('reads the clock only while a TTL is in use', () => {
    const now = vi.fn(() => 0);
    const cache = new LocalCache({ maxEntries: 2, clock: { now } });
    const exercise = () => [1, 2, 3].map((key) => [cache.set(key, 1), cache.get(key), cache.delete(key - 1)]);
    exercise();
    cache.set('k', 1, { ttl: 5 });
    cache.delete('k');
    expect(now).toHaveBeenCalledTimes(2);
    exercise();
    expect(now).toHaveBeenCalledTimes(2);
  });

  it('starts no timers', () => {
    vi.useFakeTimers();
    new LocalCache({ ttl: '1s' }).set('k', 1);
    const timers = vi.getTimerCount();
    vi.useRealTimers();
    expect(timers).toBe(0);
  });

  it.each(POLICIES)('reclaims popular entries that expired unread under %s', (policy) => {
    const clock = stoppedClock();
    const cache = new LocalCache({ policy, maxEntries: 100, ttl: 10, clock });
    for (let i = 0; i < 500; i++) cache.set(`old${i % 100}`, 1);
    clock.time += 10;
    for (let i = 0; i < 60; i++) cache.set(`new${i % 10}`, 1);
    expect(cache.size).toBe(10);
  });
});

describe('options', () => {
  it.each([
    [{ max: 5 }, /'max' is not an option of LocalCache; its options are maxEntries/],
    [100, /options of LocalCache must be an object/],
    [null, /options of LocalCache must be an object/],
    [{ maxEntries: 0 }, /maxEntries must be a whole number/],
    [{ maxEntries: 1.5 }, /maxEntries must be/],
    [{ maxEntries: NaN }, /maxEntries must be/],
    [{ maxBytes: '64MB' }, /maxBytes must be a whole number.*'64MB'/],
    [{ ttl: 'soon' }, /ttl must be/],
    [{ ttl: 0 }, /leave it out for no expiry/],
    [{ policy: 'arc' }, /one of fifo, lru/],
    [{ policy: 'constructor' }, /one of fifo, lru/],
    [{ policy: () => ({ add() {} }) }, /methods add, hit, remove, evict/],
    [{ sizeOf: 5 }, /sizeOf must be a function/],
    [{ clock: Date.now }, /clock must be/],
  ])('refuses %o', (options, message) => {
    const failure = failureOf(() => new LocalCache(options));
    expect(failure).toMatch(/^INVALID_OPTION/);
    expect(failure).toMatch(message);
  });

  it.each([5_000, { expires: 1 }, { ttl: -1 }, { size: -1 }, { size: NaN }, { size: '1' }])(
    'refuses a set with %o and keeps the old value',
    (options) => {
      const cache = new LocalCache();
      cache.set('k', 1);
      expect(failureOf(() => cache.set('k', 2, options))).toMatch(/^INVALID_OPTION/);
      expect(cache.get('k')).toBe(1);
    },
  );

  it('refuses a size that sizeOf failed to give', () => {
    const cache = new LocalCache({ sizeOf: (value) => value.length });
    expect(failureOf(() => cache.set('k', 5))).toMatch(/result of sizeOf\(\) must be/);
  });

  it.each(['LRU', ' lru ', 'S3FIFO', 'Second Chance', 'w_tinylfu', '2Q'])('reads the policy %j', (policy) => {
    expect(new LocalCache({ policy }).set('k', 1)).toBe(true);
  });
});

describe("a user's policy", () => {
  function newestFirst() {
    const slots = [];
    return {
      add: (slot) => slots.push(slot),
      hit() {},
      remove: (slot) => slots.splice(slots.indexOf(slot), 1),
      evict: () => slots.pop(),
    };
  }

  it('chooses what is evicted, and starts afresh on clear', () => {
    const policy = vi.fn(newestFirst);
    const cache = new LocalCache({ maxEntries: 2, policy });
    for (const key of 'abc') cache.set(key, 1);
    expect([...'abc'].filter((key) => cache.has(key))).toEqual(['a', 'c']);
    cache.clear();
    expect(policy).toHaveBeenCalledTimes(2);
  });

  it.each([7, -1, undefined, 'length'])('is blamed for evicting %j', (slot) => {
    const cache = new LocalCache({ maxEntries: 1, policy: () => ({ ...newestFirst(), evict: () => slot }) });
    cache.set('a', 1);
    expect(failureOf(() => cache.set('b', 1))).toMatch(/evict\(\) gave .* no entry's slot/);
    expect(cache.get('a')).toBe(1);
  });

  it('sees slots reused, however many keys come and go', () => {
    let highest = 0;
    const inner = newestFirst();
    const add = (slot) => {
      highest = Math.max(highest, slot);
      inner.add(slot);
    };
    const cache = new LocalCache({ maxEntries: 80, policy: () => ({ ...inner, add }) });
    for (let i = 0; i < 5_000; i++) {
      cache.set(i, i);
      if (i % 3 === 0) cache.delete(i);
    }
    expect(highest).toBeLessThanOrEqual(90);
  });
});

describe.each(POLICIES)('any sequence of calls under %s', (policy) => {
  const call = fc.record({
    kind: fc.constantFrom('set', 'set', 'set', 'set', 'get', 'get', 'delete', 'wait'),
    key: fc.nat(39),
    size: fc.oneof({ weight: 9, arbitrary: fc.nat(12) }, { weight: 1, arbitrary: fc.nat(220) }),
    ttl: fc.constantFrom(Infinity, Infinity, Infinity, 0, 3, 20),
    clear: fc.integer({ min: 0, max: 200 }).map((n) => n === 100),
  });
  const bounds = fc.record({
    maxEntries: fc.oneof(fc.integer({ min: 1, max: 30 }), fc.constant(Infinity)),
    maxBytes: fc.oneof(fc.integer({ min: 1, max: 200 }), fc.constant(Infinity)),
  });

  it('keeps the bounds and the totals, gives only the latest value, and evicts only when full', () => {
    const property = fc.property(bounds, fc.array(call, { maxLength: 300, size: 'max' }), (limits, calls) => {
      const clock = stoppedClock();
      const cache = new LocalCache({ ...limits, policy, clock });
      const model = new Map();
      const total = () => [...model.values()].reduce((sum, entry) => sum + entry.size, 0);
      for (const [value, { kind, key, size, ttl, clear }] of calls.entries()) {
        if (clear) {
          cache.clear();
          model.clear();
        } else if (kind === 'set') {
          const kept = cache.set(key, value, { size, ttl });
          expect(kept).toBe(ttl > 0 && size <= limits.maxBytes);
          if (kept) model.set(key, { value, size, expiry: clock.time + ttl });
          else model.delete(key);
          expect(cache.peek(key)).toBe(model.get(key)?.value);
          if (model.size > limits.maxEntries || total() > limits.maxBytes) {
            for (const held of model.keys()) if (!cache.has(held)) model.delete(held);
          }
        } else if (kind === 'get') expect(cache.get(key)).toBe(model.get(key)?.value);
        else if (kind === 'delete') expect(cache.delete(key)).toBe(model.delete(key));
        else clock.time += 2;

        for (const [held, entry] of model) {
          if (entry.expiry > clock.time) continue;
          expect(cache.has(held)).toBe(false);
          model.delete(held);
        }
        expect(cache.size === model.size && cache.bytes === total()).toBe(true);
        expect(cache.size <= limits.maxEntries && cache.bytes <= limits.maxBytes).toBe(true);
      }
    });
    fc.assert(property, { seed: 5, numRuns: 60 });
  });
});
