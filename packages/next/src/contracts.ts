/** How a revalidation ends. Without it, the tags' entries expire at once. */
export interface Durations {
  /** For how many seconds the old entries may still be served. By default, until they expire by themselves. */
  readonly expire?: number | undefined;
}

/** The result of a `"use cache"` function, as Next.js hands it over. */
export interface UseCacheEntry {
  /** The result, which can be read once. */
  value: ReadableStream<Uint8Array>;
  /** Its own tags, and those of the cached values that it was made from. */
  tags: string[];
  /** For how many seconds a browser may keep it. */
  stale: number;
  /** When the function was called, in milliseconds since the Unix epoch. */
  timestamp: number;
  /** The age in seconds at which it is no longer served. */
  expire: number;
  /** The age in seconds at which it is refreshed. */
  revalidate: number;
}

/** What Next.js expects of each of its `cacheHandlers`. */
export interface UseCacheHandler {
  /** The entry, unless it is missing or has expired. `softTags` stand for the reader's path. */
  get(key: string, softTags?: string[]): Promise<UseCacheEntry | undefined>;
  /** Stores the entry, unless its function threw. */
  set(key: string, pending: Promise<UseCacheEntry>): Promise<void>;
  /** Does nothing, since each `get` asks the fleet. */
  refreshTags(): Promise<void>;
  /** Gives `Infinity`, which tells Next.js that `get` checks the soft tags. */
  getExpiration(softTags?: string[]): Promise<number>;
  /** Revalidates the tags in every process. */
  updateTags(tags: string[], durations?: Durations): Promise<void>;
}

/** The lifetime of a page. */
export interface CacheControl {
  /** The age in seconds at which it is refreshed; `false` is never. */
  readonly revalidate: number | false;
  /** The age in seconds at which it is no longer served. */
  readonly expire: number | undefined;
}

/** A page, a route's response, an image or the result of a `fetch`. */
export interface CachedValue {
  /** Which of these it is. */
  readonly kind: string;
  /** The response's headers, among which are a page's tags. */
  readonly headers?: Readonly<Record<string, unknown>> | undefined;
  /** The props of a page in the Pages Router. */
  readonly pageData?: unknown;
  /** The age in seconds at which a `fetch` is refreshed. */
  readonly revalidate?: number | undefined;
}

/** What Next.js says about a read. */
export interface GetContext {
  /** The kind of value that it expects. */
  readonly kind: string;
  /** The tags of a `fetch`. */
  readonly tags?: string[] | undefined;
  /** The tags that stand for the path on which a `fetch` is made. */
  readonly softTags?: string[] | undefined;
  /** The age in seconds at which this caller wants a `fetch` refreshed. */
  revalidate?: number | false | undefined;
  /** Whether it asks for the shell that stands in for a page. */
  readonly isFallback?: boolean | undefined;
  /** Whether the page is prerendered in part, as all are under `cacheComponents`. */
  readonly isRoutePPREnabled?: boolean | undefined;
}

/** What Next.js says about a write. */
export interface SetContext {
  /** The tags of a `fetch`. */
  readonly tags?: string[] | undefined;
  /** The lifetime of a page. */
  readonly cacheControl?: CacheControl | undefined;
}

/** A hit of the `cacheHandler`. */
export interface CacheHandlerValue {
  /** `null` is a page that does not exist. */
  value: CachedValue | null;
  /** The time from which Next.js counts its age. */
  lastModified: number;
  /** The lifetime of a page. */
  cacheControl?: CacheControl | undefined;
}

/** What Next.js expects of its `cacheHandler`, of which it makes one or more for each request. */
export interface CacheHandler {
  /** The value, unless it is missing or has expired. */
  get(key: string, context: GetContext): Promise<CacheHandlerValue | null>;
  /** Stores the value. */
  set(key: string, value: CachedValue | null, context: SetContext): Promise<void>;
  /** Revalidates the tags in every process. */
  revalidateTag(tags: string | string[], durations?: Durations): Promise<void>;
  /** Does nothing. */
  resetRequestCache(): void;
}

/** The class that Next.js takes as its `cacheHandler`. */
export type CacheHandlerClass = new (context?: {
  readonly serverDistDir?: string | undefined;
  readonly _requestHeaders?: Readonly<Record<string, unknown>> | undefined;
}) => CacheHandler;
