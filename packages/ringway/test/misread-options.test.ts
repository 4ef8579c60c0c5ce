import { createServer } from 'node:net';
import { createCache, createMemoryStore, createRouter } from 'ringway';
import { LocalCache } from 'ringway/local';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createRig, START } from '../../core/test/rig.ts';

const refusal = (message) => ({ code: 'INVALID_OPTION', message: expect.stringMatching(message) });
const stores = { own: createMemoryStore };

/** A server that only counts its connections. */
async function listen() {
  const seen = { connections: 0 };
  const server = createServer((socket) => {
    seen.connections++;
    socket.destroy();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  return Object.assign(seen, { address: `127.0.0.1:${server.address().port}` });
}

async function open(url, options) {
  const cache = await createCache(url, { closeTimeout: 0, ...options });
  cache.on('error', () => {});
  onTestFinished(async () => void (await cache.close()));
  return cache;
}

describe('a duration as text without a unit', () => {
  it('is refused wherever it is given, with both readings', async () => {
    const cache = await createRig().open();
    await expect(createCache('memory://', { ttl: '60' })).rejects.toMatchObject(
      refusal("^ttl must have a unit; write '60s' for seconds, or '60ms' for milliseconds$"),
    );
    const router = await createRig().openRouter();
    for (const attempt of [
      () => createCache('memory://?timeout=5'),
      () => createCache('memory://', { local: { ttl: '5' } }),
      () => cache.set('k', 1, { staleFor: ' 1.5 ' }),
      () => cache.getOrLoad('k', ({ setTtl }) => setTtl('60')),
      () => router.set('k', 'v', { ttl: '60' }),
      async () => new LocalCache({ ttl: '.5' }),
    ]) {
      await expect(attempt()).rejects.toMatchObject(refusal('must have a unit'));
    }
  });

  it('passes if it is zero or Infinity, as a number does', async () => {
    const { open, entry } = createRig('memory://a?staleFor=0&staleIfError=Infinity');
    await (await open({ ttl: 3600 })).set('k', 1);
    expect(await entry('k')).toMatchObject({ staleUntil: START + 3600, expiresAt: Infinity });
  });
});

describe('tls', () => {
  it.each([
    ['redis', 'rediss://'],
    ['memcached', 'memcacheds://'],
    ['redis+cluster', 'rediss+cluster://'],
  ])('is refused with %s://, before any connection', async (scheme, remedy) => {
    const server = await listen();
    for (const create of [createCache, createRouter]) {
      await expect(create(`${scheme}://ann:secret@${server.address}`, { tls: {} })).rejects.toThrow(`Write ${remedy}`);
    }
    await expect(createCache('memory://', { tls: {}, bus: `redis://${server.address}` })).rejects.toThrow('plain text');
    expect(server.connections).toBe(0);
  });

  it('passes if one of the URLs can use it, or none reaches the network', async () => {
    const [{ address }, other] = [await listen(), await listen()];
    await open(`redis://${address}`, { tls: {}, coordinate: false, bus: `rediss://${other.address}` });
    await open(`redis://${address}`, { tls: {}, coordinate: false, gutter: `rediss://${other.address}` });
    await open('own://a', { tls: {}, coordinate: false, stores });
    expect(await (await open('memory://', { tls: {} })).getOrLoad('k', () => 1)).toBe(1);
  });

  it('is not dropped by a later URL', async () => {
    const [first, second] = [await listen(), await listen()];
    const cache = await open(`rediss://${first.address}`, { tls: {}, coordinate: false });
    await expect(cache.setNodes(`redis://${second.address}`)).rejects.toMatchObject(refusal('plain text'));
    expect(second.connections).toBe(0);
  });
});

describe('a parameter that would have no effect', () => {
  it.each([
    ['prefix=shop', "^'prefix' is not an option of a router's URL; only a cache.*start each key with it"],
    ['TTL=1m', "^'ttl' is not an option of a router's URL.*give it to each write"],
    ['local=true', "^'local' is not an option of a router's URL"],
  ])('%s is refused by a router', async (query, message) => {
    await expect(createRouter(`memory://?${query}`)).rejects.toMatchObject(refusal(message));
    await expect(createRouter('memory://a', { gutter: `memory://b?${query}` })).rejects.toMatchObject(refusal(message));
  });

  it("is refused in the gutter's URL, unless the fleet has the same setting", async () => {
    const gutter = 'memory://spare?prefix=shop&pointsPerWeight=8';
    await expect(createCache('memory://a', { gutter })).rejects.toMatchObject(refusal('^prefix has no effect'));
    await open('memory://a?prefix=shop', { gutter });
  });
});

describe('a local tier', () => {
  it.each([
    ['own://a', { local: true }],
    ['own://a', { local: { maxEntries: 5, ttl: undefined } }],
    ['own://a?local=true', { ttl: '1s' }],
  ])('on %s with %j is refused', async (url, options) => {
    await expect(createCache(url, { ...options, stores })).rejects.toMatchObject(refusal('needs a bus.*local\\.ttl'));
  });

  it('keeps the bounds that the code gave it when the URL turns it on too', async () => {
    const cache = await open('own://a?local=true', { local: { ttl: '1h', maxEntries: 2 }, stores });
    for (const key of ['a', 'b', 'c']) await cache.getOrLoad(key, () => 1);
    expect(cache.stats().local.entries).toBe(2);
  });
});

it.each([
  ['TTL', 'did you mean ttl?'],
  ['tll', 'did you mean ttl?'],
  ['tlt', 'did you mean ttl?'],
  ['ttlMs', 'did you mean ttl?'],
  ['stale_if_eror', 'did you mean staleIfError?'],
  ['replica', 'did you mean replicas?'],
  ['keyPrefix', 'did you mean prefix?'],
  ['previus', 'did you mean prefix?'],
  ['prefixForAllKeys', 'the nearest is prefix'],
])('the misspelt option %s gets only the nearest name', async (name, hint) => {
  await expect(createCache('memory://', { [name]: 1 })).rejects.toHaveProperty(
    'message',
    `'${name}' is not an option of a cache; ${hint}`,
  );
  await expect(createCache(`memory://?${name.replace('TTL', 'tl')}=1`)).rejects.toThrow(hint);
});
