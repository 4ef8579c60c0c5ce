import { describe, expect, it, vi } from 'vitest';
import { createRig, numbered, START, watch } from './rig.ts';

/** A cache, and the phases that it enters with their times. */
async function steered(options = {}, url = 'memory://a') {
  const rig = createRig(url);
  const cache = await rig.open({ coordinate: true, viewLease: 100, ...options });
  const phases = [];
  cache.on('phase', ({ phase = 'done', nodes }) => phases.push(`${rig.clock.now() - START} ${phase} ${nodes}`));
  /** Calls `setNodes`, and lets time pass until reads use the new fleet. */
  async function switchTo(next) {
    const changed = watch(cache.setNodes(next));
    for (let turn = 0; changed.pending && turn < 100; turn++) await rig.clock.advance(10);
    expect(changed).toStrictEqual({ value: undefined });
  }
  return { ...rig, cache, phases, switchTo };
}

// A phase lasts at least one view lease, with a margin for clocks that drift: 102 ms.
it.each([
  ['by default', { viewLease: undefined }, '', undefined, [3060, 303_060, 306_120]],
  ["from the cache's options", { announceFor: 150, switchFor: 500 }, '', undefined, [150, 650, 752]],
  ["from the call's", { announceFor: 150, switchFor: 500 }, '', { announceFor: '200ms' }, [200, 700, 802]],
  ["from the URL's", {}, '?announceFor=150ms&switch_for=500ms', undefined, [150, 650, 752]],
  ['in which no phase is shorter than a view lease', {}, '', { announceFor: 0, switchFor: 0 }, [102, 204, 306]],
])(
  'follows the timetable %s, and resolves at the switch',
  async (_, options, query, pace, [switchAt, drainAt, endAt]) => {
    const { cache, clock, phases } = await steered(options);
    const changed = watch(cache.setNodes(`memory://a,b${query}`, pace));
    await clock.advance(switchAt - 1);
    expect([changed, cache.stats().phase]).toEqual([{ pending: true }, 'announce']);
    await clock.advance(1);
    expect(changed).toStrictEqual({ value: undefined });
    await clock.advance(endAt);
    expect(phases).toEqual(['0 announce a,b', `${switchAt} switch a,b`, `${drainAt} drain a,b`, `${endAt} done a,b`]);
  },
);

it('lets a second change cut the copying of the first short, but skip no phase', async () => {
  const { cache, clock, phases } = await steered({ announceFor: 100, switchFor: '1h' });
  const changes = watch(Promise.all([cache.setNodes('memory://a,b'), cache.setNodes('memory://a,b,c')]));
  await clock.advance('1s');
  expect(changes).toHaveProperty('value');
  expect(phases).toEqual([
    '0 announce a,b',
    '102 switch a,b',
    '204 drain a,b',
    '306 announce a,b,c',
    '408 switch a,b,c',
  ]);
});

it('does nothing for the same nodes in another order', async () => {
  const { cache, phases } = await steered({}, 'memory://a,b');
  await cache.setNodes('memory://b,a');
  expect(phases).toEqual([]);
});

it.each([
  'memory://a,b,c,d',
  'memory://a,b',
  'memory://x,y',
  'memory://a,b,c?replicas=2',
  'memory://a,b,c?placement=memjs',
])('loses no key that is read while three nodes switch to %s', async (url) => {
  const { cache, clock, switchTo } = await steered({ switchFor: 200 }, 'memory://a,b,c');
  const keys = numbered(60);
  await Promise.all(keys.map((key) => cache.set(key, key)));
  await clock.advance(1);
  await switchTo(url);
  expect((await cache.getMany(keys)).size).toBe(60);
  await clock.advance(400);
  expect(cache.stats().phase).toBeUndefined();
  expect((await cache.getMany(keys)).size).toBe(60);
});

it('keeps the settings that the new URL leaves out', async () => {
  const { cache, clock, switchTo, holders } = await steered(
    { announceFor: 0, switchFor: 0 },
    'memory://a,b?replicas=2',
  );
  await switchTo('memory://x,y,z');
  await clock.advance(300);
  await cache.set('k', 1);
  expect(await holders('k')).toHaveLength(2);
});

