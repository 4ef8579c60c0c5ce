import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  borrowedPort,
  converse,
  meta,
  redis,
  relayTo,
  startMock,
  startNode,
  temporaryDirectory,
} from '../../../test/stores/rig.ts';
import { json, ringway } from './rig.ts';

const CACHE_SETTINGS = ['--maxmemory', '32mb', '--maxmemory-policy', 'allkeys-lru'];
/** So that a busy machine does not make a node slow. */
const PATIENT = '?timeout=20s';

const codesOf = ({ problems }) => problems.map(({ level, code }) => `${level} ${code}`);

async function examine(url, ...flags) {
  const { code, nodes } = await json(['doctor', url, ...flags]);
  for (const { remedy } of nodes[0].problems) expect(remedy).not.toMatch(/^$|server's log/);
  return { code, ...nodes[0], codes: codesOf(nodes[0]) };
}

test.each(['binary', 'meta'])('a sound memcached passes over the %s protocol, and is left empty', async (protocol) => {
  const node = await startNode(meta);
  expect(await examine(`${node.url}${PATIENT}&protocol=${protocol}`)).toMatchObject({
    code: 0,
    status: 'ok',
    reachable: true,
    login: 'none',
    version: expect.stringMatching(/^1\.\d+\./),
    latencyMs: expect.any(Number),
    cas: true,
    itemLimitBytes: 1024 * 1024,
  });
  expect(await converse(node, 'stats')).toContain('STAT curr_items 0');
});

test('a sound Redis passes', async () => {
  const { code, stdout } = await ringway(['doctor', (await startNode(redis, CACHE_SETTINGS)).url + PATIENT]);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    / ok +none +\d+\.\d+\.\d+ +[\d.]+ ms +yes +512 MiB\n.* allkeys-lru +no +no +no\n\n1 of 1 node can/s,
  );
});

test.each(
  [
    [meta, ['-I', '512k', '-o', 'slab_chunk_max=16384'], 0, ['warning SMALL_ITEM_LIMIT']],
    [meta, ['-M'], 0, ['warning NO_EVICTION']],
    [meta, ['-C'], 1, ['failure NO_CAS']],
    [redis, [], 0, ['warning NO_MEMORY_LIMIT', 'warning NO_EVICTION']],
    [redis, ['--maxmemory', '32mb', '--maxmemory-policy', 'volatile-lru'], 0, ['warning PARTIAL_EVICTION']],
    [redis, [...CACHE_SETTINGS, '--save', '3600', '1'], 0, ['warning SNAPSHOTS']],
    [redis, [...CACHE_SETTINGS, '--save', '3600', '1', '--appendonly', 'yes'], 0, []],
    [redis, [...CACHE_SETTINGS, '--rename-command', 'CONFIG', ''], 0, ['warning SETTINGS_HIDDEN']],
    [redis, [...CACHE_SETTINGS, '--rename-command', 'INFO', ''], 0, ['warning NO_IDENTITY', 'warning SETTINGS_HIDDEN']],
    [redis, ['--maxmemory', '1'], 1, ['failure REFUSED', 'warning NO_EVICTION']],
  ].map(([kind, args, code, codes]) => ({ kind, args, code, codes })),
)('$kind.backend with $args gives $codes', async ({ kind, args, code, codes }) => {
  expect(await examine((await startNode(kind, args)).url + PATIENT)).toMatchObject({ code, codes });
});

test('the item limit is judged against the URL’s maxValueBytes', async () => {
  const { url } = await startNode(meta);
  expect((await examine(`${url}${PATIENT}&maxValueBytes=2000000`)).problems[0].remedy).toMatch(/-I 2m.*=1047552$/);
});

test('a node of a cluster fails', async () => {
  // Its second port would be 10,000 above the first, among those of outgoing connections.
  const node = await startNode(redis, [
    ...CACHE_SETTINGS,
    '--cluster-enabled',
    'yes',
    '--cluster-port',
    await borrowedPort(),
  ]);
  expect(await examine(node.url + PATIENT)).toMatchObject({ code: 1, codes: ['failure CLUSTER_NODE'] });
});

test('a replica fails', async () => {
  const primary = await startNode(redis);
  const replica = await startNode(redis, [...CACHE_SETTINGS, '--replicaof', primary.host, primary.port]);
  expect(await examine(replica.url + PATIENT)).toMatchObject({ code: 1, codes: ['failure NOT_PRIMARY'] });
});

