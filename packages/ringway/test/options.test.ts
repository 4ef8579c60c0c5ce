import { inspect } from 'node:util';
import { createCache, createMemoryStore, createRouter } from 'ringway';
import { describe, expect, it, vi } from 'vitest';
import { createRig, START } from '../../core/test/rig.ts';

const refusal = (message) => ({ code: 'INVALID_OPTION', message: expect.stringMatching(message) });

describe('precedence', () => {
  it.each([
    ["the cache's options", '', undefined, undefined, 1000],
    ['the URL', '?ttl=2s', undefined, undefined, 2000],
    ['a namespace', '?ttl=2s', '3s', undefined, 3000],
    ['a call', '?ttl=2s', '3s', '4s', 4000],
  ])('lets %s override what comes before, and undefined override nothing', async (_, query, ns, call, lifeMs) => {
    const { open, entry } = createRig(`memory://a${query}`);
    const cache = await open({ ttl: '1s', staleFor: 500 });
    await cache.namespace('a', { ttl: ns }).namespace('b').set('k', 1, { ttl: call });
    expect(await entry('~rw:n:a/b:k')).toMatchObject({ freshUntil: START + lifeMs, staleUntil: START + lifeMs + 500 });
  });

  it('lets 0 and false turn an inherited guard off', async () => {
    const { open, entry, clock } = createRig();
    const cache = await open({ ttl: 1000, staleFor: '1h', jitter: 0.5, refreshAhead: 0.1, random: () => 0.5 });
    await cache.set('k', 1, { staleFor: 0, jitter: 0 });
    expect((await entry('k')).expiresAt).toBe(START + 1000);
    await clock.advance(900);
    await cache.getOrLoad('k', () => 2, { refreshAhead: false });
    await clock.advance(0);
    expect(cache.stats().loads).toBe(0);
  });
});

describe('URL parameters', () => {
  it.each(['staleFor=2s', 'stale_for=2000ms', 'STALE-FOR=2%20seconds', 'stalefor=2S&staleFor=2S'])(
    'read %s as two seconds of staleFor',
    async (query) => {
      const { open, entry } = createRig(`memory://a?ttl=1s&${query}`);
      await (await open()).set('k', 1);
      expect((await entry('k')).staleUntil).toBe(START + 3000);
    },
  );

  it('give numbers, words, flags and lists as text', async () => {
    const { open, entry } = createRig('memory://a?ttl=1s&jitter=.5&codec=JSON&local=on&tags=x,%20y&staleFor=infinity');
    const cache = await open({ random: () => 0.5 });
    await cache.getOrLoad('k', () => 1);
    expect(await entry('k')).toMatchObject({
      freshUntil: START + 750,
      staleUntil: Infinity,
      codec: 2,
      tokens: [{ mark: 't:x' }, { mark: 't:y' }],
    });
    expect(cache.stats().local.entries).toBe(1);
  });

  it('can turn off a tier that the code turns on', async () => {
    expect((await createRig('memory://a?local=false').open({ local: true })).stats().local).toBeUndefined();
  });

  it('may not set one option to two values', async () => {
    await expect(createCache('memory://?ttl=1s&TTL=2s')).rejects.toMatchObject({ code: 'INVALID_URL' });
  });
});

it.each([
  [{}, 250, 2000],
  [{ timeout: '5s' }, 5000, 5000],
  [{ timeout: 50, connectTimeout: '1s' }, 50, 1000],
])('with %j, a store gets deadlines of %d and %d ms', async (options, timeoutMs, connectTimeoutMs) => {
  const own = vi.fn(createMemoryStore);
  await (await createRouter('own://a:7', { ...options, stores: { own } })).close();
  expect(own.mock.calls).toMatchObject([
    [
      { host: 'a', port: 7 },
      { name: 'a:7', timeoutMs, connectTimeoutMs },
    ],
  ]);
});

