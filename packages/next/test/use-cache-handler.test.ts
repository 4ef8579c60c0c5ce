import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createUseCacheHandler } from 'ringway/next';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, entryOf, heldRender, isDue, newFleet, now, textOf, YEAR } from './support.ts';

function twoProcesses(options?) {
  const fleet = newFleet(options);
  return { fleet, a: fleet.functions(), b: fleet.functions() };
}

test('an entry reaches another process whole, with a new stream for each read', async () => {
  const { a, b } = twoProcesses();
  const key = `\ud800${'long '.repeat(5000)}`;
  await a.get(key, []);
  const text = randomBytes(1_500_000).toString('base64');
  const entry = entryOf(text, ['one', 'two'], { revalidate: 60, expire: 0xffff_fffe, timestamp: Math.floor(now()) });
  await a.set(key, Promise.resolve(entry));
  for (const hit of [await b.get(key, []), await b.get(key, [])]) {
    expect(hit).toMatchObject({ tags: ['one', 'two'], stale: 300, revalidate: 60, timestamp: entry.timestamp });
    expect((await textOf(hit)) === text).toBe(true);
  }
  expect(await b.get(key.replace('\ud800', '\ud801'), [])).toBeUndefined();
});

test('20 calls make one render, when the key is cold and when its tag was revalidated', async () => {
  const { a, b } = twoProcesses();
  for (const text of ['first', 'second']) {
    const held = heldRender();
    const calls = Array.from({ length: 20 }, (_, index) => call(index % 2 ? a : b, 'key', held.render));
    await expect.poll(() => held.calls).toBe(1);
    held.finish(text);
    expect([new Set(await Promise.all(calls)), held.calls]).toEqual([new Set([text]), 1]);
    await a.updateTags(['row']);
  }
});

test('300 paths share one result, and revalidating one of them leaves it to the others', async () => {
  const { a, b } = twoProcesses();
  const render = vi.fn(() => 'old');
  for (let path = 0; path < 300; path++) await call(path % 2 ? a : b, 'key', render, [`_N_T_/${path}`]);
  expect(render).toHaveBeenCalledOnce();
  await a.updateTags(['_N_T_/7']);
  expect(await call(b, 'key', () => 'new', ['_N_T_/8'])).toBe('old');
  expect(await call(b, 'key', () => 'new', ['_N_T_/7'])).toBe('new');
});

test.for([0, 3_600_000])('a revalidation during a render wins, with a timestamp that is %i ms ahead', async (ahead) => {
  const { a, b } = twoProcesses();
  await a.get('key', []);
  const entry = entryOf('old', ['row'], { timestamp: now() + ahead });
  await b.updateTags(['row']);
  await call(a, 'other', () => 'shows the process the revalidation');
  await a.set('key', Promise.resolve(entry));
  expect(await b.get('key', [])).toBeUndefined();
});

test('of two renders in one process, the older does not take the positions of the newer', async () => {
  const { a, b } = twoProcesses({ leaseTtl: 100 });
  const held = heldRender();
  const older = call(a, 'key', held.render);
  await expect.poll(() => held.calls).toBe(1);
  await b.updateTags(['row']);
  expect(await a.get('key', [])).toBeUndefined();
  held.finish('old');
  await older;
  expect(await b.get('key', [])).toBeUndefined();
});

test('a read waits for a write and for a revalidation that its process has begun', async () => {
  const { a } = twoProcesses();
  await a.get('key', []);
  const entry = entryOf('value');
  const pending = sleep(20).then(() => entry);
  void a.set('key', pending);
  expect(await textOf(await a.get('key', []))).toBe('value');
  void a.updateTags(['row']);
  expect(await a.get('key', [])).toBeUndefined();
});

test.for([
  ['rejects', () => Promise.reject(new Error('failed'))],
  [
    'breaks its stream',
    async () => entryOf('', [], { value: new ReadableStream({ pull: (c) => c.error(new Error()) }) }),
  ],
  ['must not be cached', async () => entryOf('dynamic', [], { expire: 0 })],
])('a render that %s stores nothing, and hands over at once', { timeout: 15_000 }, async ([, result]) => {
  const { a, b } = twoProcesses();
  await a.get('key', []);
  const waiting = call(b, 'key', () => 'second');
  await a.set('key', result());
  expect(await waiting).toBe('second');
});

test('a read that no write follows holds others up for leaseTtl', { timeout: 15_000 }, async () => {
  const { a, b } = twoProcesses({ leaseTtl: 200 });
  await a.get('key', []);
  expect(await call(b, 'key', () => 'second')).toBe('second');
  expect(await textOf(await a.get('key', []))).toBe('second');
});

