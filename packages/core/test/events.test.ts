import { createCache } from 'ringway';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createRig } from './rig.ts';

function collect(cache, name) {
  const events = [];
  cache.on(name, (event) => events.push(event));
  return events;
}

function spyOnWarnings() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return warn;
}

const timed = { startedAt: expect.any(Number), durationMs: expect.any(Number) };

it('tells of each call of a loader', async () => {
  const cache = await createRig().open();
  const loads = collect(cache, 'load');
  await cache.namespace('users').getOrLoadMany(['1', '2'], () => new Map());
  await cache.getOrLoad('k', () => Promise.reject('no')).catch(() => {});
  expect(loads).toEqual([
    { namespace: 'users', keys: ['1', '2'], failed: false, error: undefined, ...timed },
    { namespace: undefined, keys: ['k'], failed: true, error: 'no', ...timed },
  ]);
});

it('tells of each request, a change of state, and a write that was not confirmed', async () => {
  const { open, fail } = createRig();
  const users = (await open()).namespace('users');
  const [requests, states, unconfirmed] = ['request', 'node', 'unconfirmed'].map((name) => collect(users, name));
  await users.get('1');
  fail({});
  await users.delete('1');
  await users.write('2', () => {}, { tags: 't' });
  const request = { node: 'a', backend: 'memory', host: 'a', port: 0, key: '~rw:n:users:1', ...timed };
  const error = expect.objectContaining({ code: 'UNREACHABLE' });
  expect(requests).toEqual([
    { ...request, operation: 'get', error: undefined },
    { ...request, operation: 'delete', error },
  ]);
  expect(states).toEqual([{ node: 'a', state: 'down', previous: 'up', error }]);
  expect(unconfirmed).toEqual([
    { namespace: 'users', keys: ['1'], tags: [] },
    { namespace: 'users', keys: ['2'], tags: ['t'] },
  ]);
});

describe('a listener', () => {
  it('can leave during an event without costing the next its turn', async () => {
    const cache = await createRig().open();
    const once = vi.fn(() => stop());
    const stop = cache.on('load', once);
    const loads = collect(cache, 'load');
    for (const key of 'ab') await cache.getOrLoad(key, () => 1);
    expect([once.mock.calls.length, loads.length]).toEqual([1, 2]);
  });

  it('that throws or rejects harms no call, and gets one warning', async () => {
    const warn = spyOnWarnings();
    const cache = await createRig().open();
    cache.on('load', () => Promise.reject(new Error('oops')));
    cache.on('request', () => {
      throw new Error('oops');
    });
    expect(await cache.getOrLoad('k', () => 1)).toBe(1);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/threw: Error at .*events.test.ts/), 'RingwayWarning']]);
  });

  it('must be a function, for an event that exists', async () => {
    const cache = await createRig().open();
    expect(() => cache.on('hit', () => {})).toThrow(/no event 'hit'; the events are error, /);
    expect(() => cache.on('toString', () => {})).toThrow(/no event/);
    expect(() => cache.on('error')).toThrow(/must be a function/);
  });
});

it('warns once of each kind of failure while nobody listens, and not at all when someone does', async () => {
  const warn = spyOnWarnings();
  const cache = await createCache('memory://', { maxValueBytes: 1024 });
  const loadLarge = () => cache.getOrLoad('large', () => 'x'.repeat(2000));
  await loadLarge();
  await loadLarge();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('maxValueBytes'), 'RingwayWarning']]);
  const errors = collect(cache, 'error');
  await cache.set('own', 1, { codec: { encode: String, decode: String } });
  await cache.get('own');
  expect([warn.mock.calls.length, errors.length, cache.stats().errors]).toEqual([1, 1, 3]);
  await cache.close();
});
