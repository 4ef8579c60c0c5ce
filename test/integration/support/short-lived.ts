// A program that uses a cache and a router, closes them, and then has nothing left to do. It never calls exit.
import { text } from 'node:stream/consumers';
import { createCache, createRouter } from 'ringway';

const { url, options, listen } = JSON.parse(process.argv[2]);
const cache = await createCache(url, { ...options, coordinate: `${process.pid}` });
const router = await createRouter(url, { timeout: options.timeout });
if (listen) cache.on('error', () => {});
router.on('error', () => {});

const keys = Array.from({ length: 60 }, (_, index) => `${process.pid}:${index}`);
const readAll = () => Promise.all(keys.map((key) => cache.getOrLoad(key, () => 'the row')));

await Promise.allSettled([readAll(), router.getMany(keys)]);
console.log('connected');
await text(process.stdin);

await cache.delete(keys);
const served = (await readAll()).length;
const unfinished = Promise.allSettled([
  cache.getOrLoad(`${process.pid}:stuck`, () => new Promise(() => {})),
  cache.setNodes(url.replace(/,[^,?]+/, ''), { announceFor: '1h' }),
  router.getMany(keys),
]);
const [{ unconfirmed }] = await Promise.all([cache.close(), router.close()]);
const [load, change] = await unfinished;
console.log(JSON.stringify({ served, unconfirmed, load: load.reason.code, change: change.reason.code }));
