import type { Family } from '../family.ts';
import type { RecordScenario } from './record/draw.ts';
import { recordParts } from './record/parts.ts';
import { drawRecordPlots, type Plot, type Stage } from './record/plots.ts';
import record from './record.ts';

const [P, Q, R] = [0, 1, 2];
const EVERYONE = [P, Q, R];
const THREE = ['m', 'a', 'b'];
const FOUR = [...THREE, 'c'];
const upkeep = { ejectAfter: 400, settleFor: 600 };

function cut({ step }: Stage, server: string, slots: number[], atMs: number, untilMs: number): void {
  step({ kind: 'partition', server, slots, trouble: 'refused', forMs: untilMs - atMs, atMs });
}

/** R is cut off with `b`, which then misses P's write. The other nodes lose the record before R reaches them again. */
function forgetEjection(stage: Stage, fromMs: number, writeAtMs: number): void {
  stage.call(100, Q, 'getOrLoadMany');
  cut(stage, 'b', [P, Q], fromMs, writeAtMs + 2000);
  for (const server of ['m', 'a']) cut(stage, server, [R], fromMs, writeAtMs + 500);
  stage.busy(fromMs, writeAtMs, [P]);
  stage.busy(fromMs, writeAtMs + 1500, [R]);
  stage.call(writeAtMs, P, 'write');
  stage.step({ kind: 'forget', servers: ['m', 'a'], atMs: writeAtMs + 400 });
  stage.call(writeAtMs + 1500, R, 'getMany');
}

