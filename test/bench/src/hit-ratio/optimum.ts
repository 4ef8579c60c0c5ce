import { SlotHeap } from '@ringway/local';

/**
 * The most hits that any policy could have at each size, if it must keep every key that misses.
 * That is Belady's rule: evict the key whose next request is furthest away.
 */
export function optimalHits(keys: readonly string[], sizes: readonly number[]): number[] {
  const ids = new Map<string, number>();
  const requests = Int32Array.from(keys, (key) => {
    if (!ids.has(key)) ids.set(key, ids.size);
    return ids.get(key) as number;
  });
  const upcoming = new Int32Array(ids.size).fill(keys.length);
  const nextRequests = new Int32Array(keys.length);
  for (let time = keys.length - 1; time >= 0; time--) {
    const id = requests[time] as number;
    nextRequests[time] = upcoming[id] as number;
    upcoming[id] = time;
  }

  return sizes.map((size) => {
    const furthestFirst = new SlotHeap();
    const held = new Uint8Array(ids.size);
    let hits = 0;
    for (const [time, id] of requests.entries()) {
      const rank = -(nextRequests[time] as number);
      if (held[id] === 1) {
        hits++;
        furthestFirst.rerank(id, rank);
        continue;
      }
      if (furthestFirst.size === size) {
        const victim = furthestFirst.lowest();
        furthestFirst.remove(victim);
        held[victim] = 0;
      }
      furthestFirst.add(id, rank);
      held[id] = 1;
    }
    return hits;
  });
}
