// Three things that Ringway does, on three nodes inside this process or on the fleet that CACHE_URL names.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cache, createCache, RingwayError } from 'ringway';

const KEYS = Array.from({ length: 1500 }, (_, id) => `product:${id}`);
const READERS = 1000;
const BAR_WIDTH = 60;

async function spreadKeys(cache: Cache): Promise<void> {
  console.log(`\n1. Each key has its node on a ring. Reading ${KEYS.length} keys asks:\n`);
  const reads = new Map<string, number>();
  const stopCounting = cache.on('request', ({ node, key }) => {
    // Now and then the cache also reads the fleet's record.
    if (key.includes('product:')) reads.set(node, (reads.get(node) ?? 0) + 1);
  });
  await cache.getMany(KEYS);
  stopCounting();

  const width = Math.max(...[...reads.keys()].map((node) => node.length));
  for (const [node, count] of [...reads].sort()) {
    const bar = '█'.repeat(Math.round((BAR_WIDTH * count) / KEYS.length));
    console.log(`   ${node.padEnd(width)}  ${String(count).padStart(4)}  ${bar}`);
  }
  const { nodes } = cache.stats();
  const failed = nodes.filter(({ state }) => state !== 'up').map(({ name }) => name);
  assert(failed.length === 0, `The demo needs every node, and cannot use ${failed.join(', ')}`);
  if (nodes.length === 1) console.log('\n   List more nodes in CACHE_URL to see the keys spread.');
  // A gutter counts among the nodes, and gets no keys while the others are up.
  else assert(reads.size > 1 || /gutter=/i.test(url), 'Every key went to the same node');
}

async function stampede(cache: Cache): Promise<void> {
  console.log(`\n2. ${READERS} readers want the same cold key at the same moment.\n`);
  let queries = 0;
  async function slowQuery(): Promise<string> {
    queries++;
    await sleep(100);
    return 'Teapot';
  }

  const answers = await Promise.all(Array.from({ length: READERS }, () => cache.getOrLoad('bestseller', slowQuery)));

  const served = answers.filter((answer) => answer === 'Teapot').length;
  console.log(`   Readers served:    ${served}\n   Database queries:  ${queries}`);
  assert(served === READERS && queries === 1, 'The readers did not share one load');
}

async function deleteDuringLoad(cache: Cache): Promise<void> {
  console.log('\n3. A price changes while a slow reader is loading it.\n');
  const database = { price: 20 };
  const story = new EventEmitter();

  const slowRead = cache.getOrLoad('price', async () => {
    const { price } = database;
    story.emit('read');
    await once(story, 'changed');
    return price;
  });
  await once(story, 'read');
  console.log(`   The slow reader finds ${database.price} in the database, and stalls.`);

  database.price = 25;
  const { confirmed } = await cache.delete('price');
  console.log(`   A writer commits ${database.price} and deletes the key (confirmed: ${confirmed}).`);

  story.emit('changed');
  console.log(`   The slow reader comes back with ${await slowRead}. The delete took its lease, so it stores nothing.`);

  const next = await cache.getOrLoad('price', () => database.price);
  console.log(`   The next reader gets ${next}.`);
  assert(confirmed && next === 25, 'The old price outlived the delete');
}

const url = process.env.CACHE_URL || 'memory://?nodes=3';

async function main(): Promise<void> {
  // The first requests also wait for the process to warm up, which can take longer than the default timeout.
  await using cache = await createCache(url, { timeout: '2s' });
  cache.on('error', (error) => console.error(`   ${error.message}`));
  console.log(process.env.CACHE_URL ? 'Ringway, on the fleet in CACHE_URL' : `Ringway, on ${url}`);

  // A namespace of its own keeps this run apart from other runs, and from whatever else the fleet holds.
  const demo = cache.namespace(`demo-${randomUUID()}`, { ttl: '1m', staleFor: 0, staleIfError: 0 });
  await spreadKeys(demo);
  await stampede(demo);
  await deleteDuringLoad(demo);
  await demo.delete(['bestseller', 'price']);

  if (!process.env.CACHE_URL) console.log('\nOn real servers: CACHE_URL=memcached://a:11211,b:11211 npm start');
}

try {
  await main();
} catch (error) {
  if (!(error instanceof RingwayError || error instanceof assert.AssertionError)) throw error;
  console.error(`\n${error.message}`);
  process.exitCode = 1;
}
