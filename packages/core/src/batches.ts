/** How many keys of one batch call are in flight at once. */
export const CHUNK_KEYS = 2048;

/** Maps a list of any length a chunk at a time, so that one call cannot overflow a node's pipeline. */
export async function mapInChunks<T, R>(
  items: readonly T[],
  map: (item: T) => R | Promise<R>,
  chunk = CHUNK_KEYS,
): Promise<R[]> {
  if (items.length === 1) return [await map(items[0] as T)];
  const results: R[] = [];
  for (let start = 0; start < items.length; start += chunk) {
    results.push(...(await Promise.all(items.slice(start, start + chunk).map((item) => map(item)))));
  }
  return results;
}

/** The same with one call for each chunk, which gives a result for each of its items. */
export function mapChunks<T, R>(items: readonly T[], map: (chunk: readonly T[]) => Promise<R[]>): Promise<R[]> {
  return items.length <= CHUNK_KEYS ? map(items) : mapEachChunk(items, map);
}

async function mapEachChunk<T, R>(items: readonly T[], map: (chunk: readonly T[]) => Promise<R[]>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += CHUNK_KEYS) {
    results.push(...(await map(items.slice(start, start + CHUNK_KEYS))));
  }
  return results;
}

/**
 * `mapInChunks` without the results. A single item, which is the usual case, costs no promise beyond its own, and
 * visits that all end at once cost none.
 */
export function visitInChunks<T>(items: readonly T[], visit: (item: T) => unknown): Promise<unknown> | undefined {
  for (let index = 0; index < items.length; index++) {
    const visiting = visit(items[index] as T);
    if (!(visiting instanceof Promise)) continue;
    if (index === items.length - 1) return visiting;
    return Promise.all([visiting, mapInChunks(items.slice(index + 1), visit)]);
  }
  return undefined;
}

/**
 * Maps with work that never rejects and is mostly shared with other callers. It waits for one promise at a time,
 * so that 5,000 callers of the same 256 promises keep 5,000 continuations rather than a million.
 */
export async function awaitEach<T, R>(items: readonly T[], ask: (item: T) => R | Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += CHUNK_KEYS) {
    for (const asked of items.slice(start, start + CHUNK_KEYS).map(ask)) results.push(await asked);
  }
  return results;
}

/** Pairs keys with their values, leaving out the misses. */
export function hitsOf<V>(keys: readonly string[], values: readonly (V | undefined)[]): Map<string, V> {
  const hits = new Map<string, V>();
  for (let index = 0; index < keys.length; index++) {
    const value = values[index];
    if (value !== undefined) hits.set(keys[index] as string, value);
  }
  return hits;
}
