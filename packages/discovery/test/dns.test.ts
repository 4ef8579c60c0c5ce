import { createSocket } from 'node:dgram';
import { getEventListeners, once } from 'node:events';
import { createServer } from 'node:net';
import { parseFleetUrl } from '@ringway/options';
import packet from 'dns-packet';
import { createCache, createMemoryStore } from 'ringway';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createDiscovery } from '../src/index.ts';
import { candidateNames, parseResolvConf } from '../src/search-list.ts';

const SERVFAIL = 2;
const NXDOMAIN = 3;

/** Serves `zone[name][type]`: a list of records, 'fail', 'silent', or a function that gives one of those. */
async function startDns(zone) {
  const questions = [];
  const answer = (query, maxAnswers) => {
    const [{ name, type }] = query.questions;
    questions.push(`${type} ${name}`);
    const entry = zone[name]?.[type] ?? [];
    const records = typeof entry === 'function' ? entry() : entry;
    if (records === 'silent') return undefined;
    const answers = records === 'fail' ? [] : records.map((data) => ({ name, type, ttl: 30, data }));
    const code = records === 'fail' ? SERVFAIL : zone[name] ? 0 : NXDOMAIN;
    const flags = packet.RECURSION_AVAILABLE | code | (answers.length > maxAnswers ? packet.TRUNCATED_RESPONSE : 0);
    return { type: 'response', id: query.id, flags, questions: query.questions, answers: answers.slice(0, maxAnswers) };
  };
  const tcp = createServer((socket) => {
    socket.on('error', () => {});
    socket.on('data', (bytes) => socket.write(packet.streamEncode(answer(packet.streamDecode(bytes), Infinity))));
  });
  await once(tcp.listen(0, '127.0.0.1'), 'listening');
  const udp = createSocket('udp4', (bytes, peer) => {
    const reply = answer(packet.decode(bytes), 8);
    if (reply) udp.send(packet.encode(reply), peer.port, peer.address);
  });
  await once(udp.bind(tcp.address().port, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    udp.close();
    tcp.close();
  });

  const dnsServers = [`127.0.0.1:${tcp.address().port}`];
  const discovery = (kind, url, settings = {}) => {
    const discover = createDiscovery(kind, parseFleetUrl(url).nodes, { timeoutMs: 10_000, dnsServers, ...settings });
    return (signal = new AbortController().signal) => discover(signal);
  };
  return { discovery, questions, dnsServers };
}

const addresses = (nodes) => nodes.map(({ host, port }) => `${host} ${port}`);
const failure = (message) => ({ code: 'DISCOVERY_FAILED', message: expect.stringMatching(message) });

