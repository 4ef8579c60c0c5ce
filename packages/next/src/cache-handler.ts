import { buildIdOf, fallbackIn } from './build.ts';
import type {
  CacheControl,
  CachedValue,
  CacheHandler,
  CacheHandlerClass,
  CacheHandlerValue,
  Durations,
  GetContext,
  SetContext,
} from './contracts.ts';
import type { Entry, Found, Reader } from './entries.ts';
import { type Access, type HandlerOptions, type OpenCache, openAccess, openAll } from './open.ts';
import { splitSourceTags } from './source-tags.ts';

const TAGS_HEADER = 'x-next-cache-tags';
const ON_DEMAND_HEADER = 'x-prerender-revalidate';

export interface Stored {
  readonly data: CachedValue | null;
  readonly cacheControl?: CacheControl | undefined;
}

/** A read that a `set` may follow. */
interface Miss {
  readonly at: number;
  readonly seen: string;
  readonly tags: readonly string[];
  /** How many reads of the key have had no `set` yet. */
  open: number;
}

/**
 * The class for Next.js's `cacheHandler`, which keeps pages, cached `fetch` and `unstable_cache` in the fleet.
 *
 * @example
 * import { createCache } from 'ringway';
 * import { createCacheHandler } from 'ringway/next';
 *
 * export default createCacheHandler(() => createCache(process.env.CACHE_URL));
 */
export function createCacheHandler(open: OpenCache, options?: HandlerOptions): CacheHandlerClass {
  return handlerForPages(openAccess('createCacheHandler', open, options));
}

