import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from './database.ts';
import type { Serve } from './failures.ts';

export const REQUESTS_PER_SECOND = 2000;
export const REPLAY_MS = 4000;
export const SLICE_MS = 100;

/** Sends requests at a steady rate, answered or not, as users do. Gives the database's queries in each slice of time. */
export async function replay(serve: Serve, database: Database): Promise<number[]> {
  const start = performance.now();
  const requests: Promise<void>[] = [];
  for (let elapsedMs = 0; elapsedMs < REPLAY_MS; await sleep(2)) {
    elapsedMs = Math.min(performance.now() - start, REPLAY_MS);
    while (requests.length < (elapsedMs * REQUESTS_PER_SECOND) / 1000) requests.push(serve(requests.length));
  }
  await Promise.all(requests);

  // The few queries that run after the last request was sent count in the last slice.
  const slices = new Array<number>(REPLAY_MS / SLICE_MS).fill(0);
  for (const time of database.queryTimes.filter((time) => time >= start)) {
    const slice = Math.min(Math.floor((time - start) / SLICE_MS), slices.length - 1);
    slices[slice] = (slices[slice] ?? 0) + 1;
  }
  return slices;
}