describe('address records', () => {
  test("each address is a node with its seed's settings, but not its name", async () => {
    const { discovery } = await startDns({ 'cache.test': { A: ['127.0.0.3', '127.0.0.2'] } });
    const common = { backend: 'redis', port: 7000, weight: 2, tls: true, username: 'u', password: 'p', database: 4 };
    expect(await discovery('dns', 'rediss://u:p@seed=cache.test:7000:2/4')()).toEqual([
      { ...common, host: '127.0.0.2', servername: 'cache.test' },
      { ...common, host: '127.0.0.3', servername: 'cache.test' },
    ]);
  });

  test('several seeds give one sorted list without repeats, and an IP address stands for itself', async () => {
    const { discovery } = await startDns({
      'a.test': { A: ['127.0.0.4', '127.0.0.2'] },
      'b.test': { A: ['127.0.0.2', '127.0.0.3'] },
    });
    const found = await discovery('dns', '127.0.0.5,a.test,b.test')();
    expect(addresses(found)).toEqual([2, 3, 4, 5].map((last) => `127.0.0.${last} 11211`));
  });

  test('a family chooses the kind of record', async () => {
    const { discovery } = await startDns({
      'both.test': { A: ['127.0.0.2'], AAAA: ['::1'] },
      'six.test': { AAAA: ['::1'] },
    });
    expect(addresses(await discovery('dns', 'both.test?family=6')())).toEqual(['::1 11211']);
    await expect(discovery('dns', 'six.test?family=4')()).rejects.toMatchObject(failure(/no nodes/));
  });

  test('each call asks again', async () => {
    const zone = { 'cache.test': { A: ['127.0.0.2'] } };
    const discover = (await startDns(zone)).discovery('dns', 'cache.test');
    expect(await discover()).toHaveLength(1);
    zone['cache.test'].A.push('127.0.0.3');
    expect(await discover()).toHaveLength(2);
  });

  test('an answer too large for a datagram arrives whole', async () => {
    const A = Array.from({ length: 200 }, (_, index) => `127.0.1.${index}`);
    const { discovery } = await startDns({ 'cache.test': { A } });
    expect(await discovery('dns', 'cache.test')()).toHaveLength(200);
  });

  test('a dual-stack server counts once, and an IPv6-only one is found', async () => {
    const { discovery } = await startDns({
      'both.test': { A: ['127.0.0.1'], AAAA: ['::1'] },
      'six.test': { AAAA: ['::1'] },
    });
    expect(addresses(await discovery('dns', 'both.test')())).toEqual(['127.0.0.1 11211']);
    expect(addresses(await discovery('dns', 'six.test')())).toEqual(['::1 11211']);
  });

  test('a failure of one family never changes the fleet', async () => {
    const { discovery } = await startDns({
      'four.test': { A: 'fail', AAAA: ['::1'] },
      'six.test': { A: ['127.0.0.1'], AAAA: 'fail' },
    });
    await expect(discovery('dns', 'four.test')()).rejects.toMatchObject(failure(/four\.test.*SERVFAIL/));
    expect(addresses(await discovery('dns', 'six.test')())).toEqual(['127.0.0.1 11211']);
  });

  test.each(['empty.test', 'missing.test', 'broken.test'])('the seed %s fails the whole look-up', async (seed) => {
    const { discovery } = await startDns({
      'good.test': { A: ['127.0.0.2'] },
      'empty.test': {},
      'broken.test': { A: 'fail' },
    });
    await expect(discovery('dns', ['good.test', seed])()).rejects.toMatchObject(failure(seed));
  });

  test('a lost datagram is asked for again', async () => {
    const replies = ['silent'];
    const { discovery } = await startDns({ 'cache.test': { A: () => replies.pop() ?? ['127.0.0.2'] } });
    expect(await discovery('dns', 'cache.test', { timeoutMs: 7500 })()).toHaveLength(1);
  });

  test('a silent server fails the look-up at its deadline', async () => {
    const { discovery } = await startDns({ 'cache.test': { A: 'silent' } });
    await expect(discovery('dns', 'cache.test', { timeoutMs: 50 })()).rejects.toMatchObject(failure(/within 50 ms/));
  });

  test('an abort ends the look-up and leaves no listener, and an aborted signal asks nothing', async () => {
    const { discovery, questions } = await startDns({ 'cache.test': { A: 'silent' } });
    const discover = discovery('dns', 'cache.test', { timeoutMs: 600_000 });
    const controller = new AbortController();
    const pending = discover(controller.signal);
    await vi.waitUntil(() => questions.length > 0, { timeout: 10_000 });
    controller.abort();
    await expect(pending).rejects.toMatchObject(failure(/cancelled/));
    await expect(discover(controller.signal)).rejects.toMatchObject(failure(/cancelled/));
    expect(questions).toEqual(['A cache.test']);
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  });
});