export function handlerForPages({ use, clock, notes }: Access<Stored>): CacheHandlerClass {
  /** The instances of one request are given the same headers. */
  const missesOf = new WeakMap<object, Map<string, Miss>>();
  const served = new WeakSet<CachedValue>();

  return class implements CacheHandler {
    /** Whatever this instance is given without a miss was made after this time. */
    readonly #createdAt = clock.now();
    readonly #misses: Map<string, Miss>;
    readonly #directory: string | undefined;
    readonly #build: string;
    readonly #isOnDemand: boolean;

    constructor({ serverDistDir, _requestHeaders: headers = {} }: ConstructorParameters<CacheHandlerClass>[0] = {}) {
      this.#misses = missesOf.get(headers) ?? new Map();
      missesOf.set(headers, this.#misses);
      this.#directory = serverDistDir;
      this.#build = buildIdOf(serverDistDir);
      this.#isOnDemand = headers[ON_DEMAND_HEADER] !== undefined;
      openAll();
    }

    async get(key: string, context: GetContext): Promise<CacheHandlerValue | null> {
      const fallback = context.isFallback && this.#directory && fallbackIn(this.#directory, context.kind, key);
      if (fallback) {
        // This request may store nothing. The browser asks for the page next, and must not wait for it.
        for (const name of this.#misses.keys()) await use((entries) => entries.abandon(name, undefined));
        return { value: fallback, lastModified: clock.now(), cacheControl: { revalidate: false, expire: undefined } };
      }
      const name = this.#nameOf(key, context.kind);
      const reader = this.#readerFor(context);
      const { action, entry, seen, sources } = await use((entries) => entries.read(name, reader));
      // The first miss stands, since nothing says which of two a `set` answers. All images share one instance.
      if ((action === 'render' || action === 'refresh') && context.kind !== 'IMAGE') {
        const miss = this.#misses.get(name) ?? { at: clock.now(), seen, tags: reader.tags, open: 0 };
        miss.open++;
        this.#misses.set(name, miss);
      }
      if (!entry) return null;
      if (entry.value.data) served.add(entry.value.data);
      if (context.kind !== 'FETCH') return pageHit(entry, action, clock.now());
      if (action === 'stale') notes.noteStaleFetch(sources);
      // Next.js reads the caller's lifetime back after this call. An earlier date would do too, but could fall before a
      // revalidation that this process remembers, and Next.js would then make the caller wait for the refresh.
      if (action === 'refresh') context.revalidate = -1;
      return { value: entry.value.data, lastModified: action === 'stale' ? clock.now() : entry.time };
    }

    async set(key: string, data: CachedValue | null, { tags: ownTags = [], cacheControl }: SetContext): Promise<void> {
      const name = this.#nameOf(key, data?.kind);
      const miss = this.#misses.get(name);
      if (miss && --miss.open === 0) this.#misses.delete(name);
      // After a failed render, Next.js stores the old page again. With new positions it would outlive its revalidation.
      if (data && served.has(data)) return use((entries) => entries.abandon(name, miss?.seen));
      const header = data?.headers?.[TAGS_HEADER];
      const isTagged = data?.kind !== 'FETCH' && typeof header === 'string';
      const { tags, sources } = splitSourceTags(isTagged ? header.split(',') : ownTags);
      let plain = data;
      if (data && isTagged) plain = { ...data, headers: { ...data.headers, [TAGS_HEADER]: tags.join() } };
      // Props reach the browser as JSON, so they may hold instances that have a `toJSON`.
      if (plain?.pageData) plain = { ...plain, pageData: JSON.parse(JSON.stringify(plain.pageData)) };
      const revalidate = cacheControl?.revalidate ?? data?.revalidate ?? false;
      const rendered = {
        value: { data: plain, cacheControl },
        tags,
        time: clock.now(),
        revalidate: revalidate === false ? Infinity : revalidate,
        expire: cacheControl?.expire ?? Infinity,
      };
      const startedAt = miss?.at ?? this.#createdAt;
      if (data?.kind !== 'FETCH') sources.push(...notes.staleFetches(tags, startedAt));
      const origin = {
        startedAt,
        seen: this.#isOnDemand ? undefined : miss?.seen,
        readerTags: miss?.tags ?? [],
        sources,
      };
      await use((entries) => entries.write(name, rendered, origin));
    }

    async revalidateTag(tags: string | string[], durations?: Durations): Promise<void> {
      const list = typeof tags === 'string' ? [tags] : tags;
      await notes.revalidate(list, (earlier) => use((entries) => entries.revalidate(list, durations, earlier)));
    }

    resetRequestCache(): void {}

    /** A page names the scripts of its build. Fetched data and images outlast a deployment, as they do on disk. */
    #nameOf(key: string, kind: string | undefined): string {
      return kind === 'FETCH' || kind === 'IMAGE' ? `${kind} ${key}` : `PAGE ${this.#build} ${key}`;
    }

    #readerFor({ kind, tags = [], softTags = [], revalidate, isRoutePPREnabled }: GetContext): Reader {
      if (kind === 'FETCH') {
        const own = revalidate || undefined;
        return { tags: [...tags, ...softTags], revalidate: own, waitsFor: 'anyone', refreshes: 'caller' };
      }
      // Next.js often answers the miss of a partly prerendered page with its shell, and stores nothing. Such a page's
      // data is in cached functions, which are run once all the same.
      const waits = !isRoutePPREnabled && !this.#isOnDemand;
      // Next.js renders a page once at a time in each process, so when it asks again, the last render has failed.
      return { tags: [], waitsFor: waits ? 'other processes' : 'nobody', refreshes: 'process' };
    }
  };
}

/** Next.js goes by a page's age alone, so an old page gets a lifetime of a second: just over, or just begun. */
function pageHit(entry: Entry<Stored>, action: Found<Stored>['action'], now: number): CacheHandlerValue {
  const { data: value, cacheControl } = entry.value;
  if (action === 'serve') return { value, cacheControl, lastModified: entry.time };
  const lastModified = action === 'stale' ? now : value?.kind === 'IMAGE' ? entry.time : now - 1001;
  return { value, cacheControl: { revalidate: 1, expire: cacheControl?.expire }, lastModified };
}
