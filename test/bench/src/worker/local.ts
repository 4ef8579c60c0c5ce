import type { LocalJob } from '../job.ts';
import { TTL_MS } from './clients/client.ts';
import { liveBytes } from './memory.ts';
import { type Steps, tightLoop } from './tight-loop.ts';
import { keyNames, seededRandom } from './values.ts';
import type { Workload } from './workload.ts';

interface NumberCache {
  readonly size: number;
  get(key: string): number | undefined;
  set(key: string, value: number): unknown;
}

/** Sets and mixed work draw on this many times the keys that fit. */
const KEYS_PER_ENTRY = 3;
const TRACE_LENGTH = 3_000_000;

async function loadLibrary({ client, entries, expiring }: LocalJob): Promise<() => NumberCache> {
  const ttl = expiring ? TTL_MS : undefined;
  if (client === 'lru-cache') {
    const { LRUCache } = await import('lru-cache');
    return () => new LRUCache<string, number>({ max: entries, ttl });
  }
  const { LocalCache } = await import('ringway/local');
  const policy = client === 'Ringway lru' ? 'lru' : undefined;
  return () => new LocalCache<string, number>({ maxEntries: entries, ttl, policy });
}

/** A key's value is its number, so every hit is checked, and an entry's bytes are the cache's overhead alone. */
export async function prepareLocal(job: LocalJob): Promise<Workload> {
  const { entries, work } = job;
  const create = await loadLibrary(job);
  const keys = keyNames('product', work === 'get' ? entries : KEYS_PER_ENTRY * entries);
  const trace = traceOf(work, keys.length);

  const bytesBefore = liveBytes();
  const cache = create();
  // The last keys go in, so that the first set already evicts.
  for (let number = keys.length - entries; number < keys.length; number++) cache.set(keys[number] as string, number);
  const steps = stepsOf(work, cache, keys, trace);
  // What a policy remembers of evicted keys counts too.
  if (work !== 'get') steps(0, entries);
  const bytesPerEntry = (liveBytes() - bytesBefore) / entries;

  const run = tightLoop(steps, trace.length, work === 'get' ? 0 : entries);
  return async (turn) => {
    const sample = await run(turn);
    if (cache.size !== entries) throw new Error(`A cache of ${entries} entries holds ${cache.size}`);
    return { ...sample, bytesPerEntry };
  };
}

/** Gets are uniform, sets go round the keys, and in mixed work a tenth of the keys get 56% of the reads. */
function traceOf(work: LocalJob['work'], keys: number): Int32Array {
  if (work === 'set') return new Int32Array(keys).map((_, number) => number);
  const random = seededRandom();
  const skew = work === 'get' ? 1 : 4;
  return new Int32Array(TRACE_LENGTH).map(() => keys * random() ** skew);
}

function stepsOf(work: LocalJob['work'], cache: NumberCache, keys: readonly string[], trace: Int32Array): Steps {
  if (work === 'set') {
    return (first, end) => {
      for (let number = first; number < end; number++) cache.set(keys[number] as string, number);
    };
  }
  const fillsMisses = work === 'mixed';
  return (first, end) => {
    for (let i = first; i < end; i++) {
      const number = trace[i] as number;
      const key = keys[number] as string;
      const found = cache.get(key);
      if (found === undefined && fillsMisses) cache.set(key, number);
      else if (found !== number) throw new Error(`${key} gave ${found}`);
    }
  };
}
