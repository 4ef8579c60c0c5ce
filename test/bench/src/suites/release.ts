import type { Case } from '../case.ts';
import { type CurrentName, RELEASE } from '../job.ts';
import { CLOSE_PACE, raceCase } from '../race.ts';
import { type Pairing, type Requests, requestJobs } from './request-jobs.ts';

function releaseCase(word: string, title: string, ours: CurrentName, inFlight: number, work: Partial<Requests>): Case {
  const pairing: Pairing = { title: `${title}, ${inFlight} in flight`, ours, peers: [`${ours} ${RELEASE}`] };
  const race = raceCase({
    suite: 'release',
    words: [word],
    backend: 'redis',
    offline: ours === 'Ringway local tier',
    jobs: requestJobs([pairing], { work: 'get', valueBytes: 100, batch: 1, ...work }, inFlight),
    comparisons: [pairing],
    inFlight: [inFlight],
    ...CLOSE_PACE,
  });
  return {
    ...race,
    async run(rig, ...rest) {
      await rig.installRelease();
      return race.run(rig, ...rest);
    },
  };
}

export const AGAINST_RELEASE: readonly Case[] = [
  releaseCase('record', '`getOrLoad` hit, a record', 'Ringway cache', 256, {}),
  releaseCase('text', '`getOrLoad` hit, text', 'Ringway cache', 256, { text: true }),
  releaseCase('tagged', '`getOrLoad` hit, one tag', 'Ringway tagged', 256, {}),
  releaseCase('tier', '`getOrLoad` hit, local tier', 'Ringway local tier', 1, {}),
  releaseCase('batch', 'Batch of 100', 'Ringway cache', 32, { work: 'batch', batch: 100 }),
  releaseCase('fill', 'Cold fill', 'Ringway cache', 256, { work: 'fill' }),
  releaseCase('set', '`set`', 'Ringway cache', 256, { work: 'set' }),
  releaseCase('router', 'Router get', 'Ringway Redis', 256, {}),
];
