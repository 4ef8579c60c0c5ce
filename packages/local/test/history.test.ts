import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fingerprint } from '../src/fingerprint.ts';
import { FrequencySketch } from '../src/frequency-sketch.ts';
import { GhostList } from '../src/ghost-list.ts';

const printsOf = (count) => Array.from({ length: count }, (_, i) => fingerprint(`product:${i}`));

it('gives similar keys different fingerprints', () => {
  // Chance alone makes about one pair of these collide.
  expect(new Set(printsOf(100_000)).size).toBeGreaterThan(99_990);
});

describe('a ghost list', () => {
  it('remembers recent ghosts once, and forgets old ones', () => {
    const ghosts = new GhostList();
    const prints = printsOf(10_000);
    for (const print of prints) ghosts.add(print, 1_000);
    const remembered = (some) => some.filter((print) => ghosts.take(print)).length;
    expect(remembered(prints.slice(-300))).toBeGreaterThan(290);
    expect(remembered(prints.slice(-300))).toBe(0);
    expect(remembered(prints.slice(0, 6_000))).toBe(0);
  });

  it('grows and shrinks with its length, keeping the latest ghosts', () => {
    const ghosts = new GhostList();
    for (const length of [100, 5_000, 200]) {
      ghosts.add(fingerprint('before'), length);
      ghosts.add(fingerprint('resize'), 2 * length);
      expect(ghosts.take(fingerprint('before'))).toBe(true);
      for (const print of printsOf(20_000)) ghosts.add(print, length);
      expect(ghosts.byteLength).toBeLessThan(6 * length);
    }
  });
});

describe('a frequency sketch', () => {
  it('never underestimates before it ages, even as it grows', () => {
    const property = fc.property(fc.array(fc.nat(30), { maxLength: 300, size: 'max' }), (keys) => {
      const sketch = new FrequencySketch();
      for (const [i, key] of keys.entries()) {
        sketch.reserve(i + 1);
        sketch.record(fingerprint(key));
      }
      for (const key of new Set(keys)) {
        const count = keys.filter((other) => other === key).length;
        expect(sketch.estimate(fingerprint(key))).toBeGreaterThanOrEqual(Math.min(15, count));
      }
    });
    fc.assert(property, { seed: 5, numRuns: 50 });
  });

  it('lets old popularity fade, in a fixed amount of memory', () => {
    const sketch = new FrequencySketch();
    sketch.reserve(1_000);
    for (let i = 0; i < 100; i++) sketch.record(fingerprint('hot'));
    expect(sketch.estimate(fingerprint('hot'))).toBe(15);
    for (const print of printsOf(50_000)) sketch.record(print);
    expect(sketch.estimate(fingerprint('hot'))).toBeLessThan(4);
    expect(sketch.byteLength).toBeLessThanOrEqual(32_000);
  });
});
