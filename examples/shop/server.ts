// One of the shop's processes. Each serves pages and checkouts, and runs a relay.
// Usage: CACHE_URL=… DATABASE_URL=… [PORT=…] server.ts
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import pg from 'pg';
import { createCache } from 'ringway';
import { startRelay, watchPool } from 'ringway/postgres';
import { Shop } from './shop.ts';

const CHECK_VIOLATION = '23514';

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
// Without a listener, an idle connection that fails would end the process.
pool.on('error', (error) => console.error(error.message));
const cache = await createCache(process.env.CACHE_URL ?? 'memory://');
const shop = new Shop(cache, watchPool(pool, cache));
const relay = await startRelay(cache, pool, {
  namespaces: [shop.products],
  onError: (error) => console.error(error.message),
});

async function answer(method: string | undefined, path: string): Promise<[status: number, body: string]> {
  const { pathname, searchParams } = new URL(path, 'http://shop');
  const category = /^\/categories\/(\w+)$/.exec(pathname)?.[1];
  if (category !== undefined) return [200, await shop.page(category)];
  if (pathname === '/health')
    return [200, JSON.stringify({ loads: cache.stats().loads, backlog: (await relay.backlog()).rows })];
  if (pathname !== '/checkout' || method !== 'POST') return [404, 'Not found'];
  try {
    return [200, `Paid $${await shop.checkout(searchParams.getAll('id'))}`];
  } catch (error) {
    if (error instanceof pg.DatabaseError && error.code === CHECK_VIOLATION) return [409, 'Out of stock'];
    throw error;
  }
}

const server = createServer(({ method, url = '/' }, response) => {
  answer(method, url).then(
    ([status, body]) => response.writeHead(status).end(body),
    (error: unknown) => {
      console.error(error);
      response.writeHead(500).end('Something went wrong');
    },
  );
});
await once(server.listen(Number(process.env.PORT ?? 0), '127.0.0.1'), 'listening');
console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);

await once(process, 'SIGTERM');
await once(server.close(), 'close');
await relay.stop();
await Promise.all([cache.close(), pool.end()]);
