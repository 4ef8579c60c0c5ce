import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ClusterFleet, type SentinelFleet, startFleet } from '@ringway/testing';
import { createCache, createRouter } from 'ringway';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startMock, temporaryDirectory } from '../../../test/stores/rig.ts';
import { json, keysOf, ringway } from './rig.ts';

const args = ['--maxmemory', '32mb', '--maxmemory-policy', 'allkeys-lru'];
const login = { username: 'app', password: 'hunter2' };

let cluster: ClusterFleet;
let sentinel: SentinelFleet;

beforeAll(async () => {
  await Promise.all([
    startFleet({ backend: 'redis+cluster', shards: 2, login, args }).then((fleet) => {
      cluster = fleet;
    }),
    startFleet({ backend: 'redis+sentinel', login, sentinelLogin: { password: 'hunter3' }, tls: true, args }).then(
      (fleet) => {
        sentinel = fleet;
      },
    ),
  ]);
});
afterAll(() => Promise.all([cluster?.stop(), sentinel?.stop()]));

/** So that a busy machine does not make a node slow. */
const patient = (url, more = '') => `${url}${url.includes('?') ? '&' : '?'}timeout=20s${more}`;

function trust(fleet) {
  if (!fleet.tls) return [];
  const file = join(temporaryDirectory(), 'ca.pem');
  writeFileSync(file, fleet.tls.ca);
  return ['--ca', file];
}

/** Each problem, by the name of its node. */
async function problemsOf(fleet, more = '', ...flags) {
  const { code, nodes } = await json(['doctor', patient(fleet.url, more), ...trust(fleet), ...flags]);
  return {
    code,
    found: nodes.flatMap(({ node, problems }) => problems.map(({ level, code }) => `${node} ${level} ${code}`)),
  };
}

describe('on a sound fleet', () => {
  test('doctor examines the primaries, the replicas and the sentinels', async () => {
    const shardsOf = ({ shards }) =>
      shards.flatMap(({ primary, replicas }) => [
        { node: primary.address, part: 'primary', status: 'ok', login: 'ok', cas: true },
        { node: replicas[0].address, part: 'replica', status: 'ok', login: 'ok', cas: null },
      ]);
    expect(await json(['doctor', patient(cluster.url)])).toMatchObject({ code: 0, nodes: shardsOf(cluster) });

    const command = ['doctor', patient(sentinel.url), ...trust(sentinel)];
    const watchers = sentinel.sentinels.map(({ address }) => ({ node: address, part: 'sentinel', status: 'ok' }));
    expect(await json(command)).toMatchObject({ code: 0, nodes: [...shardsOf(sentinel), ...watchers] });
    const { stdout } = await ringway(command);
    expect(stdout).toMatch(/\(replica\) +ok.*\(sentinel\) +ok.*5 of 5 nodes can serve/s);
    expect(stdout).not.toContain('hunter');
  });

  test('doctor says what is wrong with a URL', async () => {
    const ca = trust(sentinel);
    const verdict = async (url, ...flags) => {
      const { code, nodes } = await json(['doctor', patient(url), ...flags]);
      expect([code, nodes.length, JSON.stringify(nodes).includes('hunter')]).toEqual([1, 1, false]);
      const [{ message, remedy }] = nodes[0].problems;
      return `${message}. ${remedy}`;
    };
    const [node, watcher] = [cluster.nodes[0], sentinel.sentinels[0]];
    expect(await verdict(node.url)).toContain(`Use redis+cluster://${node.address}`);
    expect(await verdict(watcher.url, ...ca)).toContain(`Use rediss+sentinel://${watcher.address}/mymaster`);
    expect(await verdict(cluster.url.replace('hunter2', 'hunter9'))).toContain('Check the login');
    expect(await verdict(sentinel.url)).toContain('--ca');
    expect(await verdict(sentinel.url.replace('hunter3', 'hunter9'), ...ca)).toContain('sentinelPassword');
    expect(await verdict(sentinel.url.replace('mymaster', 'other'), ...ca)).toContain('mymaster');
  });

  test('locate names the slot and the servers that really hold a key', async () => {
    const cache = await createCache(patient(cluster.url));
    onTestFinished(async () => void (await cache.close()));
    const keys = [...keysOf(8), '{tag}a', '键'];
    for (const key of keys) await cache.namespace('users').set(key, 1);
    const located = (await json(['locate', patient(cluster.url), '-n', 'users', ...keys])).keys;
    expect(new Set(located.map(({ owner }) => owner)).size).toBe(2);
    for (const { storedKey, slot, owner, replicas } of located) {
      const shard = await cluster.shardOf(storedKey);
      expect([slot, owner, replicas]).toEqual([
        await cluster.slotOf(storedKey),
        shard.primary.address,
        [shard.replicas[0].address],
      ]);
      expect(await shard.primary.command('DEL', storedKey)).toBe(1);
    }

    const [{ primary, replicas }] = sentinel.shards;
    const { stdout } = await ringway(['locate', patient(sentinel.url), 'k', ...trust(sentinel)]);
    expect(stdout).toMatch(new RegExp(`^Key +Owner +Replicas\nk +${primary.address} +${replicas[0].address}\n$`));
    expect(await json(['locate', patient(sentinel.url), 'k'])).toMatchObject({
      code: 1,
      error: { message: expect.stringContaining('TLS') },
    });
    expect(await json(['locate', 'k', 'redis+cluster://a'], { env: { CACHE_URL: 'memory://' } })).toMatchObject({
      code: 2,
    });
  });

  test('stats counts on the primaries, each against its share of the slots', async () => {
    const [first, second] = cluster.shards;
    await cluster.moveSlots(first.slots.slice(0, 192), second);
    for (const { primary } of cluster.shards) await primary.command('FLUSHALL');
    const router = await createRouter(patient(cluster.url, '&confirm=primary'));
    onTestFinished(async () => void (await router.close()));
    await Promise.all(keysOf(100).map((key) => router.set(key, 'v')));

    const { code, nodes, total } = await json(['stats', patient(cluster.url)]);
    expect([code, total.items, nodes.map(({ node }) => node).sort()]).toEqual([
      0,
      100,
      cluster.shards.map(({ primary }) => primary.address).sort(),
    ]);
    const { items, itemSkew } = nodes.find(({ node }) => node === first.primary.address);
    expect(itemSkew).toBeCloseTo(items / 100 / (8000 / 16_384), 6);
  });
});

