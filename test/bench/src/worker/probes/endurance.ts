import { setTimeout as sleep } from 'node:timers/promises';
import type { Address, ClientName } from '../../job.ts';
import { openSubject } from '../clients/open.ts';
import { forEachNumber, type Operation } from '../closed-loop.ts';
import { liveBytes } from '../memory.ts';
import { prepareRequests } from '../requests.ts';
import { keyNames } from '../values.ts';

const KEYS = 10_000;
const CHECKPOINTS = 10;

/** Live bytes after each tenth of the operations, of which 98% are hits, 1% sets and 1% fills of new keys. */
export async function heapOverOperations(name: ClientName, server: Address, operations: number): Promise<number[]> {
  const subject = await openSubject(name, server, { valueBytes: 100 });
  const prepare = (work: 'get' | 'set' | 'fill'): Promise<Operation> =>
    prepareRequests(subject, { work, valueBytes: 100, batch: 1, keys: KEYS });
  const [get, set, fill] = [await prepare('get'), await prepare('set'), await prepare('fill')];
  let fills = 0;
  const run = async (operation: Operation, number: number): Promise<void> =>
    operation.check(await operation.start(number), number);
  const heap: number[] = [];
  while (heap.length < CHECKPOINTS) {
    await forEachNumber(operations / CHECKPOINTS, 256, (number) => {
      if (number % 100 === 0) return run(fill, fills++);
      return number % 100 === 50 ? run(set, fills) : run(get, number);
    });
    heap.push(liveBytes());
  }
  return heap;
}

export interface SteadyLoad {
  readonly url: string;
  readonly perSecond: number;
  readonly durationMs: number;
}

/** Live bytes after each tenth of the time. Calls arrive on schedule, however many are waiting; one in 19 deletes. */
export async function heapUnderSteadyLoad({ url, perSecond, durationMs }: SteadyLoad): Promise<number[]> {
  const { createCache } = await import('ringway');
  const cache = await createCache(url);
  const keys = keyNames('product', KEYS);
  // The frozen node's failures are expected; without a listener they would print a warning.
  cache.on('error', () => {});
  const failures: unknown[] = [];
  async function call(number: number): Promise<void> {
    const key = keys[number % KEYS] as string;
    if (number % 19 === 0) await cache.delete(key);
    else if ((await cache.getOrLoad(key, () => key)) !== key) throw new Error(`${key} gave the wrong value`);
  }

  const heap: number[] = [];
  const startedAt = performance.now();
  for (let calls = 0; heap.length < CHECKPOINTS; await sleep(5)) {
    const elapsedMs = performance.now() - startedAt;
    if (elapsedMs >= ((heap.length + 1) * durationMs) / CHECKPOINTS) heap.push(liveBytes());
    while (calls < (elapsedMs * perSecond) / 1000) call(calls++).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }
  if (cache.stats().nodes.every((node) => node.failures === 0)) throw new Error('No request met the frozen node');
  return heap;
}
