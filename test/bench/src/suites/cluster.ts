import type { Case } from '../case.ts';
import { raceCase } from '../race.ts';
import { type Pairing, requestJobs } from './request-jobs.ts';

function clusterCase(work: 'get' | 'set', inFlight: readonly number[], pairing: Pairing): Case {
  return raceCase({
    suite: 'cluster',
    words: [work],
    backend: 'redis+cluster',
    jobs: requestJobs([pairing], { work, valueBytes: 100, batch: 1 }, Math.max(...inFlight)),
    comparisons: [pairing],
    inFlight,
    rounds: 15,
    durationMs: 600,
  });
}

export const CLUSTER: readonly Case[] = [
  clusterCase('get', [256], {
    title: 'Router get',
    ours: 'Ringway cluster',
    peers: ['node-redis cluster', 'ioredis cluster'],
    target: 1.5,
  }),
  clusterCase('set', [256, 1], {
    title: 'Router set, confirmed by the replica',
    ours: 'Ringway cluster',
    peers: ['Ringway without WAIT'],
  }),
];
