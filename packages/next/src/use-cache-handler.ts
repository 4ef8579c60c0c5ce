import { LocalCache } from '@ringway/local';
import type { UseCacheEntry, UseCacheHandler } from './contracts.ts';
import { type Access, type HandlerOptions, type OpenCache, openAccess } from './open.ts';
import { addSourceTags, splitSourceTags } from './source-tags.ts';
import type { Source } from './table.ts';

/** Next.js looks at an entry's age a moment after `get` has. */
const GRACE_MS = 250;

export interface Result {
  readonly bytes: Uint8Array;
  readonly stale: number;
}

/** A read that a `set` may follow. */
interface Miss {
  readonly seen: string;
  readonly softTags: string[];
  readonly at: number;
}

/**
 * A handler for Next.js's `cacheHandlers`, which keeps the results of `"use cache"` in the fleet.
 *
 * @example
 * import { createCache } from 'ringway';
 * import { createUseCacheHandler } from 'ringway/next';
 *
 * export default createUseCacheHandler(() => createCache(process.env.CACHE_URL));
 */
export function createUseCacheHandler(open: OpenCache, options?: HandlerOptions): UseCacheHandler {
  return handlerForUseCache(openAccess('createUseCacheHandler', open, options));
}

export function handlerForUseCache({ use, clock, notes }: Access<Result>): UseCacheHandler {
  const misses = new LocalCache<string, Miss>({ maxEntries: 10_000, policy: 'lru' });
  const writes = new Map<string, Promise<unknown>>();
  /** The results without source tags that each request holds. A request passes one array of soft tags throughout. */
  const untagged = new WeakMap<string[], [tags: string[], sources: readonly Source[]][]>();

  /**
   * Next.js shares a result with the callers who came while it was read or made, and with the rest of its request. Only
   * a render that begins later than the result needs its source tags.
   */
  function handOut(tags: string[], sources: readonly Source[], since: number, softTags: string[]): void {
    if (notes.hasRenderBegunSince(since)) addSourceTags(tags, sources);
    else if (!untagged.get(softTags)?.push([tags, sources])) untagged.set(softTags, [[tags, sources]]);
  }

  async function write(key: string, pending: Promise<UseCacheEntry>, miss: Miss | undefined): Promise<void> {
    const made = await pending.then(async (entry) => ({ entry, bytes: await bytesOf(entry.value) })).catch(() => {});
    // Next.js reports the function's error itself.
    if (!made) return use((entries) => entries.abandon(key, miss?.seen));
    const { timestamp, revalidate, expire, stale, tags: allTags } = made.entry;
    const { tags, sources } = splitSourceTags(allTags);
    const { seen, softTags = [], at = Infinity } = miss ?? {};
    // The last miss may be that of a later, overlapping call. A whole millisecond may have been rounded down.
    const startedAt = Math.min(at, Number.isInteger(timestamp) ? timestamp + 1 : timestamp);
    sources.push(...notes.staleFetches(tags, startedAt));
    const rendered = { value: { bytes: made.bytes, stale }, tags, time: timestamp, revalidate, expire };
    const origin = { startedAt, seen, readerTags: softTags, sources };
    handOut(allTags, await use((entries) => entries.write(key, rendered, origin)), startedAt, softTags);
  }

  return {
    async get(key, softTags = []) {
      await writes.get(key);
      const askedAt = clock.now();
      const { action, entry, seen, sources } = await use((entries) =>
        entries.read(key, { tags: softTags, waitsFor: 'anyone', refreshes: 'caller' }),
      );
      if (action === 'render' || action === 'refresh') {
        misses.set(key, { seen, softTags, at: clock.now() });
        for (const held of untagged.get(softTags)?.splice(0) ?? []) addSourceTags(...held);
      }
      if (!entry) return undefined;
      const tags = [...entry.tags];
      if (action === 'serve') handOut(tags, sources, askedAt, softTags);
      else addSourceTags(tags, sources);
      const { value, time, revalidate, expire } = entry;
      return {
        value: streamOf(value.bytes),
        tags,
        stale: value.stale,
        expire,
        revalidate: action === 'refresh' ? -1 : revalidate,
        // While another caller refreshes it, it passes for just young enough.
        timestamp: action === 'stale' ? Math.max(time, clock.now() - revalidate * 1000 + GRACE_MS) : time,
      };
    },

    async set(key, pending) {
      const miss = misses.get(key);
      misses.delete(key);
      // With root params, Next.js first writes the result under a longer key. Those who wait must find it there.
      const earlier = Promise.all([...writes].filter(([other]) => other.startsWith(`${key}[`)).map(([, end]) => end));
      const written = write(
        key,
        pending.then((entry) => earlier.then(() => entry)),
        miss,
      );
      const ended = written.catch(() => {});
      writes.set(key, ended);
      await ended;
      if (writes.get(key) === ended) writes.delete(key);
      return written;
    },

    async refreshTags() {},

    async getExpiration() {
      return Infinity;
    },

    async updateTags(tags, durations) {
      await notes.revalidate(tags, (earlier) => use((entries) => entries.revalidate(tags, durations, earlier)));
    },
  };
}

async function bytesOf(stream: ReadableStream<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
}