/** The times allow for a view lease of 300 ms. A dead node has lost its keys after about a second. */
const PLOTS: Readonly<Record<string, Plot>> = {
  rollingDeployment: {
    nodes: THREE,
    upkeep,
    lay({ call, step, urlOf }) {
      call(100, P, 'getOrLoadMany');
      step({ kind: 'deploy', slot: R, url: urlOf(FOUR), atMs: 200 });
      call(400, R, 'write', P);
    },
  },
  otherAddresses: {
    nodes: THREE,
    upkeep,
    lay({ call, step, urlOf }) {
      call(100, P, 'getOrLoadMany');
      step({ kind: 'deploy', slot: R, url: urlOf(THREE, 2), atMs: 200 });
      call(400, R, 'write', P);
      step({ kind: 'settle', url: urlOf(THREE), atMs: 600 });
    },
  },
  canary: {
    nodes: THREE,
    upkeep: { ...upkeep, mustRest: true },
    lay({ busy, call, step, urlOf }) {
      step({ kind: 'deploy', slot: R, url: urlOf(FOUR), atMs: 100 });
      busy(200, 1600, [P, R]);
      call(1500, R, 'write', P);
    },
  },
  scriptWhileIdle: {
    nodes: FOUR,
    upkeep: { ...upkeep, mustRest: true },
    lay({ busy, call, step, urlOf }) {
      call(100, P, 'getOrLoadMany');
      step({ kind: 'deploy', slot: R, url: urlOf(['m', 'a']), atMs: 400 });
      busy(500, 1700, [R]);
      call(1700, R, 'write', P);
    },
  },
  cutOffWithTheEjected: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', [P, Q], 200, 3000);
      for (const server of ['m', 'a']) cut(stage, server, [R], 200, 3000);
      stage.busy(200, 2400, [P, R]);
      stage.call(2300, P, 'write', R, 'getMany');
    },
  },
  evenSplit: {
    nodes: FOUR,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      for (const server of ['b', 'c']) cut(stage, server, [P, Q], 200, 3000);
      for (const server of ['m', 'a']) cut(stage, server, [R], 200, 3000);
      stage.busy(200, 2400, [P, R]);
      stage.call(2200, R, 'getOrLoadMany');
      for (let atMs = 2300; atMs < 2500; atMs += 40) stage.call(atMs, P, 'set', R, 'getMany');
    },
  },
  returnedWithOldEntries: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', EVERYONE, 200, 2000);
      stage.busy(200, 4200, [Q]);
      stage.call(1800, P, 'write');
      stage.call(4200, R, 'getMany');
    },
  },
  ejectedTwice: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      cut(stage, 'b', EVERYONE, 100, 1700);
      stage.busy(100, 5400, [Q]);
      stage.call(1500, P, 'getOrLoadMany');
      stage.call(3800, Q, 'write');
      cut(stage, 'b', EVERYONE, 3900, 6000);
      stage.call(5400, R, 'getMany');
    },
  },
  fullNodeKeepsItsCopy: {
    nodes: ['m', 'a'],
    upkeep,
    lay(stage) {
      stage.step({ kind: 'fill', server: 'a', atMs: 100 });
      stage.propose(200, P, ['a', 'b']);
      stage.call(1500, P, 'getOrLoadMany');
      cut(stage, 'm', EVERYONE, 1600, 3000);
      for (let atMs = 1900; atMs < 2100; atMs += 40) stage.call(atMs, R, 'set', P, 'getMany');
    },
  },
  ejectionForgotten: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', [P, Q], 200, 4000);
      for (const server of ['m', 'a']) cut(stage, server, [R], 200, 2700);
      stage.busy(200, 1900, [P]);
      stage.busy(200, 3600, [R]);
      stage.call(1900, P, 'write');
      stage.step({ kind: 'forget', servers: ['m', 'a'], atMs: 2600 });
      stage.call(3600, R, 'getMany');
    },
  },
  ejectionForgottenWhileDown: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', [P, Q], 200, 4000);
      cut(stage, 'b', [R], 600, 2900);
      stage.busy(200, 1900, [P]);
      stage.call(1900, P, 'write');
      stage.step({ kind: 'forget', servers: ['m', 'a'], atMs: 2600 });
      stage.busy(2700, 3800, [R]);
      stage.call(3800, R, 'getMany');
    },
  },
  ejectionJustMissed: {
    nodes: THREE,
    upkeep: { ...upkeep, ejectAfter: 2000 },
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', [P, Q], 200, 5000);
      cut(stage, 'b', [R], 200, 3600);
      for (const server of ['m', 'a']) cut(stage, server, [R], 2100, 3800);
      stage.busy(200, 3200, [P]);
      stage.busy(200, 4600, [R]);
      stage.call(3200, P, 'write');
      stage.step({ kind: 'forget', servers: ['m', 'a'], atMs: 3700 });
      stage.call(4600, R, 'getMany');
    },
  },
  ejectionForgottenByAll: {
    nodes: THREE,
    upkeep,
    lay(stage) {
      stage.call(100, P, 'getOrLoadMany');
      cut(stage, 'b', [P, Q], 200, 4000);
      stage.busy(200, 1900, [P]);
      stage.call(1900, P, 'write');
      stage.step({ kind: 'forget', servers: THREE, atMs: 2600 });
      stage.busy(2700, 3800, [R]);
      stage.call(3800, R, 'getMany');
    },
  },
  ejectionUnknownToACommand: {
    nodes: THREE,
    upkeep: { ...upkeep, settleFor: 30_000 },
    ejectAfterOf: { R1: Infinity },
    lay(stage) {
      stage.step({ kind: 'deploy', slot: R, url: stage.urlOf(THREE), atMs: 100 });
      forgetEjection(stage, 400, 2100);
    },
  },
  ejectionByAHastierProcess: {
    nodes: THREE,
    upkeep: { ...upkeep, ejectAfter: 4000 },
    ejectAfterOf: { P1: 400 },
    lay(stage) {
      stage.busy(100, 400, [R]);
      stage.step({ kind: 'deploy', slot: P, url: stage.urlOf(THREE), atMs: 450 });
      forgetEjection(stage, 400, 2100);
    },
  },
  brokenRoute: {
    nodes: THREE,
    upkeep: { ...upkeep, mustRest: true },
    lay(stage) {
      cut(stage, 'b', [R], 100, 1600);
      stage.busy(100, 1600, [P, R]);
      stage.call(1500, P, 'write', R);
    },
  },
  ejectionAfterAVeto: {
    nodes: THREE,
    upkeep: { ...upkeep, ejectAfter: 6000 },
    lay(stage) {
      cut(stage, 'b', [P, Q], 200, 2300);
      cut(stage, 'm', [R], 200, 2300);
      stage.busy(200, 2300, [P, R]);
      forgetEjection(stage, 2300, 7600);
    },
  },
};

const { length } = Object.keys(PLOTS);

/** One case of a deployment or an ejection in each scenario, with no option but the pace. */
export default {
  draw: drawRecordPlots(PLOTS),
  parts: recordParts,
  edits: record.edits,
  quickSeeds: 2 * length,
  floors: { 'confirmed writes': length, ejections: 6 },
} satisfies Family<RecordScenario>;
