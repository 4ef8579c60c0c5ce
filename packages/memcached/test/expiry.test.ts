import { expect, test } from 'vitest';
import { expiryOf } from '../src/expiry.ts';

const NOW_SECONDS = 1_800_000_000;
const DAY = 24 * 60 * 60;
const expiryAfter = (seconds) => expiryOf(seconds * 1000, NOW_SECONDS * 1000);

test("a lifetime is rounded up, and gets a second more for the tick of the server's clock", () => {
  expect([0.0015, 1, 1.001, 30 * DAY - 1].map(expiryAfter)).toEqual([2, 2, 3, 30 * DAY]);
});

test('a lifetime of 30 days or more is a Unix time', () => {
  expect([30 * DAY, 180 * DAY].map(expiryAfter)).toEqual([NOW_SECONDS + 30 * DAY + 1, NOW_SECONDS + 180 * DAY + 1]);
});

test('a lifetime past what the protocol can say is no expiry', () => {
  const last = 2 ** 31 - 2 - NOW_SECONDS;
  expect([last, last + 1, Infinity].map(expiryAfter)).toEqual([2 ** 31 - 1, 0, 0]);
});
