import type { Family } from '../family.ts';
import type { RecordScenario } from './record/draw.ts';
import { recordParts } from './record/parts.ts';
import { drawRecordPlots, type Plot, type Stage } from './record/plots.ts';
import record from './record.ts';

const [P, Q, R] = [0, 1, 2];
const ALL = ['m', 'a', 'b'];

/** The fleet grows while R is idle, and P then holds every key. */
function growWhileIdle({ call, propose }: Stage): void {
  call(100, P, 'getOrLoadMany');
  propose(700, P, ALL);
  call(2200, P, 'getOrLoadMany');
}

/** The times allow for a view lease of 300 ms, which a call renews once 150 have passed. */
const PLOTS: Readonly<Record<string, Plot>> = {
  readAfterSleep: {
    lay(stage) {
      growWhileIdle(stage);
      stage.call(2300, P, 'write');
      stage.call(2400, R, stage.chance.pick(['get', 'getMany']));
    },
  },
  writeStalledThroughChange: {
    switchForMs: 600,
    lay({ call, propose, step }) {
      call(100, R, 'getOrLoadMany');
      call(200, R, 'delete');
      step({ kind: 'stop', slot: R, forMs: 2000, atMs: 200 });
      propose(250, P, ALL);
      call(800, P, 'getMany');
      call(2400, P, 'getMany');
    },
  },
  readBehindStalledRead: {
    lay({ call, propose, step }) {
      call(100, P, 'getOrLoadMany');
      call(200, R, 'get');
      step({ kind: 'stop', slot: R, forMs: 2000, atMs: 200 });
      propose(250, P, ALL);
      call(1900, P, 'write', R, 'get');
    },
  },
  copyStalledThroughChange: {
    switchForMs: 600,
    lay({ call, propose, step, chance }) {
      call(100, P, 'getOrLoadMany');
      propose(200, R, ALL);
      call(700, R, 'getMany');
      step({ kind: 'stop', slot: R, forMs: 1800, atMs: 700 + chance.between(2, 12) });
      call(800, P, 'touch');
      call(2200, P, 'write');
      call(2700, P, 'getMany');
    },
  },
  writeOnLastView: {
    lay({ call, propose }) {
      call(1000, Q, 'getMany');
      propose(1010, P, ALL);
      call(1180, P, 'getOrLoadMany');
      call(1250, Q, 'delete', P);
    },
  },
  clearOnLastView: {
    lay({ call, chance }) {
      call(100, P, 'getOrLoadMany');
      call(1000, Q, 'getMany');
      call(1000 + chance.between(5, 60), P, 'clear', Q, 'getMany');
      call(2400, R, 'getMany');
    },
  },
  clearReplacedByRival: {
    nodes: ['m', 'a'],
    lay({ call, step }) {
      call(100, P, 'getOrLoadMany');
      for (const slot of [P, Q, R]) call(1000, slot, 'getMany');
      call(1040, P, 'clear', R, 'getMany');
      step({ kind: 'forget', servers: ['m', 'a'], atMs: 1075 });
      for (const atMs of [1080, 1110]) call(atMs, Q, 'clear');
    },
  },
  clearInARivalsEpoch: {
    nodes: ['m', 'a'],
    lay({ call, step }) {
      for (const slot of [P, Q, R]) call(1000, slot, 'getMany');
      call(1020, Q, 'clear');
      call(1060, Q, 'getOrLoadMany');
      step({ kind: 'forget', servers: ['m', 'a'], atMs: 1110 });
      call(1115, P, 'clear', R, 'getMany');
    },
  },
  clearDuringChange: {
    switchForMs: 600,
    lay({ call, propose, chance }) {
      call(100, P, 'getOrLoadMany');
      propose(200, P, ALL);
      const atMs = chance.between(150, 1400);
      call(atMs, Q, 'clear', P, 'getMany');
      call(atMs + chance.between(0, 400), R, chance.pick(['clear', 'getOrLoadMany']));
      for (const slot of [P, Q, R]) call(3500, slot, 'getMany');
    },
  },
  thereAndBack: {
    lay(stage) {
      growWhileIdle(stage);
      stage.call(2300, P, 'write');
      stage.propose(2400, P, ['m']);
      stage.call(3000, R, 'getMany');
    },
  },
  leaseOnLapsedView: {
    lay({ call, propose, step }) {
      call(100, R, 'getOrLoad');
      step({ kind: 'stop', slot: R, forMs: 1940, atMs: 101 });
      propose(150, P, ALL);
      call(2000, Q, 'getMany');
      propose(2010, P, ['m']);
      call(2110, Q, 'write');
      call(2700, P, 'getMany');
    },
  },
  struckButReachable: {
    nodes: ['m', 'a'],
    lay({ call, propose, step }) {
      call(100, P, 'getOrLoadMany');
      step({ kind: 'partition', server: 'a', slots: [P], trouble: 'refused', forMs: 2000, atMs: 200 });
      call(210, P, 'getMany');
      propose(320, P, ['m']);
      call(400, Q, 'getMany');
      for (let atMs = 650; atMs < 750; atMs += 30) call(atMs, P, 'delete', Q);
    },
  },
  struckAndListedAgain: {
    switchForMs: 5000,
    lay({ call, propose, step }) {
      propose(100, P, ['m', 'a']);
      call(600, P, 'getOrLoadMany');
      step({ kind: 'partition', server: 'a', slots: [P, Q, R], trouble: 'refused', forMs: 500, atMs: 700 });
      call(710, P, 'getMany');
      propose(750, P, ['m']);
      propose(900, P, ['m', 'a']);
      call(1330, P, 'write');
      call(2300, P, 'getMany');
    },
  },
  evictedDuringAnnounce: {
    nodes: ['m', 'a'],
    // The times hold for a fleet that does not begin to eject as it grows to three.
    upkeep: { ejectAfter: Infinity, settleFor: 30_000 },
    lay({ call, propose, step }) {
      call(1000, R, 'getMany');
      propose(1030, P, ALL);
      step({ kind: 'forget', servers: ALL, atMs: 1140 });
      call(1158, R, 'getMany');
      call(1372, Q, 'getMany');
      call(1405, Q, 'getOrLoadMany');
      call(1445, R, 'delete', Q);
    },
  },
  restoredAfterSleep: {
    nodes: ['m', 'a'],
    lay(stage) {
      growWhileIdle(stage);
      stage.step({ kind: 'forget', servers: ALL, atMs: 2260 });
      stage.call(2265, R, 'delete', P);
      for (const atMs of [2370, 2700, 3600]) stage.call(atMs, P, 'getMany');
    },
  },
  movedWhileCutOff: {
    lay({ call, propose, step }) {
      step({ kind: 'partition', server: 'm', slots: [P], trouble: 'refused', forMs: 1400, atMs: 200 });
      call(210, P, 'getMany');
      propose(320, P, ['a']);
      for (let atMs = 300; atMs < 2400; atMs += 200) call(atMs, Q, 'get');
      call(1300, P, 'getOrLoadMany');
      call(1550, Q, 'write');
      propose(1900, P, ALL);
      call(3200, P, 'getMany');
    },
  },
  foundedOnOldUrl: {
    lay(stage) {
      growWhileIdle(stage);
      stage.step({ kind: 'forget', servers: ALL, atMs: 3000 });
      stage.step({ kind: 'crash', slot: R, atMs: 3010 });
      stage.call(3400, R, 'delete');
      for (const atMs of [3500, 4200]) stage.call(atMs, P, 'getMany');
    },
  },
};

const NAMES = Object.keys(PLOTS);

/** One narrow race around the record in each scenario. */
export default {
  draw: drawRecordPlots(PLOTS),
  parts: recordParts,
  edits: record.edits,
  quickSeeds: 6 * NAMES.length,
  floors: { 'confirmed writes': 4 * NAMES.length },
} satisfies Family<RecordScenario>;
