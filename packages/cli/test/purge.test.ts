import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { keysOn, newKey, newKeys, openCache } from '../../../test/integration/support/clients.ts';
import { shareGroups } from '../../../test/integration/support/groups.ts';
import { shareProcesses, TSX } from '../../../test/integration/support/processes.ts';
import { KINDS, kill, meta, redis, shareFleets, startNode, urlOf } from '../../../test/integration/support/servers.ts';
import { json, ringway } from './rig.ts';

const servers = shareFleets(3);
const processes = shareProcesses();
const busUrl = () => `redis://${servers.nodes(redis)[0].address}`;
const urlWith = (kind, parameters = {}) => urlOf(kind, servers.nodes(kind), { timeout: '10s', ...parameters });
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

describe.each(KINDS)('on $name', (kind) => {
  /** Another process, whose local tier holds `a` and `b` for longer than the test lasts. */
  async function application() {
    const url = urlWith(kind, { prefix: newKey(), replicas: 2, bus: busUrl() });
    const [app] = await processes(1, url, { local: { ttl: '1h' }, clearable: true });
    await app.set('a', 1, { tags: ['red'] });
    await app.set('b', 2, { tags: ['blue'] });
    for (let read = 0; read < 2; read++) await app.getMany(['a', 'b']);
    expect((await app.stats()).local).toMatchObject({ entries: 2, active: true });
    return { app, url };
  }

  test.each([
    [['delete', 'a'], ['b']],
    [['invalidate', '--tag', 'red'], ['b']],
    [['invalidate', '--tag', 'red', '--tag', 'blue'], []],
    [['clear'], []],
  ])('%j reaches the local tier of another process', async ([command, ...rest], left) => {
    const { app, url } = await application();
    const result = await json([command, url, ...rest]);
    expect(result).toMatchObject({ code: 0, ok: true, confirmed: true, announced: true, owed: [], warnings: [] });
    expect(result.found).toBe(result.count);
    await expect.poll(async () => [...(await app.getMany(['a', 'b'])).keys()]).toEqual(left);
  });

  test('delete and clear keep to their nested namespace and prefix', async () => {
    const [url, other] = [urlWith(kind, { prefix: newKey() }), urlWith(kind, { prefix: newKey() })];
    const [cache, neighbour] = [await openCache(url), await openCache(other)];
    const inner = (root) => root.namespace('shop').namespace('rows', { clearable: true });
    const scopes = [cache, cache.namespace('shop'), cache.namespace('rows'), inner(neighbour), inner(cache)];
    for (const scope of scopes) for (const key of ['a', 'b']) await scope.set(key, 1);
    const sizes = () => Promise.all(scopes.map(async (scope) => (await scope.getMany(['a', 'b'])).size));
    const { stdout } = await ringway(['delete', url, 'a', '-n', 'shop', '-n', 'rows']);
    expect(stdout).toContain('Confirmed: invalidated 1 key in namespace shop/rows.\nNo bus was given');
    expect(await sizes()).toEqual([2, 2, 2, 2, 1]);
    expect(await json(['clear', '-n', 'shop', '-n', 'rows'], { env: { CACHE_URL: url } })).toMatchObject({ code: 0 });
    expect(await sizes()).toEqual([2, 2, 2, 2, 0]);
  });

  test('a node that is down fails the command, and the other nodes still get their keys', async () => {
    const url = servers.url(kind);
    const [dead, live] = servers.nodes(kind);
    const [[lost], [reached]] = [await keysOn(url, dead, 1), await keysOn(url, live, 1)];
    const cache = await openCache(url);
    await cache.set(reached, 1);
    await kill(dead);
    const args = ['delete', url, lost, reached, '--wait', '200ms'];
    expect(await json(args)).toMatchObject({
      code: 1,
      confirmed: false,
      owed: [{ node: dead.address, invalidations: 1 }],
      errors: [{ code: 'UNREACHABLE' }],
    });
    expect(await cache.get(reached)).toBeUndefined();
    expect((await ringway(args)).stdout).toMatch(/^Not confirmed: 2 keys.*has not acknowledged 1\./s);
  });
});

