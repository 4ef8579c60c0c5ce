import type { Case } from '../case.ts';
import { CLOSE_PACE, LONG_WARM_UP, type RacePlan, raceCase } from '../race.ts';
import { CACHE, type Field, MEMCACHED_CACHE, META, REDIS, ROW_PACE, row } from './rows.ts';

const MEMJS: Field = { ...META, ours: 'Ringway memjs' };
const META_CACHE: Field = { ...MEMCACHED_CACHE, ours: 'Ringway cache, meta' };
const COORDINATE: Field = { ...CACHE, peers: ['Ringway fixed'] };

const BATCH = { work: 'batch', batch: 100, inFlight: 32 } as const;
const FAR = { inFlight: 32, delayMs: 1 } as const;

const PLANS: readonly Omit<RacePlan, 'suite'>[] = [
  row('router-get memjs', 'Router get, memjs', { ...MEMJS, peers: ['memjs'] }, { target: 2 }),
  row('router-get meta', 'Router get, meta, 1 in flight', META, { inFlight: 1, target: 0.9 }),
  row('router-set meta', 'Router set, meta', META, { work: 'set', target: 1.2 }),
  row('router-set memjs', 'Router set, memjs', MEMJS, { work: 'set', target: 0.8 }),
  row('router-set redis', 'Router set, Redis', REDIS, { work: 'set', target: 1.3 }),
  row('batch meta', 'Router batch of 100, meta, 32 in flight', META, { ...BATCH, target: 1.2 }),
  row('batch redis', 'Router batch of 100, Redis, 32 in flight', REDIS, { ...BATCH, target: 0.85 }),
  { ...row('mixed meta', 'Mixed, memcached with `protocol=meta`', META_CACHE, { work: 'mixed' }), ...LONG_WARM_UP },
  row('text', 'Hit on text', CACHE, { text: true }),
  row('overwrite', '`set` of a stored key', CACHE, { work: 'set' }),
  { ...row('coordinate', 'Hit, against one with `coordinate: false`', COORDINATE, { target: 0.97 }), ...CLOSE_PACE },
  row('far mixed', 'Mixed, 1 ms away, 32 in flight', CACHE, { ...FAR, work: 'mixed' }),
  row('far hit', 'Hit, 1 ms away, 32 in flight', CACHE, FAR),
  row('far set', '`set` of an unseen key, 1 ms away, 32 in flight', CACHE, { ...FAR, work: 'insert' }),
  row('far fill', 'Cold fill, 1 ms away, 32 in flight', CACHE, { ...FAR, work: 'fill' }),
  {
    ...ROW_PACE,
    words: ['ring'],
    jobs: (['Ringway ring', 'hashring'] as const).map((client) => ({ kind: 'ring', client, nodes: 100 })),
    comparisons: [{ title: 'Ring lookup, 100 nodes', ours: 'Ringway ring', peers: ['hashring'], target: 10 }],
    inFlight: [1],
  },
];

export const DETAILS: readonly Case[] = PLANS.map((plan) => raceCase({ ...plan, suite: 'details' }));