describe('short names', () => {
  const search = { domains: ['shop.svc.test', 'svc.test'], ndots: 5 };

  test('the first search domain with records is used', async () => {
    const { discovery } = await startDns({ 'cache.shop.svc.test': { A: ['127.0.0.2'] } });
    expect(addresses(await discovery('dns', 'cache.shop', { search })())).toEqual(['127.0.0.2 11211']);
  });

  test('a domain that fails is passed over, and is named if no other has the name', async () => {
    const { discovery } = await startDns({
      'cache.shop.svc.test': { A: 'fail' },
      'cache.svc.test': { A: ['127.0.0.2'] },
    });
    expect(addresses(await discovery('dns', 'cache', { search })())).toEqual(['127.0.0.2 11211']);
    const alone = { ...search, domains: search.domains.slice(0, 1) };
    await expect(discovery('dns', 'cache', { search: alone })()).rejects.toMatchObject(failure(/SERVFAIL/));
  });

  test('the number of dots decides whether the name is tried first, last or alone', () => {
    const list = { domains: ['x'], ndots: 1 };
    expect(['a', 'a.b', 'a.'].map((name) => candidateNames(name, list))).toEqual([
      ['a.x', 'a'],
      ['a.b', 'a.b.x'],
      ['a.'],
    ]);
  });

  test("resolv.conf's last search line counts, and comments do not", () => {
    const text = 'domain old\nsearch shop.svc.test\tsvc.test . # x\n#search no\noptions edns0 ndots:5\n';
    expect(parseResolvConf(text)).toEqual(search);
    expect(parseResolvConf('nameserver 127.0.0.1\n')).toEqual({ domains: [], ndots: 1 });
  });
});

describe('SRV records', () => {
  test('of a higher priority are standbys, and take no keys', async () => {
    const SRV = [20, 10, 10].map((priority, index) => ({ target: `n${index}.test`, port: 1, priority }));
    const { discovery } = await startDns({ 'cache.test': { SRV } });
    expect(addresses(await discovery('srv', 'cache.test')())).toEqual(['n1.test 1', 'n2.test 1']);
  });

  test("targets and ports become nodes, whatever the records' weights and case", async () => {
    const SRV = [
      { target: 'B.cache.test', port: 11212, weight: 50 },
      { target: 'a.cache.test', port: 11211, weight: 33 },
      { target: 'b.cache.test', port: 11212, weight: 0 },
    ];
    const { discovery } = await startDns({ '_mc._tcp.cache.test': { SRV } });
    expect(await discovery('srv', 'memcached://_mc._tcp.cache.test?protocol=meta')()).toMatchObject([
      { host: 'a.cache.test', port: 11211, weight: 1, protocol: 'meta' },
      { host: 'b.cache.test', port: 11212, weight: 1, protocol: 'meta' },
    ]);
  });

  test('a service that is declared absent is a failed look-up', async () => {
    const { discovery } = await startDns({ '_mc._tcp.cache.test': { SRV: [{ target: '.', port: 1 }] } });
    await expect(discovery('srv', '_mc._tcp.cache.test')()).rejects.toMatchObject(failure(/no nodes/));
  });
});

test.each([
  ['dns', 'memory://', {}, /host names/],
  ['srv', '/run/m.sock', {}, /host names/],
  ['elasticache', 'redis://a', {}, /memcached/],
  ['dns', 'a', { dnsServers: ['not an address'] }, /dnsServers/],
  ['dns', 'a', { dnsServers: [] }, /dnsServers/],
])('discovery by %s of %s with %j is refused before any look-up', (kind, url, settings, message) => {
  expect(() => createDiscovery(kind, parseFleetUrl(url).nodes, { timeoutMs: 1000, ...settings })).toThrow(
    expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringMatching(message) }),
  );
});

test("over TLS, each seed's addresses are checked against its own name, and the gutter against none of them", async () => {
  const { dnsServers } = await startDns({ 'one.test': { A: ['127.0.0.2'] }, 'two.test': { A: ['127.0.0.3'] } });
  const names = {};
  const redis = (address, settings) => {
    names[address.host] = settings.tls?.servername;
    return createMemoryStore(address, settings);
  };
  const options = { dnsServers, stores: { redis }, gutter: 'rediss://spare.test' };
  await (await createCache('rediss://one.test,two.test?discover=dns', options)).close();
  expect(names).toEqual({ '127.0.0.2': 'one.test', '127.0.0.3': 'two.test', 'spare.test': undefined });
});
