import type { FleetBackend } from 'ringway/testing';
import type { Case } from '../case.ts';
import type { ClientName } from '../job.ts';
import { runRace } from '../race.ts';
import { formatMicroseconds, formatNumber } from '../report/numbers.ts';
import type { Entrant, Figure, Race } from '../results.ts';
import { median, pairedRatio } from '../statistics.ts';
import { type Requests, requestJob } from './request-jobs.ts';

interface Step {
  readonly word: string;
  readonly title: string;
  readonly from: Requests;
  readonly to: Requests;
}

/** Ten times the work takes 10 times as long if time is linear, and 100 if quadratic. The rest is for CPU caches. */
const MOST_GROWTH = 15;

const STEPS: readonly Step[] = [
  {
    word: 'get',
    title: 'a get of 5 MB against 500 KB',
    from: { work: 'get', valueBytes: 500_000, batch: 1 },
    to: { work: 'get', valueBytes: 5_000_000, batch: 1 },
  },
  {
    word: 'set',
    title: 'a set of 5 MB against 500 KB',
    from: { work: 'set', valueBytes: 500_000, batch: 1 },
    to: { work: 'set', valueBytes: 5_000_000, batch: 1 },
  },
  {
    word: 'batch',
    title: 'a batch of 1,000 keys against 100',
    from: { work: 'batch', valueBytes: 100, batch: 100 },
    to: { work: 'batch', valueBytes: 100, batch: 1000 },
  },
];

export const SUBJECTS: readonly (readonly [word: string, client: ClientName, backend: FleetBackend])[] = [
  ['meta', 'Ringway meta', 'memcached'],
  ['memjs', 'Ringway memjs', 'memcached'],
  ['redis', 'Ringway Redis', 'redis'],
  ['cache', 'Ringway cache', 'redis'],
];

function growthOf({ entrants }: Race, title: string): Figure {
  const [small, large] = (entrants as [Entrant, Entrant]).map(({ samples }) =>
    samples.map((sample) => 1e6 / sample.perSecond),
  ) as [number[], number[]];
  const growth = pairedRatio(large, small);
  const detail = `${formatNumber(growth.least)}–${formatNumber(growth.most)}; ${formatMicroseconds(median(large))} against ${formatMicroseconds(median(small))}`;
  return { kind: 'figure', title, value: growth.median, unit: '×', atMost: MOST_GROWTH, detail };
}

/** Time against the size of a value and of a batch. */
export const GROWTH: readonly Case[] = STEPS.flatMap((step) =>
  SUBJECTS.map(([word, client, backend]): Case => {
    const name = { suite: 'scaling', words: ['growth', word, step.word] } as const;
    const jobs = [step.from, step.to].map((requests) => requestJob(client, requests, 1));
    const plan = { ...name, backend, jobs, comparisons: [], inFlight: [1], rounds: 3, durationMs: 150 };
    return {
      ...name,
      run: async (rig, settings) =>
        (await runRace(plan, rig, settings)).map((outcome) =>
          outcome.kind === 'race' ? growthOf(outcome, `${client}: time of ${step.title}`) : outcome,
        ),
    };
  }),
);
