/** How many keys of one batch call are in flight at once. */
const CHUNK_KEYS = 2048;

/** Maps a list of any length a chunk at a time, so that one call cannot overflow a node's pipeline. */
export async function mapInChunks<T, R>(
  items: readonly T[],
  map: (item: T) => R | Promise<R>,
  chunk = CHUNK_KEYS,
): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += chunk) {
    results.push(...(await Promise.all(items.slice(start, start + chunk).map((item) => map(item)))));
  }
  return results;
}

/** Pairs keys with their values, leaving out the misses. */
export function hitsOf<V>(keys: readonly string[], values: readonly (V | undefined)[]): Map<string, V> {
  const hits = new Map<string, V>();
  keys.forEach((key, index) => {
    const value = values[index];
    if (value !== undefined) hits.set(key, value);
  });
  return hits;
}
