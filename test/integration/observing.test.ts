import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newKey, newKeys, openCache, openRouter, record, untilNodeIs, WATCHFUL } from './support/clients.ts';
import { Database } from './support/database.ts';
import { GROUP_KINDS, shareGroups } from './support/groups.ts';
import { shareProcesses, TSX } from './support/processes.ts';
import { freeze, KINDS, proxiesTo, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(2);
const groupOf = shareGroups();
const urlFor = (kind) => groupOf(kind)?.url ?? fleets.url(kind);
const inProcesses = shareProcesses();

describe.each([...KINDS, ...GROUP_KINDS])('$name', (kind) => {
  test('inspect shows what another process stored and invalidated', async () => {
    const [key, tag] = [newKey(), newKey()];
    const [cache, [other]] = [await openCache(urlFor(kind)), await inProcesses(1, urlFor(kind))];
    await other.set(key, { price: 7 }, { tags: [tag] });
    expect((await cache.inspect(key)).holders).toMatchObject([{ state: 'fresh', value: { price: 7 } }]);
    await other.invalidateTags(tag);
    expect((await cache.inspect(key)).holders).toMatchObject([
      { state: 'invalidated', tags: [{ tag, current: false }] },
    ]);
  });

  test('ping reaches every node', async () => {
    for (const client of [await openCache(urlFor(kind)), await openRouter(urlFor(kind))]) {
      const { ok, nodes } = await client.ping();
      expect(ok).toBe(true);
      expect(nodes.map(({ name }) => name)).toEqual(client.stats().nodes.map(({ name }) => name));
    }
  });
});

describe.each(KINDS)('$name', (kind) => {
  test("the audit is silent under other processes' correct writes, and reports the one that was forgotten", async () => {
    const keys = newKeys(5);
    const database = new Database(keys);
    const cache = await openCache(fleets.url(kind), { audit: 1, auditGrace: '2s' });
    const mismatches = record(cache, 'mismatch');
    const writers = await inProcesses(2, fleets.url(kind));
    const read = () => Promise.all(keys.map((key) => cache.getOrLoad(key, database.load)));
    await read();
    // Each commit is seen by hits, and so by their audits, before its invalidation comes.
    const writing = writers.map(async (writer, index) => {
      for (let round = 0; round < 20; round++) {
        const key = keys[(round + index) % keys.length];
        await writer.write(key, async () => {
          database.change([key], `${index} ${round}`);
          await read();
          await sleep(5);
        });
      }
    });
    await Promise.all(writing);
    expect(cache.stats().audits).toBeGreaterThan(4);

    const forgotten = newKey();
    await cache.getOrLoad(forgotten, () => 'old');
    await cache.getOrLoad(forgotten, () => 'new');
    await expect.poll(() => mismatches).not.toEqual([]);
    expect(mismatches).toMatchObject([{ key: forgotten, cached: 'old', loaded: 'new' }]);
  });

  test('ping names the frozen node, and passes again when it is back', async () => {
    const cache = await openCache(fleets.url(kind), WATCHFUL);
    const [frozen, healthy] = fleets.nodes(kind);
    await cache.ping();
    const thaw = await freeze(frozen);
    const { ok, nodes } = await cache.ping();
    expect(ok).toBe(false);
    expect(nodes.find(({ name }) => name === frozen.address)).toMatchObject({ ok: false, error: { code: 'TIMEOUT' } });
    expect(nodes.find(({ name }) => name === healthy.address)).toMatchObject({ ok: true, error: undefined });
    await thaw();
    await untilNodeIs('up', cache, frozen);
    expect((await cache.ping()).ok).toBe(true);
  });

  test('a short job stays until the node that was cut off has taken its delete', async () => {
    const [node] = fleets.nodes(kind);
    const [key, cache, [proxy]] = [newKey(), await openCache(urlOf(kind, [node])), await proxiesTo([node])];
    await cache.set(key, 'old');
    await proxy.cut();
    const job = fork(fileURLToPath(new URL('support/short-job.ts', import.meta.url)), [urlOf(kind, [proxy]), key], TSX);
    onTestFinished(() => void job.kill());
    const [said, exited] = [[], once(job, 'exit')];
    job.on('message', (message) => said.push(message));
    await once(job, 'message');
    expect(said).toEqual([{ confirmed: false }]);
    // Longer than close() would have waited.
    await sleep(1500);
    await proxy.heal();
    expect(await exited).toEqual([0, null]);
    expect(said).toEqual([{ confirmed: false }, { confirmed: true }, { unconfirmed: 0 }]);
    expect(await cache.get(key)).toBeUndefined();
  });
});
