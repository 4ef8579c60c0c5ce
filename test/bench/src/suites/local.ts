import type { Case } from '../case.ts';
import type { LocalJob } from '../job.ts';
import { raceCase } from '../race.ts';
import { type Pairing, requestJobs } from './request-jobs.ts';

const PACE = { suite: 'local', inFlight: [1], rounds: 15, durationMs: 120 } as const;
const WORKS = ['get', 'set', 'mixed'] as const;

function localCase(work: LocalJob['work'], entries: number, size: string, expiring: boolean): Case {
  const clients = ['Ringway lru', 'Ringway default', 'lru-cache'] as const;
  return raceCase({
    ...PACE,
    words: [work, size, expiring ? 'ttl' : 'no-ttl'],
    jobs: clients.map((client) => ({ kind: 'local', client, work, entries, expiring })),
    comparisons: [
      { title: '`lru`', ours: 'Ringway lru', peers: ['lru-cache'], target: 1 },
      { title: 'Default policy', ours: 'Ringway default', peers: ['lru-cache'], target: 0.7 },
    ],
  });
}

const TIER: Pairing = {
  title: '`getOrLoad` hit, local tier',
  ours: 'Ringway local tier',
  peers: ['bentocache memory'],
  target: 1,
};

export const LOCAL: readonly Case[] = [
  ...WORKS.flatMap((work) => [
    localCase(work, 10_000, '10k', false),
    localCase(work, 10_000, '10k', true),
    localCase(work, 100_000, '100k', false),
    localCase(work, 1_000_000, '1M', false),
  ]),
  raceCase({
    ...PACE,
    durationMs: 300,
    words: ['tier'],
    backend: 'redis',
    offline: true,
    jobs: requestJobs([TIER], { work: 'get', valueBytes: 100, batch: 1 }, 1),
    comparisons: [TIER],
  }),
];
