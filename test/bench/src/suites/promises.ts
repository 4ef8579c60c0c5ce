import type { Case } from '../case.ts';
import type { CacheName } from '../job.ts';
import type { Conduct } from '../results.ts';
import type { Rig } from '../rig/rig.ts';
import type { Worker } from '../rig/worker.ts';
import { CACHE_PEERS } from './request-jobs.ts';

const PROCESSES = 4;
const CALLERS = 25;
const LOAD_MS = 300;

async function observe(client: CacheName, rig: Rig, rounds: number): Promise<Conduct> {
  const server = await rig.startServer('redis');
  const workers = Array.from({ length: PROCESSES }, () => rig.startWorker(client));
  await Promise.all(workers.map((worker) => worker.call('openCache', client, server)));
  const [loader, other, reader] = workers as [Worker, Worker, Worker];

  /** The loader reads the old row, the row changes and its key is deleted, the loader ends, and a third process reads. */
  async function leavesOld(key: string, deleter: Worker): Promise<boolean> {
    await loader.call('holdLoad', key, 'old');
    await deleter.call('deleteKey', key);
    await loader.call('releaseLoad');
    const row = await reader.call('readThrough', key, 'new');
    if (row !== 'old' && row !== 'new') throw new Error(`${client}: ${key} gave neither row`);
    return row === 'old';
  }

  const loads: number[] = [];
  const leftOld = { sameProcess: 0, otherProcess: 0 };
  for (let round = 0; round < rounds; round++) {
    const counts = await Promise.all(
      workers.map((worker) => worker.call('countLoads', `cold:${round}`, CALLERS, LOAD_MS)),
    );
    loads.push(counts.reduce((sum, count) => sum + count));
    if (await leavesOld(`same:${round}`, loader)) leftOld.sameProcess++;
    if (await leavesOld(`other:${round}`, other)) leftOld.otherProcess++;
  }
  return { kind: 'conduct', client, processes: PROCESSES, callers: CALLERS, loads, leftOld };
}

export const PROMISES: readonly Case[] = (['Ringway cache', ...CACHE_PEERS] as const).map((client) => ({
  suite: 'promises',
  words: [client === 'Ringway cache' ? 'ringway' : client],
  run: async (rig, { rounds = 3 }) => [await observe(client, rig, rounds)],
}));