describe('a refusal', () => {
  it.each([
    ['ttl', [0, -1, Number.NaN, '', 'soon', '1h30m', null, true, {}]],
    ['jitter', [-0.1, 10, '10%', '']],
    ['absentTtl', [-1, false]],
    ['refreshAhead', [0, 1, 80, true, '10s']],
    ['staleFor', ['-5s', 'forever']],
    ['staleIfError', [true]],
    ['softTimeout', ['fast']],
    ['retryAfter', [-1]],
    ['loadTimeout', [0]],
    ['leaseTtl', [0, Infinity]],
    ['codec', ['xml', JSON, null]],
    ['compressAbove', [-1, 1.5, '1kb']],
    ['strict', ['maybe']],
    ['signal', [new AbortController(), null]],
  ])('names %s at every level', async (name, values) => {
    const cache = await createRig().open();
    for (const value of values) {
      const options = { [name]: value };
      const expected = refusal(`^${name} must be`);
      await expect(createCache('memory://', options), inspect(value)).rejects.toMatchObject(expected);
      await expect(cache.get('k', options), inspect(value)).rejects.toMatchObject(expected);
      expect(() => cache.namespace('n', options), inspect(value)).toThrow(expect.objectContaining(expected));
    }
  });

  it.each([
    [{ timeout: Infinity }, /^timeout must be/],
    [{ probeInterval: '2s' }, /at most 1 s/],
    [{ replicas: 0 }, /^replicas must be/],
    [{ placement: 'ketama' }, /one of ringway, /],
    [{ hashTag: '{' }, /hashTag/],
    [{ maxValueBytes: 10 }, /^maxValueBytes must be/],
    [{ maxConcurrentLoads: 0 }, /^maxConcurrentLoads must be/],
    [{ filter: {} }, /needs a capacity/],
    [{ filter: { capacity: 10, errorRate: 1 } }, /^errorRate must be/],
    [{ filter: { capacity: 1e12 } }, /split the namespace/],
    [{ local: { max: 10 } }, /'max' is not an option of local/],
    [{ local: { policy: 'best' } }, /policy/],
    [{ discover: 'consul' }, /dns, srv, elasticache/],
    [{ since: new Date() }, /^since is no longer an option.*deploy the new URL/],
    [{ previous: 'memory://' }, /^previous is no longer an option/],
    [{ phase: 'switch' }, /^phase is no longer an option/],
    [{ gutter: 'memory://spare', replicas: 2 }, /either replicas or a gutter/],
    [{ gutter: 'memory://' }, /both the fleet and the gutter/],
    [{ constructor: 1 }, /is not an option/],
    ['10m', /must be an object/],
  ])('of %j says why', async (options, message) => {
    await expect(createCache('memory://', options)).rejects.toMatchObject(refusal(message));
  });

  it('meets an option at the wrong level', async () => {
    const cache = await createRig().open();
    await expect(createRouter('memory://', { ttl: '1s' })).rejects.toMatchObject(refusal(/not an option of a router/));
    await expect(cache.get('k', { maxConcurrentLoads: 1 })).rejects.toMatchObject(refusal(/not an option of a call/));
    expect(() => cache.namespace('n', { replicas: 2 })).toThrow(/not an option of a namespace/);
  });

  it.each([undefined, '', 7])('meets a URL of %j', async (url) => {
    for (const create of [createCache, createRouter])
      await expect(create(url)).rejects.toMatchObject({ code: 'INVALID_URL' });
  });

  it.each(['memory://', 'redis://a,b', 'redis://a?ttl=1'])('meets a bus at %s', async (bus) => {
    await expect(createCache('memory://', { bus })).rejects.toThrow(/must name one Redis server/);
  });

  it.each([
    { replicas: 'redis://:hunter2@replica' },
    { discover: 'user:hunter2@host' },
    { ttl: 'redis://:hunter2@a' },
    { ttl: { password: 'hunter2' } },
    { passwd: 'hunter2' },
    { password: ['hunter2'] },
    { password: 'hunter2', gutter: 'redis://a:port' },
    { gutter: { password: 'hunter2' } },
    { bus: 'memcached://user:hunter2@a' },
    { previous: 'redis://:hunter2@a:port', phase: 'switch' },
    'redis://:hunter2@a',
  ])('of %j holds no password', async (options) => {
    const error = await createCache('memory://', options).catch((thrown) => thrown);
    expect(error.code).toMatch(/^INVALID_/);
    expect(inspect(error, { depth: Infinity })).not.toContain('hunter2');
  });
});
