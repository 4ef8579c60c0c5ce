import type { FleetBackend } from 'ringway/testing';
import type { Case } from '../case.ts';
import { CLOSE_PACE, raceCase } from '../race.ts';
import { CACHE_PEERS, type Pairing, type Requests, requestJobs } from './request-jobs.ts';

const PACE = { suite: 'targets', rounds: 15, durationMs: 600 } as const;

/** One of Ringway's clients, its server and its peers. */
interface Field extends Pick<Pairing, 'ours' | 'peers'> {
  readonly word: string;
  readonly backend: FleetBackend;
}

const META: Field = { word: 'meta', backend: 'memcached', ours: 'Ringway meta', peers: ['memcache'] };
const MEMJS: Field = { word: 'memjs', backend: 'memcached', ours: 'Ringway memjs', peers: ['memcache'] };
const REDIS: Field = { word: 'redis', backend: 'redis', ours: 'Ringway Redis', peers: ['node-redis'] };
const CACHE: Field = { word: 'cache', backend: 'redis', ours: 'Ringway cache', peers: CACHE_PEERS };

const BATCH = { work: 'batch', batch: 100 } as const;

function row(title: string, field: Field, given: Partial<Requests>, target?: number, inFlight = 256): Case {
  const { word, backend, ours, peers } = field;
  const requests: Requests = { work: 'get', valueBytes: 100, batch: 1, ...given };
  const comparisons = [{ title, ours, peers, target }];
  const jobs = requestJobs(comparisons, requests, inFlight);
  return raceCase({ ...PACE, words: [word, requests.work], backend, jobs, comparisons, inFlight: [inFlight] });
}

const COORDINATE: Pairing = {
  title: '`getOrLoad` hit, against one with `coordinate: false`',
  ours: 'Ringway cache',
  peers: ['Ringway fixed'],
  target: 0.97,
};

export const TARGETS: readonly Case[] = [
  row('Router get, meta', META, {}, 3),
  row('Router get, memjs', { ...MEMJS, peers: ['memjs'] }, {}, 2),
  row('Router get, Redis', REDIS, {}, 1.5),
  row('Router get, meta, 1 in flight', META, {}, 0.9, 1),
  row('Router set, meta', META, { work: 'set' }, 1.2),
  row('Router set, memjs', MEMJS, { work: 'set' }, 0.8),
  row('Router set, Redis', REDIS, { work: 'set' }, 1.3),
  row('Router batch of 100, meta, 32 in flight', META, BATCH, 1.2, 32),
  row('Router batch of 100, Redis, 32 in flight', REDIS, BATCH, 0.85, 32),
  row('`getOrLoad` hit, one Redis node, a record', CACHE, {}, 4),
  row('`getOrLoad` hit, one Redis node, text', { ...CACHE, word: 'text' }, { text: true }, 4),
  row('Cache set, Redis, a key that it has seen', CACHE, { work: 'set' }, 0.8),
  row('Cache set, Redis, an unseen key', CACHE, { work: 'insert' }),
  row('Cold fill, Redis', CACHE, { work: 'fill' }, 1),
  raceCase({
    ...PACE,
    ...CLOSE_PACE,
    words: ['coordinate'],
    backend: 'redis',
    jobs: requestJobs([COORDINATE], { work: 'get', valueBytes: 100, batch: 1 }, 256),
    comparisons: [COORDINATE],
    inFlight: [256],
  }),
  raceCase({
    ...PACE,
    words: ['ring'],
    jobs: (['Ringway ring', 'hashring'] as const).map((client) => ({ kind: 'ring', client, nodes: 100 })),
    comparisons: [{ title: 'Ring lookup, 100 nodes', ours: 'Ringway ring', peers: ['hashring'], target: 10 }],
    inFlight: [1],
  }),
];
