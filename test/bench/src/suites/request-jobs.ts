import type { ClientName, RequestJob } from '../job.ts';
import type { Comparison } from '../results.ts';

export const CACHE_PEERS = ['cache-manager', 'bentocache', 'cachified', 'layered-loader'] as const;

const USUAL_KEYS = 10_000;
const USUAL_STORED_BYTES = 10_000_000;

export interface Pairing extends Comparison {
  readonly ours: ClientName;
  readonly peers: readonly ClientName[];
}

export type Requests = Pick<RequestJob, 'work' | 'valueBytes' | 'text' | 'defaults' | 'batch'>;

/** It has at least as many keys as are in flight, so that no library saves work by merging reads of one key. */
export function requestJob(client: ClientName, requests: Requests, inFlight: number): RequestJob {
  const usual = Math.min(USUAL_KEYS, Math.floor(USUAL_STORED_BYTES / requests.valueBytes));
  return { kind: 'requests', client, ...requests, keys: Math.max(usual, inFlight * requests.batch) };
}

/** The same job for each client that the pairings name. */
export function requestJobs(pairings: readonly Pairing[], requests: Requests, inFlight: number): RequestJob[] {
  const clients = new Set([...pairings.map(({ ours }) => ours), ...pairings.flatMap(({ peers }) => peers)]);
  return [...clients].map((client) => requestJob(client, requests, inFlight));
}