describe('with faults', () => {
  test('doctor warns of settings that endanger a cluster', async () => {
    const [first, second] = cluster.shards.map(({ primary }) => primary);
    await first.command('CONFIG', 'SET', 'cluster-require-full-coverage', 'yes');
    const { code, found } = await problemsOf(cluster, '&confirm=primary');
    await first.command('CONFIG', 'SET', 'cluster-require-full-coverage', 'no');
    expect([code, found.sort()]).toEqual([
      0,
      [
        `${first.address} warning FULL_COVERAGE`,
        `${first.address} warning PRIMARY_CONFIRMS`,
        `${second.address} warning PRIMARY_CONFIRMS`,
      ].sort(),
    ]);
  });

  test('doctor fails a primary whose writes cannot be confirmed', async () => {
    const { primary, replicas } = cluster.shards[0];
    await replicas[0].detach();
    expect(await problemsOf(cluster, '', '--timeout', '3s')).toEqual({
      code: 1,
      found: [`${primary.address} failure UNCONFIRMED`, `${replicas[0].address} warning REPLICA_DETACHED`],
    });
    await replicas[0].rejoin();
    await primary.command('ACL', 'SETUSER', 'app', '-wait');
    const { nodes } = await json(['doctor', patient(cluster.url)]);
    expect(nodes.flatMap(({ problems }) => problems)).toMatchObject([
      { level: 'failure', remedy: expect.stringContaining('+wait') },
    ]);
    await primary.command('ACL', 'SETUSER', 'app', '+wait');
  });

  test("doctor's remedies for an ACL work when they are pasted", async () => {
    const rights = ['on', '>pw', '+cluster|slots', '+cluster|nodes', '+info', '+ping', '+asking', '~app:*'];
    const grant = (rules) => Promise.all(cluster.nodes.map((node) => node.command('ACL', 'SETUSER', 'few', ...rules)));
    const url = patient(cluster.url.replace('app:hunter2', 'few:pw'));
    await grant(rights);
    for (const right of ['+get', '+wait']) {
      const { code, nodes } = await json(['doctor', url]);
      const [, rules] = /^Give the user (.*) in its ACL/.exec(nodes[0].problems[0].remedy);
      expect([code, rules]).toEqual([1, expect.stringContaining(right)]);
      await grant(rules.split(' '));
    }
    expect(await json(['doctor', url])).toMatchObject({ code: 0 });
  });

  test('doctor fails a cluster with slots that no node owns, and a primary that is down', async () => {
    const [first, second] = cluster.shards;
    for (const node of cluster.nodes) await node.command('CLUSTER', 'DELSLOTS', 3300);
    expect((await problemsOf(cluster)).found).toContain(`${first.primary.address} failure UNOWNED_SLOTS`);
    expect((await json(['locate', patient(cluster.url), 'b'])).error.message).toContain('owns slot 3300');
    await second.primary.kill();
    expect((await problemsOf(cluster)).found).toContain(`${second.primary.address} failure UNREACHABLE`);
  });

  test('doctor warns of a deposed primary, and of a sentinel that is behind', async () => {
    const [shard] = sentinel.shards;
    const old = shard.primary;
    const behind = sentinel.sentinels[2];
    // It forgets its login to the servers and refuses its peers' messages, so no news reaches it.
    await behind.command('ACL', 'SETUSER', `${await behind.command('ACL', 'WHOAMI')}`, '-publish');
    await behind.command('SENTINEL', 'REMOVE', 'mymaster');
    await behind.command('SENTINEL', 'MONITOR', 'mymaster', old.host, old.port, 9);
    await behind.freeze();
    await shard.failover({ oldPrimary: 'deposed' });
    await behind.thaw();
    const { found } = await problemsOf(sentinel, '', '--read-only');
    expect(found).toEqual(
      expect.arrayContaining([`${old.address} warning DEPOSED`, `${behind.address} warning DISAGREES`]),
    );
    await behind.restart();
    await old.rejoin();
  }, 90_000);

  test('stats follows a failover, and doctor then only warns of the servers that are gone', async () => {
    const [shard] = sentinel.shards;
    const old = shard.primary;
    const rounds = [];
    const watching = ringway(
      [
        '--json',
        'stats',
        patient(sentinel.url, '&coordinate=false'),
        '--interval',
        '200ms',
        '--rounds',
        '300',
        ...trust(sentinel),
      ],
      {
        onWrite(line) {
          if (!line.startsWith('{"ok"')) return;
          rounds.push(JSON.parse(line).nodes[0]);
          // Interrupts the watch.
          if (rounds.at(-1).node !== old.address && rounds.at(-1).hits !== null) throw new Error('Seen enough');
        },
      },
    );
    await expect.poll(() => rounds.length).toBeGreaterThan(0);
    const successor = await shard.failover();
    await watching;
    expect(rounds[0].node).toBe(old.address);
    expect(rounds.slice(-2)).toMatchObject([
      { node: successor.address, hits: null },
      { node: successor.address, hits: 0 },
    ]);

    await sentinel.sentinels[0].kill();
    await expect
      .poll(() => problemsOf(sentinel, '', '--read-only'), { timeout: 30_000, interval: 200 })
      .toEqual({
        code: 0,
        found: [
          `${successor.address} warning NO_REPLICA`,
          `${old.address} warning UNREACHABLE`,
          `${sentinel.sentinels[0].address} warning UNREACHABLE`,
        ],
      });
  }, 90_000);
});