test.for(['tag', 'age'])('an entry that is stale by its %s is served while one caller refreshes it', async (cause) => {
  const { a, b } = twoProcesses();
  await a.get('key', []);
  await a.set('key', Promise.resolve(entryOf('old', ['row'], { revalidate: 60 })));
  if (cause === 'tag') await b.updateTags(['row'], { expire: YEAR });
  const frozen = performance.now() + (cause === 'age' ? 61_000 : 0);
  let ticks = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => frozen + ++ticks / 1000);
  onTestFinished(() => clock.mockRestore());
  const hits = [await a.get('key', []), await a.get('key', []), await b.get('key', [])];
  expect(hits.map(isDue)).toEqual([true, false, false]);
  expect(await Promise.all(hits.map(textOf))).toEqual(['old', 'old', 'old']);
  await a.set('key', Promise.resolve(entryOf('new')));
  const hit = await b.get('key', []);
  expect([await textOf(hit), isDue(hit)]).toEqual(['new', false]);
});

test('a stale entry expires when the revalidation says, also if a later one allows longer', async () => {
  const { a, b } = twoProcesses();
  await call(a, 'key', () => 'old');
  await b.updateTags(['row'], { expire: 0.05 });
  await b.updateTags(['row'], { expire: YEAR });
  await sleep(60);
  expect(await a.get('key', [])).toBeUndefined();
});

test('a function is no newer than one that it joined', async () => {
  const { a, b } = twoProcesses();
  await a.get('inner', []);
  const inner = entryOf('old');
  await b.updateTags(['row']);
  await a.get('outer', []);
  const timestamp = now();
  await a.set('inner', Promise.resolve(inner));
  await a.set('outer', Promise.resolve(entryOf('made from old', inner.tags, { timestamp })));
  expect(await b.get('outer', [])).toBeUndefined();
});

test.for([true, false])('a function is no newer than a result that its request held (revalidated: %s)', async (is) => {
  const { a, b } = twoProcesses();
  await call(a, 'inner', () => 'old');
  const request = ['_N_T_/path'];
  const inner = await a.get('inner', request);
  await b.updateTags([is ? 'row' : 'another']);
  await a.get('outer', request);
  await a.set('outer', Promise.resolve(entryOf('made from old', inner.tags)));
  expect((await b.get('outer', []))?.tags).toEqual(is ? undefined : ['row']);
});

test('with root params, whoever waited finds the result under its longer key', async () => {
  const { a, b } = twoProcesses();
  await a.get('key', []);
  const entry = entryOf('result');
  const waiting = b.get('key', []).then(() => b.get('key[["lang","en"]]', []));
  void a.set(
    'key[["lang","en"]]',
    sleep(150).then(() => entry),
  );
  await a.set('key', Promise.resolve(entryOf('pointer', ['_N_RP_lang'])));
  expect(await textOf(await waiting)).toBe('result');
});

test('while the fleet is down every call renders, and a revalidation from then holds afterwards', async () => {
  const { fleet, a, b } = twoProcesses({ probeInterval: 20, timeout: 250 });
  await call(a, 'key', () => 'old');
  fleet.node.isDown = true;
  await a.updateTags(['row']);
  expect(await call(a, 'key', () => 'uncached')).toBe('uncached');
  fleet.node.isDown = false;
  let renders = 0;
  const probe = () => call(a, 'other', () => `${++renders}`);
  await expect.poll(async () => new Set([await probe(), await probe()]).size).toBe(1);
  expect(await call(b, 'key', () => 'new')).toBe('new');
});

test("the cache's own defaults do not reach the handler", async () => {
  const { a, b } = twoProcesses({ local: { ttl: '1m' }, codec: 'json', ttl: 1, audit: 1, refreshAhead: 0.1 });
  await call(a, 'key', () => 'old');
  await sleep(10);
  expect(await call(b, 'key', () => 'again')).toBe('old');
  await a.updateTags(['row']);
  expect(await call(b, 'key', () => 'new')).toBe('new');
});

test.for([
  ['NEXT_PHASE', 'phase-production-build'],
  ['__NEXT_DEV_SERVER', '1'],
])('with %s set to %s, it caches in memory and opens nothing', async ([name, value]) => {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const open = vi.fn();
  const handler = createUseCacheHandler(open);
  expect([await call(handler, 'key', () => 'first'), await call(handler, 'key', () => '')]).toEqual(['first', 'first']);
  expect(open).not.toHaveBeenCalled();
});

test('a cache that cannot be opened is an error, and is tried again', async () => {
  const handler = createUseCacheHandler(vi.fn(newFleet().open).mockRejectedValueOnce(new Error('bad URL')));
  await expect(handler.get('key', [])).rejects.toThrow('bad URL');
  expect(await call(handler, 'key', () => 'value')).toBe('value');
});

test('wrong arguments are refused with what to write', () => {
  expect(() => createUseCacheHandler('redis://:secret@host')).toThrow(
    /^Write .*\(\) => createCache\(url\).*got a URL$/,
  );
  expect(() => createUseCacheHandler(() => {}, { max_ttl: '1d' })).toThrow('did you mean maxTtl');
});