test('logins are tried, and so are the user’s rights, unless writing is ruled out', async () => {
  const limited = ['--user', 'app', 'on', '>hunter2', '~*', '+@all', '-eval'];
  const { address } = await startNode(redis, [...CACHE_SETTINGS, '--requirepass', 'hunter2', ...limited]);
  const as = (login, ...flags) => examine(`redis://${login}${address}${PATIENT}`, ...flags);
  const results = [await as(':hunter2@'), await as(':hunter22@'), await as(''), await as('app:hunter2@')];
  expect(results).toMatchObject([
    { code: 0, login: 'ok' },
    { code: 1, login: 'failed', reachable: true },
    { code: 1, login: 'failed', problems: [{ remedy: expect.stringContaining('in the URL') }] },
    { code: 1, login: 'ok', problems: [{ remedy: expect.stringContaining('eval') }] },
  ]);
  expect(JSON.stringify(results)).not.toContain('hunter2');
  expect(await as('app:hunter2@', '--read-only')).toMatchObject({ code: 0, cas: null });
});

test.each([meta, redis])('a dead and a frozen $backend fail, and the rest are still examined', async (kind) => {
  const nodes = await Promise.all([1, 2, 3].map(() => startNode(kind, kind === redis ? CACHE_SETTINGS : [])));
  await Promise.all([nodes[1].kill(), nodes[2].freeze()]);
  const result = await json(['doctor', nodes.map(({ url }) => url).join(',') + PATIENT, '--timeout', '1s']);
  expect(result).toMatchObject({ code: 1, ok: false, nodes: [true, false, false].map((reachable) => ({ reachable })) });
  expect(result.nodes.map(codesOf)).toEqual([[], ['failure UNREACHABLE'], ['failure TIMEOUT']]);
});

test('a node that is slower than the application’s timeout fails', async () => {
  const late = (chunk, client) => setTimeout(() => client.write(chunk), 20);
  const { host, port } = await startMock(relayTo(await startNode(meta), late));
  expect(await examine(`${host}:${port}?timeout=10ms`)).toMatchObject({ code: 1, cas: true, codes: ['failure SLOW'] });
});

test('the gutter and the bus are examined too', async () => {
  const [main, spare, bus] = await Promise.all([meta, meta, redis].map((kind) => startNode(kind)));
  await spare.kill();
  const others = `gutter=${spare.address}&bus=${bus.url}`;
  const { nodes } = await json(['doctor', `${main.url}${PATIENT}&${others}`]);
  expect(nodes.map(({ role, status }) => `${role} ${status}`)).toEqual(['fleet ok', 'gutter failure', 'bus ok']);
});

test('discovered nodes are looked up, examined and listed', async () => {
  const { host, port, url } = await startNode(meta);
  const body = `1\n${host}|${host}|${port}\n`;
  const endpoint = await startMock((socket) =>
    socket.once('data', () => socket.write(`CONFIG cluster 0 ${body.length}\r\n${body}\r\nEND\r\n`)),
  );
  expect(await json(['doctor', `${endpoint.host}:${endpoint.port}${PATIENT}&discover=elasticache`])).toMatchObject({
    code: 0,
    discovered: url,
    nodes: [{ node: `${host}:${port}`, status: 'ok' }],
  });
});

test('--ca trusts a private authority, and --cert answers a demand for a client certificate', async () => {
  const directory = temporaryDirectory();
  const [key, cert] = [join(directory, 'key.pem'), join(directory, 'cert.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=cache -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const options = `ssl_chain_cert=${cert},ssl_key=${key},ssl_ca_cert=${cert},ssl_verify_mode=2`;
  const url = `memcacheds://${(await startNode(meta, ['-Z', '-o', options], 'processes')).address}${PATIENT}`;
  expect((await examine(url)).problems[0].remedy).toContain('--ca');
  expect((await examine(url, '--ca', cert)).code).toBe(1);
  expect(await examine(url, '--ca', cert, '--cert', cert, '--key', key)).toMatchObject({ code: 0, status: 'ok' });
  expect(await json(['doctor', url.replace('s://', '://'), '--ca', cert])).toMatchObject({
    code: 2,
    error: { message: expect.stringMatching(/^--ca is set, but no URL uses TLS/) },
  });
  writeFileSync(cert, 'not a certificate');
  expect((await json(['doctor', url, '--ca', cert])).error.message).toContain('needs a PEM file');
});

test('control characters in a server’s reply are shown as escapes', async () => {
  const tamper = (chunk, client) => client.write(chunk.toString().replace('STAT version ', 'STAT version \x1b[2J'));
  const { host, port } = await startMock(relayTo(await startNode(meta), tamper));
  const { stdout } = await ringway(['doctor', `${host}:${port}${PATIENT}&protocol=meta`]);
  expect(stdout).toContain('\\u001b[2J1.');
  expect(stdout).not.toContain('\x1b');
});