describe('on a cluster and under sentinels', () => {
  const kinds = [{ backend: 'redis+cluster' }, { backend: 'redis+sentinel' }];
  const groupOf = shareGroups(kinds);

  test.each(kinds)('$backend is both the fleet and the bus', async (kind) => {
    const { url } = groupOf(kind);
    const [app] = await processes(1, url, { local: { ttl: '1h' }, bus: url });
    await app.getOrLoad('a', () => 1);
    await app.get('a');
    const result = await json(['delete', url, 'a', '--bus', url, '--timeout', '10s']);
    expect(result).toMatchObject({ code: 0, found: 1, announced: true, warnings: [] });
    await expect.poll(() => app.get('a')).toBeUndefined();
  });
});

describe('standard input', () => {
  const messy = '\uFEFFa\r\n\r\n  商品 b\t\r\n \nc';

  test.each([
    ['UTF-8', Buffer.from(messy), ['-']],
    ['UTF-16', Buffer.from(messy, 'utf16le'), []],
    ['gzip', gzipSync(messy), []],
  ])('gives keys in %s, cut anywhere', async (_name, bytes, args) => {
    const url = urlWith(meta, { prefix: newKey() });
    const cache = await openCache(url);
    const keys = ['a', '商品 b', 'c', 'kept'];
    for (const key of keys) await cache.set(key, 1);
    const input = Array.from(bytes, (byte) => Buffer.of(byte));
    expect(await json(['delete', url, ...args], { input })).toMatchObject({ code: 0, count: 3, warnings: [] });
    expect([...(await cache.getMany(keys)).keys()]).toEqual(['kept']);
  });

  test('has its last key looked for, though no line end follows it', async () => {
    const url = urlWith(meta, { prefix: newKey() });
    await (await openCache(url)).set('last', 1);
    const result = await json(['delete', url, '-'], { input: ['first\nlast'] });
    expect(result).toMatchObject({ code: 0, checked: 2, found: 1, warnings: [] });
  });

  test("may be redis-cli's scan, whose keys are deleted in their namespaces, or else named", async () => {
    const url = urlOf(redis, [await startNode('redis')], { timeout: '10s' });
    const [cache, other] = [await openCache(url), await openCache(url, { prefix: 'shop' })];
    const scopes = [cache, cache.namespace('a/b:é'), cache.namespace('x').namespace('y'), other, other.namespace('x')];
    const keys = ['k:1', '~rw:n:odd:1'];
    for (const scope of scopes) for (const key of keys) await scope.set(key, 1, { tags: ['t'] });
    const sizes = () => Promise.all(scopes.map(async (scope) => (await scope.getMany(keys)).size));
    const scan = () => ({ input: [execFileSync('redis-cli', ['-u', url.split('?')[0], '--scan'])] });

    expect((await json(['inspect', url, '~rw:n:x/y:k:1'])).holders).toMatchObject([{ state: 'fresh' }]);
    expect(await json(['delete', url, '-', '-n', 'x'], scan())).toMatchObject({ code: 1 });
    expect(await sizes()).toEqual([2, 2, 0, 2, 2]);
    expect(await json(['delete', url, '-'], scan())).toMatchObject({
      code: 1,
      warnings: [
        { code: 'OUT_OF_REACH', message: expect.stringMatching(/^4 stored keys, such as ~rw:n:@shop.*--prefix/) },
      ],
    });
    expect(await sizes()).toEqual([0, 0, 0, 2, 2]);
    expect(await json(['delete', url, '-', '--prefix', 'shop'], scan())).toMatchObject({ code: 0, found: 4 });
    expect(await sizes()).toEqual([0, 0, 0, 0, 0]);
  });

  test('gives tags', async () => {
    const url = urlWith(meta, { prefix: newKey() });
    const cache = await openCache(url);
    for (const tag of ['x', 'y', 'z']) await cache.namespace(tag).set('k', 1, { tags: [tag] });
    expect(await json(['invalidate', url, '--tag', '-'], { input: ['x\ny\n'] })).toMatchObject({ code: 0, count: 2 });
    const values = await Promise.all(['x', 'y', 'z'].map((tag) => cache.namespace(tag).get('k')));
    expect(values).toEqual([undefined, undefined, 1]);
  });

  test('is acted on before it ends, by a real process', async () => {
    const url = urlWith(redis, { prefix: newKey() });
    const cache = await openCache(url);
    const keys = newKeys(2500);
    await Promise.all(keys.map((key) => cache.set(key, 1)));
    const child = spawn(process.execPath, [...TSX.execArgv, 'packages/cli/src/main.ts', 'delete', url], TSX);
    child.stdin.write(`${keys[0]}\n`);
    await expect.poll(() => cache.get(keys[0]), { timeout: 25_000 }).toBeUndefined();
    child.stdin.end(keys.slice(1).join('\n'));
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    expect([code, output]).toEqual([0, expect.stringContaining('invalidated 2,500 keys')]);
    expect((await cache.getMany(keys)).size).toBe(0);
  });

  test('that goes bad says how far the command got', async () => {
    async function* input() {
      yield 'first\nsecond\n';
      await new Promise((resolve) => setImmediate(resolve));
      yield `${'x'.repeat(9000)}\n`;
    }
    const { code, error } = await json(['delete', urlWith(meta)], { input: input() });
    expect([code, error.message]).toEqual([
      2,
      expect.stringMatching(/line 3 is longer.*The first 2 keys.*, confirmed/),
    ]);
  });

  test('that is empty is a mistake, unless - asked for it', async () => {
    expect(await json(['delete', urlWith(meta)], { input: [] })).toMatchObject({ code: 2, error: { code: 'USAGE' } });
    const result = await json(['delete', urlWith(meta), '-'], { input: ['\n'] });
    expect([result.code, codesOf(result)]).toEqual([0, ['NO_INPUT']]);
  });
});

