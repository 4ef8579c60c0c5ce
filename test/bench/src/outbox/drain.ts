import { createCache } from 'ringway';
import { nowMs, startRelayProcess } from './relay-process.ts';
import { createProducts, reprice, type Shop, untilDrained } from './shop.ts';

const KEYS_PER_BATCH = 2000;

/** For each round, the rows a second from the commit of one update of every row until the outbox is empty. */
export async function measureDrain(shop: Shop, rows: number, rounds: number): Promise<number[]> {
  await createProducts(shop, rows);
  await using cache = await createCache(shop.cacheUrl, { timeout: '10s' });
  await using _relay = await startRelayProcess(shop.cacheUrl, shop.databaseUrl, 'nothing');
  const keys = Array.from({ length: rows }, (_, index) => `product:${index + 1}`);
  const rates: number[] = [];
  for (let round = 0; round < rounds; round++) {
    for (let first = 0; first < rows; first += KEYS_PER_BATCH) {
      await cache.getOrLoadMany(
        keys.slice(first, first + KEYS_PER_BATCH),
        (some) => new Map(some.map((key) => [key, round])),
      );
    }
    const cached = (await cache.getMany(keys)).size;
    if (cached < rows) throw new Error(`Only ${cached} rows were cached before round ${round + 1}`);
    const { sentAt } = await reprice(shop, 1, rows);
    await untilDrained(shop);
    rates.push((rows * 1000) / (nowMs() - sentAt));
    if ((await cache.getMany(keys)).size > 0) throw new Error('The outbox is empty, and old rows are still cached');
  }
  return rates;
}

/** The relay's largest live heap before one update of every row, and while it drains that. */
export async function measureHeap(shop: Shop, rows: number): Promise<{ idleBytes: number; peakBytes: number }> {
  await createProducts(shop, rows);
  await using relay = await startRelayProcess(shop.cacheUrl, shop.databaseUrl, 'heap');
  const idleBytes = (await relay.read()).peakHeapBytes;
  await reprice(shop, 1, rows);
  await untilDrained(shop);
  return { idleBytes, peakBytes: (await relay.read()).peakHeapBytes };
}
