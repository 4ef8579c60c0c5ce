// The relay, in a process of its own so that its memory is its own. It answers each message with a reading.
import pg from 'pg';
import { createCache } from 'ringway';
import { type Handle, startRelay } from 'ringway/postgres';
import { nowMs, type Reading, type Watching } from './relay-process.ts';

const SAMPLE_MS = 100;

const [cacheUrl, connectionString, watching] = process.argv.slice(2) as [string, string, Watching];
const cache = await createCache(cacheUrl);
const confirmedAt: Record<string, number> = {};
let peakHeapBytes = 0;

const timed: Handle = {
  name: undefined,
  namespace: cache.namespace.bind(cache),
  stats: () => cache.stats(),
  invalidateTags: (tags) => cache.invalidateTags(tags),
  async write(keys, change) {
    const written = await cache.write(keys, change);
    if (written.confirmed) for (const key of keys) confirmedAt[key] ??= nowMs();
    return written;
  },
};

function sampleHeap(): void {
  globalThis.gc?.();
  peakHeapBytes = Math.max(peakHeapBytes, process.memoryUsage().heapUsed);
}

await startRelay(watching === 'keys' ? timed : cache, new pg.Pool({ connectionString }));
if (watching === 'heap') {
  sampleHeap();
  setInterval(sampleHeap, SAMPLE_MS);
}
process.on('message', () => process.send?.({ confirmedAt, peakHeapBytes } satisfies Reading));
process.on('disconnect', () => process.exit());
process.send?.('started');
