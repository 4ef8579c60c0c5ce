import type { FleetBackend } from 'ringway/testing';
import type { Case } from '../case.ts';
import { raceCase } from '../race.ts';
import { formatSize } from '../report/numbers.ts';
import { CACHE_PEERS, type Pairing, type Requests, requestJobs } from './request-jobs.ts';

interface Field {
  readonly word: string;
  readonly backend: FleetBackend;
  readonly pairings: readonly Pairing[];
  /** Run as well where Ringway's defaults compress, which no peer does. */
  readonly uncompressed?: Pairing;
}

/** A case that would have more than this in flight is left out. */
export const MAX_BYTES_IN_FLIGHT = 128_000_000;

const COMPRESSED_ABOVE_BYTES = 16_384;
const IN_FLIGHT = [256, 32, 1];
const VALUE_BYTES = [100, 10_000, 500_000];
const WORKS = ['get', 'set', 'batch', 'fill'] as const;

const FIELDS: readonly Field[] = [
  {
    word: 'memcached',
    backend: 'memcached',
    pairings: [
      { title: 'Router on meta', ours: 'Ringway meta', peers: ['memcache', 'memjs'] },
      { title: 'Router on memjs', ours: 'Ringway memjs', peers: ['memcache', 'memjs'] },
    ],
  },
  {
    word: 'redis',
    backend: 'redis',
    pairings: [{ title: 'Router on Redis', ours: 'Ringway Redis', peers: ['node-redis', 'ioredis'] }],
  },
  {
    word: 'cache',
    backend: 'redis',
    pairings: [{ title: 'Cache on Redis', ours: 'Ringway cache', peers: CACHE_PEERS }],
    uncompressed: { title: 'Cache on Redis, compression off', ours: 'Ringway uncompressed', peers: CACHE_PEERS },
  },
];

function matrixCase({ word, backend, pairings, uncompressed }: Field, requests: Requests): Case {
  const { work, valueBytes, batch } = requests;
  const comparisons = uncompressed && valueBytes > COMPRESSED_ABOVE_BYTES ? [...pairings, uncompressed] : pairings;
  const inFlight = IN_FLIGHT.filter((count) => count * batch * valueBytes <= MAX_BYTES_IN_FLIGHT);
  return raceCase({
    suite: 'matrix',
    words: [word, work, formatSize(valueBytes).replace(' ', '')],
    backend,
    jobs: requestJobs(comparisons, requests, Math.max(...inFlight)),
    comparisons,
    inFlight,
    rounds: 3,
    durationMs: 150,
  });
}

export const MATRIX: readonly Case[] = FIELDS.flatMap((field) =>
  WORKS.flatMap((work) =>
    VALUE_BYTES.map((valueBytes) => matrixCase(field, { work, valueBytes, batch: work === 'batch' ? 100 : 1 })),
  ),
);
