// Three ways in which a cache lets its database down. Each is set up twice: without guards, and with them.
import assert from 'node:assert/strict';
import type { Cache } from 'ringway';
import { type Database, PRODUCT_COUNT } from './database.ts';

/** Serves the nth request of the replay, and checks the answer. */
export type Serve = (n: number) => Promise<void>;

export interface Failure {
  readonly name: string;
  readonly traffic: string;
  readonly guards: string;
  /** The run fails unless the guards divide the database's peak by at least this. */
  readonly leastRelief: number;
  prepare(cache: Cache, database: Database, guarded: boolean): Promise<Serve>;
}

type Read = <V>(key: string, query: () => Promise<V>) => Promise<V>;

function reader(cache: Cache, guarded: boolean): Read {
  if (guarded) return (key, query) => cache.getOrLoad(key, query);
  // The usual way to use a cache: get, and on a miss query and set.
  return async <V>(key: string, query: () => Promise<V>): Promise<V> => {
    const cached = await cache.get<V>(key);
    if (cached !== undefined) return cached;
    const value = await query();
    if (value !== undefined) await cache.set(key, value);
    return value;
  };
}

const penetration: Failure = {
  name: 'Penetration',
  traffic: 'ids that do not exist: half from 100 dead links, half never seen before',
  guards: 'a 1% Bloom filter, and remembered absence',
  leastRelief: 10,
  async prepare(cache, database, guarded) {
    const guards = { filter: { capacity: PRODUCT_COUNT, errorRate: 0.01 }, absentTtl: '30s' };
    const products = cache.namespace('products', guarded ? guards : { jitter: 0 });
    const read = reader(products, guarded);
    if (guarded) await products.filter.rebuild(() => database.ids());
    assert.equal((await read('1', () => database.product(1)))?.id, 1, 'A real product must get through');

    return async (n) => {
      const id = PRODUCT_COUNT + (n % 2 === 0 ? 1 + ((n / 2) % 100) : 100 + n);
      assert.equal(await read(String(id), () => database.product(id)), undefined);
    };
  },
};

const breakdown: Failure = {
  name: 'Breakdown',
  traffic: 'one hot key, the bestseller list, with a TTL of 1 s',
  guards: 'one lease for the fleet, and the old list served during the refresh (staleFor)',
  leastRelief: 10,
  async prepare(cache, database, guarded) {
    const lists = cache.namespace('lists', { ttl: '1s', jitter: 0, staleFor: guarded ? '1m' : 0 });
    const read = reader(lists, guarded);
    const bestsellers = await database.bestsellers(10);
    await lists.set('bestsellers', bestsellers);

    return async () => {
      const list = await read('bestsellers', () => database.bestsellers(10));
      assert.equal(list[0]?.id, bestsellers[0]?.id);
    };
  },
};

const avalanche: Failure = {
  name: 'Avalanche',
  traffic: '400 products that were cached at the same moment, with a TTL of 3 s',
  guards: 'jitter of 0.5, and at most 8 loads at once',
  leastRelief: 2,
  async prepare(cache, database, guarded) {
    const guards = { jitter: 0.5, maxConcurrentLoads: 8 };
    const featured = cache.namespace('featured', { ttl: '3s', ...(guarded ? guards : { jitter: 0 }) });
    const read = reader(featured, guarded);
    const products = await database.bestsellers(400);
    await Promise.all(products.map((product) => featured.set(String(product.id), product)));

    return async (n) => {
      const id = products[n % products.length]?.id as number;
      assert.equal((await read(String(id), () => database.product(id)))?.id, id);
    };
  },
};

export const FAILURES: readonly Failure[] = [penetration, breakdown, avalanche];
