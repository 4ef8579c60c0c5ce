import type { Address, RequestJob } from '../../job.ts';

export type Load = () => unknown;

/** One library behind one interface. A method returns the library's own promise wherever it can. */
export interface Client {
  /** Only a cache calls `load`, and only on a miss. */
  get(key: string, load: Load): Promise<unknown>;
  /** The values in the order of the keys, by the library's batch call if it has one. */
  getMany(keys: string[], load: Load): Promise<readonly unknown[] | ReadonlyMap<string, unknown>>;
  /** Gives `false` or `{ confirmed: false }` if it fails without rejecting. */
  set(key: string, value: unknown): Promise<unknown>;
  delete(key: string): Promise<unknown>;
  /** Takes the value out of a result, for a library that wraps it. */
  unwrap?(result: unknown): unknown;
}

export type Setup = Pick<RequestJob, 'valueBytes' | 'defaults'>;

export type OpenClient = (server: Address, setup: Setup) => Promise<Client>;

export const TTL_SECONDS = 3600;
export const TTL_MS = 1000 * TTL_SECONDS;

/** For every library that has a deadline by default. Some cases queue 128 MB, and none should fail for it. */
export const TIMEOUT_MS = 30_000;

/** Room for the longest queues and the largest values, unless the job asks for Ringway's defaults. */
export function ringwayLimits({ defaults }: Setup): { timeout?: number; maxValueBytes?: number } {
  return defaults ? {} : { timeout: TIMEOUT_MS, maxValueBytes: 8_000_000 };
}
