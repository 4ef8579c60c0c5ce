import { ManualClock, testStore } from '@ringway/testing';
import { describe, expect, it, vi } from 'vitest';
import { createMemoryStore } from '../src/store/memory-store.ts';

const MIB = 1024 * 1024;
const address = { backend: 'memory', host: 'one', port: 0, weight: 1, tls: false, database: 0 };

function storeOn(clock = new ManualClock()) {
  return createMemoryStore(address, { name: 'one', timeoutMs: 250, connectTimeoutMs: 1_000, clock });
}

describe('conformance', () => {
  const clock = new ManualClock();
  testStore({ test: it, createStore: () => storeOn(clock), advance: (durationMs) => clock.advance(durationMs) });
});

it('evicts the least recently used items beyond 64 MiB', async () => {
  const store = storeOn();
  for (let i = 0; i < 64; i++) {
    await store.put(`k${i}`, Buffer.alloc(MIB), Infinity, 'always');
    await store.get('k0');
  }
  const held = await Promise.all(['k0', 'k1', 'k2', 'k63'].map((key) => store.touch(key, Infinity)));
  expect(held).toEqual([true, false, true, true]);
});

it('counts empty items against the bound', async () => {
  const store = storeOn();
  await store.put('large', Buffer.alloc(63 * MIB), Infinity, 'always');
  for (let i = 0; i < 5_000; i++) await store.put(`k${i}`, Buffer.alloc(0), Infinity, 'always');
  expect(await store.touch('large', Infinity)).toBe(false);
});

it.each([64 * MIB, 64 * MIB + 1])('refuses a value of %i bytes, and drops the old one', async (length) => {
  const store = storeOn();
  await store.put('k', Buffer.from('old'), Infinity, 'always');
  await expect(store.put('k', Buffer.alloc(length), Infinity, 'always')).rejects.toMatchObject({
    code: 'VALUE_TOO_LARGE',
    node: 'one',
  });
  expect(await store.get('k')).toBeUndefined();
});

it('copies bytes during the call, and expires them without a timer', async () => {
  const clock = new ManualClock();
  const setTimer = vi.spyOn(clock, 'setTimer');
  const store = storeOn(clock);
  const bytes = Buffer.from('abc');
  const put = store.put('k', bytes, 10, 'always');
  bytes.fill(0);
  await put;
  await clock.advance(9);
  expect(String((await store.get('k')).bytes)).toBe('abc');
  await clock.advance(1);
  expect(await store.get('k')).toBeUndefined();
  expect(setTimer).not.toHaveBeenCalled();
});
