import type { Case } from '../case.ts';
import { LONG_WARM_UP, type RacePlan, raceCase, runRace } from '../race.ts';
import { releaseEntry } from '../rig/release.ts';
import { PAGE_ROWS, pageJob } from './pages.ts';
import { CACHE, MEMCACHED_CACHE, META, REDIS, row } from './rows.ts';

/** On a shared host one round can be twice as dear as the next, so a median needs many. */
const PACE = { rounds: 31, durationMs: 200, ...LONG_WARM_UP } as const;

function target(...given: Parameters<typeof row>): Case {
  return raceCase({ ...row(...given), ...PACE, suite: 'targets' });
}

/** No peer tracks dependencies, so the rival is an earlier release. It is built only if this case runs. */
function pageTarget(): Case {
  const name = { suite: 'targets', words: ['page'], inFlight: [32] } as const;
  const [ours, peer] = ['Ringway tracked page', 'release 0.2.0'] as const;
  const title = `Hit on a page with ${PAGE_ROWS} dependencies, 32 in flight`;
  return {
    ...name,
    async run(rig, settings) {
      const plan: RacePlan = {
        ...name,
        ...PACE,
        backend: 'redis',
        jobs: [pageJob(ours), { ...pageJob(peer), entry: await releaseEntry('0.2.0') }],
        comparisons: [{ title, ours, peers: [peer], target: 3 }],
      };
      return runRace(plan, rig, settings);
    },
  };
}

/** Each target is the least that is wanted of the best peer's CPU for an operation over Ringway's. */
export const TARGETS: readonly Case[] = [
  target('mixed redis', 'Mixed, Redis', CACHE, { work: 'mixed', target: 1.25 }),
  target('mixed memcached', 'Mixed, memcached', MEMCACHED_CACHE, { work: 'mixed', target: 1 }),
  target('hit', 'Hit', CACHE, { target: 2.5 }),
  target('fill', 'Cold fill', CACHE, { work: 'fill', target: 0.8 }),
  target('set', '`set` of an unseen key', CACHE, { work: 'insert', target: 0.8 }),
  pageTarget(),
  target('router-set', 'Router set of 10 KB, meta, 32 in flight', META, {
    work: 'set',
    valueBytes: 10_000,
    inFlight: 32,
    target: 1,
  }),
  target('router-get meta', 'Router get, meta', META, { target: 3 }),
  target('router-get redis', 'Router get, Redis', REDIS, { target: 1.5 }),
];
