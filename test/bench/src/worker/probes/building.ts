import { setTimeout as sleep } from 'node:timers/promises';
import { liveBytes } from '../memory.ts';
import { ringNodes } from '../ring.ts';
import { keyNames } from '../values.ts';

/** Long enough for any probe or warm-up in the background to show as a connection. */
const LINGER_MS = 1000;

/** The process's first ring, so the time includes compiling. */
export async function buildRing(nodes: number): Promise<{ elapsedMs: number; bytes: number }> {
  const { createRing } = await import('ringway/ring');
  const names = ringNodes(nodes);
  const bytesBefore = liveBytes();
  const startedAt = performance.now();
  const ring = await createRing(names);
  const elapsedMs = performance.now() - startedAt;
  const bytes = liveBytes() - bytesBefore;
  // Using the ring here also keeps it alive through the collection above.
  if (!names.includes(ring.owner('product:1'))) throw new Error('The ring gave an unknown owner');
  return { elapsedMs, bytes };
}

/** Times the import and `createRouter`, then reads some keys and names their owners. */
export async function startRouter(url: string, reads: number): Promise<{ elapsedMs: number; owners: string[] }> {
  const startedAt = performance.now();
  const { createRouter } = await import('ringway');
  const router = await createRouter(url, { timeout: '5s' });
  const elapsedMs = performance.now() - startedAt;
  const keys = keyNames('product', reads);
  await Promise.all(keys.map((key) => router.get(key)));
  await sleep(LINGER_MS);
  return { elapsedMs, owners: keys.flatMap((key) => router.locate(key)) };
}

export interface FilterBuild {
  /** The most that was live at any look, above the level before the build. */
  readonly liveBytes: number;
  /** The growth of the process's peak resident size, which includes garbage. */
  readonly residentBytes: number;
}

export async function buildFilter(url: string, capacity: number, errorRate: number): Promise<FilterBuild> {
  const { createCache } = await import('ringway');
  const cache = await createCache(url, { timeout: '5s' });
  const products = cache.namespace('products', { filter: { capacity, errorRate } });
  await products.get('connect');
  function* keys(): Iterable<string> {
    for (let number = 0; number < capacity; number++) yield `product:${number}`;
  }

  const before = liveBytes();
  const residentBefore = process.memoryUsage.rss();
  let peak = before;
  const look = (): void => {
    peak = Math.max(peak, liveBytes());
  };
  const timer = setInterval(look, 250);
  const result = await products.filter.rebuild(keys, {
    onProgress: (progress) => progress.keys === capacity && look(),
  });
  clearInterval(timer);
  if (!result.confirmed || result.keys !== capacity) throw new Error('The filter was not built in full');
  return { liveBytes: peak - before, residentBytes: 1024 * process.resourceUsage().maxRSS - residentBefore };
}
