import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { newKey, openCache, openRouter } from './support/clients.ts';
import { heldLoader } from './support/database.ts';
import { shareProcesses, TSX } from './support/processes.ts';
import { KINDS, meta, proxiesTo, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(1);
const inProcesses = shareProcesses();

async function run(program, args, flags = []) {
  const path = fileURLToPath(new URL(`support/${program}`, import.meta.url));
  return (await promisify(execFile)(process.execPath, [...flags, ...TSX.execArgv, path, ...args], { cwd: TSX.cwd }))
    .stdout;
}

const untilCalled = (load, times) => expect.poll(() => load.mock.calls.length).toBe(times);

describe.each(KINDS)('$name', (kind) => {
  test.each(['reply to its lease', 'fill'])('a process releases its lease when a reset takes the %s', async (lost) => {
    const [proxy] = await proxiesTo(fleets.nodes(kind));
    const cache = await openCache(urlOf(kind, [proxy]), { leaseTtl: '1h', probeInterval: 20 });
    const [router, key, loader] = [await openRouter(fleets.url(kind)), newKey(), heldLoader()];
    const stop = cache.on('request', () => {
      if (lost !== 'fill') proxy.holdReplies();
      stop();
    });
    const read = cache.getOrLoad(key, loader.load);
    await expect.poll(() => router.get(key)).toBeDefined();
    if (lost === 'fill') {
      await loader.started();
      proxy.holdRequests();
      loader.finish('lost');
      await expect.poll(() => proxy.held.requests).toBeGreaterThan(0);
    }
    await proxy.cut();
    loader.finish('lost');
    expect(await read).toBe('lost');
    await proxy.heal();
    proxy.release();
    expect(await (await openCache(fleets.url(kind))).getOrLoad(key, () => 'the row')).toBe('the row');
  });

  test('processes that waited for a value too large to store then load side by side', async () => {
    const [first, ...others] = await inProcesses(4, fleets.url(kind), { maxValueBytes: 1024 });
    const [key, slow, second, large] = [newKey(), heldLoader(), heldLoader(), 'x'.repeat(2000)];
    const reads = [first.getOrLoad(key, slow.load)];
    await slow.started();
    reads.push(...others.map((cache) => cache.getOrLoad(key, second.load)));
    for (const cache of others) await expect.poll(() => cache.stats()).toMatchObject({ misses: 1 });
    await sleep(20);
    slow.finish(large);
    await untilCalled(second.load, 3);
    second.finish(large);
    expect(await Promise.all(reads)).toEqual(Array(4).fill(large));
  });

  test("a quiet process loads for itself once it meets a busy one's third lease", async () => {
    const [quiet] = await inProcesses(1, fleets.url(kind));
    const [router, key, load] = [await openRouter(fleets.url(kind)), newKey(), vi.fn(() => 'the row')];
    const [busy, loader] = [await openCache(fleets.url(kind)), heldLoader()];
    void busy.getOrLoad(key, loader.load).catch(() => {});
    await loader.started();
    const read = quiet.getOrLoad(key, load);
    // Each write is followed by a new lease before the quiet process can look, which a new nonce in place stands for.
    for (let leases = 1; leases < 3; leases++) {
      const requests = async () => (await quiet.stats()).nodes[0].requests;
      const before = await requests();
      await expect.poll(requests).toBeGreaterThan(before + 2);
      expect(load).not.toHaveBeenCalled();
      const placeholder = await router.get(key);
      placeholder[8] ^= leases;
      await router.set(key, placeholder, { ttl: '1m' });
    }
    expect(await read).toBe('the row');
  });

  test('a slow updater needs few tries beside one that never pauses', async () => {
    const [near] = await inProcesses(1, fleets.url(kind));
    const [far, key] = [await openCache(fleets.url(kind)), newKey()];
    let [nearCount, isOver] = [0, false];
    const running = (async () => {
      for (; !isOver; nearCount++) await near.update(key, (count = 0) => count + 1);
    })();
    await expect.poll(() => nearCount).toBeGreaterThan(0);
    const change = vi.fn((count) => sleep(20, count + 1));
    for (let round = 0; round < 10; round++) await far.update(key, change);
    isOver = true;
    await running;
    expect(await far.get(key)).toBe(nearCount + 10);
    expect(change.mock.calls.length).toBeLessThanOrEqual(50);
  });
});

test("a process that exits as soon as its write resolves has told the others' tiers", async () => {
  const [url, bus, key] = [fleets.url(meta), fleets.url(redis), newKey()];
  const cache = await openCache(url, { bus, local: { ttl: '1h' } });
  await cache.getOrLoad(key, () => 'old');
  await run('write-and-exit.ts', [url, bus, key]);
  await expect.poll(() => cache.get(key)).toBeUndefined();
});

describe('under a heap of 512 MB', { timeout: 180_000 }, () => {
  const work = async (kind, name) =>
    JSON.parse(await run('tight-heap.ts', [fleets.url(kind), name], ['--max-old-space-size=512']));

  test.each([meta, redis])('50,000 cold keys are loaded and stored on $name', async (kind) => {
    expect(await work(kind, 'cold')).toEqual({ loaded: 50_000, stored: 50_000, loads: 1, errors: [] });
  });

  test('5,000 keys with 256 tags are loaded and stored', async () => {
    expect(await work(redis, 'tagged')).toEqual({ loaded: 5000, stored: 5000, loads: 1, errors: [] });
  });

  test('300 warm pages of 1,000 rows are read at once without a load', async () => {
    expect(await work(redis, 'pages')).toEqual({ sizes: [1000], loads: 0, errors: [] });
  });

  test('a batch of 50,000 keys whose loader reads 1,000 rows is stored with as many as fit', async () => {
    expect(await work(redis, 'batch')).toEqual({ loaded: 50_000, stored: 100, errors: ['NOT_TRACKED'] });
  });

  test('endless keys are refused, and an entry that would fill the heap is a reported miss', async () => {
    const expected = { refusal: 'INVALID_KEY', values: ['loaded', 'loaded'], errors: ['UNREADABLE_ENTRY'] };
    expect(await work(meta, 'hostile')).toEqual(expected);
  });
});
