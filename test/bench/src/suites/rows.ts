import type { FleetBackend } from 'ringway/testing';
import type { RacePlan } from '../race.ts';
import { CACHE_PEERS, type Pairing, type Requests, requestJobs } from './request-jobs.ts';

/** One of Ringway's clients, its server and its peers. */
export interface Field extends Pick<Pairing, 'ours' | 'peers'> {
  readonly backend: FleetBackend;
}

export const META: Field = { backend: 'memcached', ours: 'Ringway meta', peers: ['memcache'] };
export const REDIS: Field = { backend: 'redis', ours: 'Ringway Redis', peers: ['node-redis', 'ioredis'] };
export const CACHE: Field = { backend: 'redis', ours: 'Ringway cache', peers: CACHE_PEERS };
export const MEMCACHED_CACHE: Field = {
  backend: 'memcached',
  ours: 'Ringway cache, memjs',
  peers: ['memcache with JSON'],
};

export const ROW_PACE = { rounds: 9, durationMs: 400 } as const;

export interface RowOptions extends Partial<Requests> {
  readonly inFlight?: number;
  readonly delayMs?: number;
  readonly target?: number;
}

/** One line of a table: gets of 100 bytes with 256 in flight, unless stated, and Ringway with its default options. */
export function row(words: string, title: string, field: Field, options: RowOptions = {}): Omit<RacePlan, 'suite'> {
  const { backend, ours, peers } = field;
  const { inFlight = 256, delayMs, target, ...given } = options;
  const comparisons = [{ title, ours, peers, target }];
  const jobs = requestJobs(comparisons, { work: 'get', valueBytes: 100, batch: 1, defaults: true, ...given }, inFlight);
  return { ...ROW_PACE, words: words.split(' '), backend, delayMs, jobs, comparisons, inFlight: [inFlight] };
}