describe('plan', () => {
  test('a move to a cluster and back has its steps, and contacts nobody', async () => {
    let connections = 0;
    const { host, port } = await startMock(() => connections++);
    const [ring, group] = ['memcached://a,b?placement=memjs', `redis+cluster://${host}:${port}`];
    const file = join(temporaryDirectory(), 'ring.svg');
    const there = await json(['plan', ring, group, '--svg', file]);
    expect(there).toMatchObject({
      code: 0,
      moved: 1,
      nodes: [{ status: 'removed' }, { status: 'removed' }, { node: group, status: 'added', after: 1 }],
    });
    expect(there.notes.join()).toContain('counts as one node');
    expect(there.notes.join()).not.toContain('The placement changes');
    expect(readFileSync(file, 'utf8')).toContain('redis+cluster');
    const back = await json(['plan', group, ring]);
    expect(connections).toBe(0);

    const deployed = [there, back].map(({ steps }) => steps.find(({ name }) => name === 'deploy').url);
    expect(deployed).toEqual([group, 'memcached://a:11211,b:11211?placement=memjs']);
    expect((await json(['plan', sentinel.url, 'memory://'])).steps[1].command).toContain("'rediss+sentinel://");
  });

  test('logins are left out, and the order of the hosts changes nothing', async () => {
    const { stdout } = await ringway(['plan', 'redis://a', 'redis+sentinel://s1,s2/cache/2?sentinelPassword=hunter2']);
    expect(stdout).toContain("'redis://a:6379' 'redis+sentinel://s1:26379,s2:26379/cache/2'");
    expect(stdout).toContain('leave logins out');
    expect(stdout).not.toContain('hunter2');
    expect(await json(['plan', 'redis+cluster://a,b', 'rediss+cluster://b,a'])).toMatchObject({ moved: 0, steps: [] });
    expect((await json(['plan', 'redis://a', 'redis+cluster://a?replicas=2'])).error.message).toContain('cannot apply');
  });
});
