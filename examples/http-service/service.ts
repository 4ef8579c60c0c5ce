// A small HTTP service. Nothing in it names a backend: CACHE_URL decides.
//   GET /products/1      PUT /products/1?price=25      GET /health
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createCache } from 'ringway';

interface Product {
  readonly name: string;
  readonly price: number;
  readonly added: Date;
}

type Reply = [status: number, body: object];

/** Stands for your database. */
const rows = new Map<string, Product>([['1', { name: 'Teapot', price: 20, added: new Date('2024-03-01') }]]);

const cache = await createCache(process.env.CACHE_URL, { ttl: '10m' });
cache.on('error', (error) => console.error(`cache: ${error.message}`));
const products = cache.namespace<Product>('products');

async function show(id: string): Promise<Reply> {
  const product = await products.getOrLoad(id, () => rows.get(id));
  if (!product) return [404, { error: 'No such product' }];
  // `added` is a Date on a hit as on a miss.
  return [200, { name: product.name, price: product.price, since: product.added.getUTCFullYear() }];
}

async function reprice(id: string, price: string): Promise<Reply> {
  const row = rows.get(id);
  if (!row) return [404, { error: 'No such product' }];
  if (!/^\d{1,9}(\.\d\d?)?$/.test(price)) return [400, { error: 'price must be an amount such as 19.99' }];
  const { confirmed } = await products.write(id, () => rows.set(id, { ...row, price: Number(price) }));
  return [200, { confirmed }];
}

function health(): Reply {
  const { hits, loads, nodes } = cache.stats();
  return [200, { hits, loads, nodesUp: nodes.filter(({ state }) => state === 'up').length }];
}

async function route({ method, url = '/' }: IncomingMessage): Promise<Reply> {
  const { pathname, searchParams } = new URL(url, 'http://service');
  const id = /^\/products\/(\d{1,9})$/.exec(pathname)?.[1];
  if (id && method === 'GET') return show(id);
  if (id && method === 'PUT') return reprice(id, searchParams.get('price') ?? '');
  return pathname === '/health' ? health() : [404, { error: 'No such route' }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await route(request).catch((error: unknown): Reply => {
    console.error(error);
    return [500, { error: 'Something went wrong' }];
  });
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});
await once(server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1'), 'listening');
console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);

// Finish the requests first, then close the cache. The process then ends by itself.
await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
await once(server.close(), 'close');
await cache.close();
