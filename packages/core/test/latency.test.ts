import { performance } from 'node:perf_hooks';
import { RingwayError } from '@ringway/contract';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Latency } from '../src/node/latency.ts';

function setUp() {
  const time = { nowMs: 0 };
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => time.nowMs);
  onTestFinished(() => clock.mockRestore());
  const latency = new Latency();
  async function request(durationMs, failure = undefined) {
    const reply = Promise.resolve().then(() => {
      time.nowMs += durationMs;
      if (failure) throw new RingwayError(failure, 'failed');
    });
    await latency.watch(reply).catch(() => {});
  }
  return { time, clock, latency, request };
}

it('gives the median and the 99th percentile', async () => {
  const { latency, request } = setUp();
  expect(latency.recent()).toBeUndefined();
  for (let durationMs = 110; durationMs > 10; durationMs--) await request(durationMs);
  expect(latency.recent()).toEqual({ p50: 60, p99: 109 });
});

it('follows a busy node that turns slow, and forgets one that is left alone', async () => {
  const { time, latency, request } = setUp();
  for (let count = 0; count < 5000; count++) await request(0.5);
  expect(latency.recent()).toEqual({ p50: 0.5, p99: 0.5 });
  for (let count = 0; count < 70; count++) await request(150);
  expect(latency.recent()).toEqual({ p50: 150, p99: 150 });
  time.nowMs += 61_000;
  expect(latency.recent()).toBeUndefined();
});

it('counts a timeout, but no other failure', async () => {
  const { latency, request } = setUp();
  await request(250, 'TIMEOUT');
  await request(20, 'UNREACHABLE');
  expect(latency.recent()).toEqual({ p50: 250, p99: 250 });
});

it('reads the clock for few of a busy node’s requests', async () => {
  const { clock, request } = setUp();
  for (let count = 0; count < 10_000; count++) await request(0.01);
  expect(clock.mock.calls.length).toBeLessThan(700);
});
