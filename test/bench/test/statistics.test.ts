import { expect, test } from 'vitest';
import { formatRatio } from '../src/report/numbers.ts';
import { median, pairedRatio, percentile, turnOrder } from '../src/statistics.ts';

test('the median sorts by value, and is the mean of the middle two of an even count', () => {
  expect(median([100, 9, 20])).toBe(20);
  expect(median([4, 1, 30, 2])).toBe(3);
  expect(median([7])).toBe(7);
});

test('a percentile is one of the values, by nearest rank', () => {
  const hundred = Array.from({ length: 100 }, (_, i) => i + 1);
  expect([0, 0.5, 0.99, 1].map((share) => percentile(hundred, share))).toEqual([1, 50, 99, 100]);
  expect(percentile([1, 2, 3], 0.99)).toBe(3);
});

test('no values, or rounds that do not pair up, are refused', () => {
  expect(() => median([])).toThrow(RangeError);
  expect(() => pairedRatio([1, 2], [1])).toThrow(RangeError);
});

test('a ratio is the median of the rounds, not the ratio of two medians', () => {
  expect(pairedRatio([20, 90, 40], [10, 30, 40])).toEqual({ median: 2, least: 1, most: 3 });
});

test('everyone takes each place in the order once', () => {
  expect([0, 1, 2, 3].map((round) => turnOrder([...'abc'], round).join(''))).toEqual(['abc', 'bca', 'cab', 'abc']);
});

test('a ratio just short of a target is not rounded up to it', () => {
  expect([2.999, 3, 0.999, 1.15, 12.39].map(formatRatio)).toEqual(['2.99', '3.00', '0.99', '1.15', '12.3']);
});