it('closes a node that has left once its requests have had time to end', async () => {
  const { cache, clock, requests, switchTo } = await steered({ switchFor: 0 }, 'memory://a,b');
  await switchTo('memory://a');
  await clock.advance(2250);
  expect([cache.stats().nodes, requests({ op: 'close' })]).toMatchObject([[{ name: 'a' }], []]);
  await clock.advance(1000);
  expect(requests({ op: 'close' })).toMatchObject([{ node: 'b' }]);
});

it.each([
  [undefined, undefined, 'INVALID_URL'],
  ['', undefined, 'INVALID_URL'],
  ['memory://a,b?ttl=1h', undefined, 'INVALID_OPTION'],
  ['memory://a,b?replicas=2', undefined, 'INVALID_OPTION'],
  ['memory://a,spare', undefined, 'INVALID_OPTION'],
  ['memory://a,b', { announceFor: Infinity }, 'INVALID_OPTION'],
  ['memory://a,b', { announce: 0 }, 'INVALID_OPTION'],
])('refuses %j with %j, and keeps the fleet', async (url, options, code) => {
  const { cache, phases, switchTo } = await steered({ gutter: 'memory://spare', announceFor: 0 });
  await cache.set('k', 1);
  await expect(cache.setNodes(url, options)).rejects.toMatchObject({ code });
  expect([phases, await cache.get('k')]).toEqual([[], 1]);
  await switchTo('memory://a,b');
  expect(phases).toContain('102 switch a,b');
});

it('rejects with CLOSED when the cache closes meanwhile, and leaves no timer', async () => {
  const { cache, clock } = await steered();
  const changes = [watch(cache.setNodes('memory://a,b')), watch(cache.setNodes('memory://c'))];
  await clock.advance(1);
  await cache.close();
  await clock.advance(0);
  expect(changes.map(({ error }) => error.code)).toEqual(['CLOSED', 'CLOSED']);
  expect(clock.pendingTimers).toBe(0);
});

it('lets a process in announce find what one in switch has set', async () => {
  const { open } = createRig('memory://a,b,c');
  const [ahead, behind] = await Promise.all(
    ['switch', 'announce'].map((phase) => open({ previous: 'memory://a,b', phase })),
  );
  await Promise.all(numbered(100).map((key) => ahead.set(key, 1)));
  expect((await behind.getMany(numbered(100))).size).toBe(100);
});

describe.each(['open', 'openRouter'])('a fixed fleet, from %s', (open) => {
  it.each(['memory://a', 'memory://a,b,c', 'memory://a,b?replicas=2', 'memory://a,b?placement=memjs'])(
    'refuses to become %s, since no other process would know',
    async (url) => {
      const rig = createRig('memory://a,b');
      const client = await rig[open]({ coordinate: false });
      const refusal = { code: 'INVALID_OPTION', message: expect.stringContaining('coordinate: true') };
      await expect(client.setNodes(url)).rejects.toMatchObject(refusal);
      expect(client.stats()).toMatchObject({ phase: undefined, nodes: [{ name: 'a' }, { name: 'b' }] });
    },
  );

  it('refuses discover', async () => {
    const opened = createRig()[open]({ coordinate: false, discover: () => 'memory://a' });
    await expect(opened).rejects.toThrow(/fixes the fleet/);
  });
});

it('takes an update to the new owner when the old one leaves the fleet under it', async () => {
  const options = { coordinate: false, announceFor: 10, switchFor: 10 };
  const { cache, clock, phases, holdReply, fail, entry, move } = await steered(options);
  await cache.set('other', 0, { tags: 't' });
  const slow = holdReply({ node: 'a', op: 'get', key: '~rw:t:t' });
  const change = vi.fn((count = 0) => count + 1);
  const updated = watch(cache.update('k', change, { tags: 't' }));
  watch(move(cache, 'memory://b'));
  await clock.advance(30);
  expect([phases.at(-1), updated]).toEqual(['30 done b', { pending: true }]);
  // The rig's stores go on answering after they are closed.
  fail({ node: 'a' }, 'CLOSED');
  await slow.release();
  await clock.advance(100);
  expect(updated).toEqual({ value: { value: 1, confirmed: true } });
  expect(change).toHaveBeenCalledTimes(1);
  expect([await cache.get('k'), await entry('k', 'b')]).toEqual([1, expect.anything()]);
});
