import type { Case } from '../case.ts';
import type { RequestJob } from '../job.ts';
import { raceCase } from '../race.ts';
import { CACHE_PEERS, type Pairing, requestJobs } from './request-jobs.ts';

function trafficCase(work: RequestJob['work'], what: string, inFlight: number, delayMs?: number): Case {
  const title = `${what}, ${inFlight} in flight${delayMs ? `, ${delayMs} ms away` : ''}`;
  const pairing: Pairing = { title, ours: 'Ringway cache', peers: CACHE_PEERS };
  return raceCase({
    suite: 'traffic',
    words: [work, delayMs ? 'far' : 'near'],
    backend: 'redis',
    delayMs,
    jobs: requestJobs([pairing], { work, valueBytes: 100, batch: 1 }, inFlight),
    comparisons: [pairing],
    inFlight: [inFlight],
    rounds: 9,
    durationMs: 400,
  });
}

export const TRAFFIC: readonly Case[] = [
  trafficCase('mixed', 'Mixed', 256),
  trafficCase('mixed', 'Mixed', 32, 1),
  trafficCase('get', 'Hit', 32, 1),
  trafficCase('set', '`set` of a key that it has seen', 32, 1),
  trafficCase('insert', '`set` of an unseen key', 32, 1),
  trafficCase('fill', 'Cold fill', 32, 1),
];