describe('what would silently do nothing', () => {
  test('clear empties a namespace that is not clearable', async () => {
    const url = urlWith(meta, { prefix: newKey() });
    const rows = (await openCache(url, { coordinate: true, viewLease: 1000 })).namespace('rows');
    await rows.set('a', 1);
    expect(await json(['clear', url, '-n', 'rows'])).toMatchObject({ code: 0, confirmed: true, warnings: [] });
    expect(await rows.get('a')).toBeUndefined();
  });

  test('without a record, clear fails on a namespace that may not be clearable, and names one above it', async () => {
    const url = urlWith(meta, { prefix: newKey() });
    const rows = (await openCache(url, { coordinate: false })).namespace('shop', { clearable: true }).namespace('rows');
    await rows.set('a', 1);
    const { code, stdout, stderr } = await ringway(['clear', url, '-n', 'shop', '-n', 'rows']);
    expect(code).toBe(1);
    expect(stdout).toContain('nothing was found to invalidate');
    expect(stderr).toMatch(/^warning: Nothing was cleared.*clearable: true.*Clearing namespace shop would reach it/);
    expect(await rows.get('a')).toBe(1);
  });

  test('a sample that finds nothing says no more than that', async () => {
    const { stdout } = await ringway(['delete', urlWith(meta), ...newKeys(150)]);
    expect(stdout).toContain('invalidated 150 keys in the root.\nOf 100 that were looked for, 0 had an entry.');
  });

  test('a forgotten namespace or prefix finds nothing, and --prefix mends that', async () => {
    const prefix = newKey();
    const key = newKey();
    const rows = (await openCache(urlWith(meta), { prefix })).namespace('rows');
    await rows.set(key, 1, { tags: [key] });
    for (const args of [
      ['delete', key, '--prefix', prefix],
      ['delete', key, '-n', 'rows'],
      ['invalidate', '--tag', key],
    ]) {
      expect(codesOf(await json(args, { env: { CACHE_URL: urlWith(meta) } }))).toEqual(['NOTHING_FOUND']);
    }
    expect(await rows.get(key)).toBe(1);
    expect(await json(['delete', urlWith(meta), key, '-n', 'rows', '--prefix', prefix])).toMatchObject({ found: 1 });
    expect(await rows.get(key)).toBeUndefined();
  });

  test('a forgotten bus is noticed on a Redis fleet, and so is one that nobody listens to', async () => {
    const url = urlWith(redis, { prefix: newKey() });
    await openCache(url, { bus: busUrl(), local: true });
    const warningsWith = async (...args) => codesOf(await json(['delete', url, 'k', ...args]));
    expect(await warningsWith()).toContain('BUS_FORGOTTEN');
    expect(await warningsWith('--bus', `${busUrl()}/3`)).toContain('NO_LISTENERS');
    expect(await warningsWith('--bus', busUrl())).toEqual(['NOTHING_FOUND']);
    expect(codesOf(await json(['delete', urlWith(redis, { prefix: newKey() }), 'k']))).toEqual(['NOTHING_FOUND']);
  });

  test('a bus that is down fails the command, and its password stays hidden', async () => {
    const bus = await startNode('redis');
    await bus.kill();
    const args = ['delete', urlWith(meta), 'k', '--bus', `redis://:hunter2@${bus.address}`];
    const result = await json(args);
    expect(result).toMatchObject({ code: 1, confirmed: true, announced: false, errors: [{ code: 'BUS_FAILED' }] });
    const { stdout, stderr } = await ringway(args);
    expect(stdout).toContain('The bus failed');
    expect(JSON.stringify(result) + stdout + stderr).not.toContain('hunter2');
  });

  test('an old URL follows the record, which needs its secret', async () => {
    const parameters = { prefix: newKey(), timeout: '10s' };
    const all = urlWith(meta, parameters);
    const cache = await openCache(all, { fleetSecret: 'a secret of some length' });
    const [key] = await keysOn(servers.url(meta), servers.nodes(meta)[2], 1);
    const keys = [key, ...newKeys(30)];
    for (const each of keys) await cache.set(each, 1);
    const old = urlOf(meta, servers.nodes(meta).slice(0, 1), parameters);
    const env = { RINGWAY_FLEET_SECRET: 'a secret of some length' };
    expect((await json(['delete', all, key])).error.message).toContain('set RINGWAY_FLEET_SECRET');
    expect(await json(['delete', old, ...keys], { env })).toMatchObject({ code: 0, found: 31 });
    expect((await cache.getMany(keys)).size).toBe(0);
  });

  test('where there is no record, none is made', async () => {
    const url = urlWith(meta, { coordinate: 'mistyped' });
    expect(await json(['delete', url, 'k'])).toMatchObject({ code: 1, error: { code: 'MISCONFIGURED' } });
    const bare = urlWith(meta, { prefix: newKey() });
    expect(await json(['delete', bare, 'k'])).toMatchObject({ code: 0, confirmed: true });
    for (const each of [url, bare]) expect((await json(['stats', each])).record.found).toBe(false);
  });

  test.each([
    [['delete', 'memory://', 'k'], /inside each process/],
    [['delete'], /one or more keys/],
    [['delete', ''], /must not be empty/],
    [['delete', 'k', '--wait', '5'], /must have a unit/],
    [['delete', 'k', '--prefix', 'other'], /differs from the URL's prefix/],
    [['clear', 'products'], /with --namespace/],
    [['invalidate', 'red'], /its own --tag/],
    [['invalidate', '--tag', 'red', 'blue'], /its own --tag/],
    [['invalidate'], /its own --tag/],
  ])('%j is refused', async (args, message) => {
    const env = { CACHE_URL: urlWith(meta, { prefix: 'app' }) };
    expect(await json(args, { env })).toMatchObject({ code: 2, error: { message: expect.stringMatching(message) } });
  });
});

test('a node that comes back within --wait gets every key, also more than its queue holds', async () => {
  const node = await startNode('redis');
  await node.kill();
  const url = urlOf(redis, [node], { maxDeferred: 1500, probeInterval: '50ms' });
  let restarting: Promise<unknown> | undefined;
  const onWrite = (written) => {
    if (written.includes('Sent')) restarting ??= node.restart();
  };
  const input = [newKeys(4000).join('\n')];
  const { code, stdout } = await ringway(['delete', url, '--wait', '20s'], { input, tty: true, onWrite });
  await restarting;
  expect([code, stdout]).toEqual([0, expect.stringContaining('invalidated 4,000 keys')]);
});

test("--timeout overrides the URL's, which is set for hosts near the nodes", async () => {
  const node = await startNode('memcached');
  await node.freeze();
  const url = `memcached://${node.address}?replicas=1&TIMEOUT=1h&coordinate=false`;
  const { code, errors } = await json(['delete', url, 'k', '--timeout', '100ms', '--wait', '100ms']);
  await node.thaw();
  expect([code, errors]).toEqual([1, [{ code: 'TIMEOUT', message: expect.stringContaining('100 ms') }]]);
});
