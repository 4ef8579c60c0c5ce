// A program that does one large or hostile piece of work, to be run under a small heap. It prints what came of it.
import { deflateRawSync } from 'node:zlib';
import { createCache, createRouter } from 'ringway';

const [url, work] = process.argv.slice(2);
const cache = await createCache(url, { ttl: '1h', timeout: '20s', leaseTtl: '60s', loadTimeout: '2m' });
const errors = new Set();
cache.on('error', ({ code }) => errors.add(code));
const named = (count, stem) => Array.from({ length: count }, (_, index) => `${process.pid}:${stem}:${index}`);

async function loadAndRead(keys, options) {
  const load = (missing) => new Map(missing.map((key) => [key, { key }]));
  const loaded = await cache.getOrLoadMany(keys, load, options);
  const stored = await cache.getMany(keys, options);
  return { loaded: loaded.size, stored: stored.size, loads: cache.stats().loads };
}

/** Swaps an entry's payload for a few kilobytes that inflate to 20 million empty maps or objects. */
async function readBomb(codec, payload) {
  const key = `${process.pid}:${codec}`;
  await cache.set(key, 1, { codec });
  await using router = await createRouter(url, { timeout: '20s' });
  const [header, deflated] = [(await router.get(key)).subarray(0, 72), deflateRawSync(payload)];
  header[4] = 1;
  header.writeUInt32LE(deflated.length, 68);
  await router.set(key, Buffer.concat([header, deflated]));
  return cache.getOrLoad(key, () => 'loaded');
}

const WORK = {
  cold: () => loadAndRead(named(50_000, 'key')),
  tagged: () => loadAndRead(named(5000, 'key'), { tags: named(256, 'tag') }),
  async pages() {
    const keys = named(300, 'page');
    const rowsOf = (page) => Array.from({ length: 1000 }, (_, index) => `${page}:row:${index}`);
    const loadRows = (missing) => new Map(missing.map((key) => [key, 1]));
    const page = (key) => cache.getOrLoad(key, async () => (await cache.getOrLoadMany(rowsOf(key), loadRows)).size);
    for (const key of keys) await page(key);
    const { loads } = cache.stats();
    const sizes = new Set(await Promise.all(keys.map(page)));
    return { sizes: [...sizes], loads: cache.stats().loads - loads };
  },
  async batch() {
    const keys = named(50_000, 'item');
    const loaded = await cache.getOrLoadMany(keys, async (missing) => {
      await cache.getOrLoadMany(named(1000, 'row'), (rows) => new Map(rows.map((row) => [row, 1])));
      return new Map(missing.map((key) => [key, 1]));
    });
    return { loaded: loaded.size, stored: (await cache.getMany(keys.slice(-100))).size };
  },
  async hostile() {
    const count = 20_000_000;
    const maps = Buffer.alloc(5 + count, 0x80);
    maps.writeUInt32BE(count, maps.writeUInt8(0xdd));
    const objects = Buffer.concat([Buffer.from('['), Buffer.alloc(3 * count, '{},'), Buffer.from('1]')]);
    function* endless() {
      for (let index = 0; ; index++) yield `key:${index}`;
    }
    const refusal = await cache.delete(endless()).catch(({ code }) => code);
    return { refusal, values: [await readBomb('msgpack', maps), await readBomb('json', objects)] };
  },
};

console.log(JSON.stringify({ ...(await WORK[work]()), errors: [...errors] }));
await cache.close();
