import { Chance } from '../chance.ts';
import type { Family } from '../family.ts';
import { type CallName, drawCall } from '../scenario.ts';
import { drawRecordSetting, type RecordScenario } from './record/draw.ts';
import { recordParts } from './record/parts.ts';
import record from './record.ts';

const THEMES = ['deployments', 'ejections', 'splits', 'everything'] as const;
/** Every list has two of these, so that any two lists have a node in common. */
const CORE = ['m', 'a', 'b'];
const SPARE = ['c', 'd'];
const EVERYONE = [0, 1, 2];
const CALLS: CallName[] = ['getOrLoadMany', 'getOrLoadMany', 'getMany', 'get', 'write', 'write', 'delete', 'set'];
const BEATS = 14;
const QUICK_SEEDS = 16;

function draw(seed: number): RecordScenario {
  const chance = new Chance(seed);
  const theme = THEMES[seed % THEMES.length];
  const has = (own: typeof theme) => theme === own || chance.odds(theme === 'everything' ? 0.7 : 0.15);
  const [deploys, dies, splits] = (['deployments', 'ejections', 'splits'] as const).map(has);
  const [forgets, stops] = [chance.odds(0.25), chance.odds(0.25)];
  const usual = drawRecordSetting(seed, chance);
  const replicas = chance.pick([1, 1, 2]);
  const urlOf = (nodes: readonly string[], copies = replicas) =>
    `${usual.backend}://${nodes.map((node) => `${node}:1`)}?replicas=${copies}`;
  const first = [...CORE, ...SPARE.filter(() => chance.odds(0.3))];
  const setting = {
    ...usual,
    theme,
    replicas,
    url: urlOf(first),
    announceForMs: 0,
    switchForMs: chance.pick([0, 600]),
  };
  const steps: RecordScenario['steps'][number][] = [];
  const callers = chance.pick([EVERYONE, [0, 0, 0, 1, 1, 1, 2]]);
  const servers = new Set(first);
  let [atMs, healedMs, url] = [400, 0, setting.url];

  const cut = (server: string, slots: number[], forMs: number) => {
    healedMs = Math.max(healedMs, atMs + forMs);
    steps.push({ kind: 'partition', server, slots, trouble: chance.pick(['refused', 'refused', 'lost']), forMs, atMs });
  };
  const call = (name: CallName, slot = chance.pick(callers)) => {
    const drawn = drawCall(setting, chance, name);
    const keys = name === 'set' || name === 'get' ? drawn.keys : usual.keys;
    const follower = chance.odds(0.6) ? chance.pick(callers) : undefined;
    steps.push({ ...drawn, slot, keys, follower, leavesRow: true, withinMs: Infinity, atMs });
  };
  const deploy = () => {
    const dropped = chance.odds(0.3) ? chance.pick(CORE) : undefined;
    const added = dropped ? chance.some(SPARE) : SPARE.filter(() => chance.odds(0.5));
    for (const server of added) servers.add(server);
    const next = urlOf([...CORE.filter((node) => node !== dropped), ...added], chance.odds(0.15) ? 2 : replicas);
    // A canary reaches one process, and a rollout all of them.
    const slots = chance.odds(0.3) ? [chance.pick(EVERYONE)] : EVERYONE;
    if (slots === EVERYONE) url = next;
    for (const slot of slots) {
      atMs += chance.between(0, 200);
      steps.push({ kind: 'deploy', slot, url: next, atMs });
    }
    atMs += 300;
  };

  call('getOrLoadMany');
  for (let beat = 0; beat < BEATS; beat++) {
    atMs += chance.between(10, chance.pick([200, 600, 1200]));
    // A process that starts while it reaches no copy of the record is an exception to the promise.
    if (deploys && atMs > healedMs && chance.odds(0.3)) deploy();
    const all = [...servers];
    if (dies && chance.odds(0.22))
      cut(chance.pick(all), chance.pick([EVERYONE, EVERYONE, [0], [0, 1]]), chance.between(300, 2500));
    if (splits && chance.odds(0.15)) {
      const [apart, forMs] = [chance.some(all, 0.3), chance.between(500, 2500)];
      for (const server of all) cut(server, apart.includes(server) ? [0, 1] : [2], forMs);
    }
    if (forgets && atMs > healedMs && chance.odds(0.2)) steps.push({ kind: 'restart', server: chance.pick(all), atMs });
    if (stops && chance.odds(0.15)) {
      const forMs = chance.between(300, 2500);
      healedMs = Math.max(healedMs, atMs + forMs);
      steps.push({ kind: 'stop', slot: 2, forMs, atMs });
    }
    atMs += chance.between(0, 20);
    call(chance.pick(CALLS));
  }
  for (const slot of chance.some(EVERYONE)) steps.push({ kind: 'busy', slot, forMs: atMs, atMs: 100 });
  atMs = Math.max(atMs, healedMs) + 400;
  for (const slot of EVERYONE) steps.push({ kind: 'deploy', slot, url, atMs });
  steps.push({ kind: 'settle', url, atMs: atMs + 800 });
  return { ...setting, discovers: false, upkeep: { ejectAfter: chance.pick([300, 600]), settleFor: 600 }, steps };
}

/** Processes with no option but the pace, through deployments, canaries, dead nodes and split networks. */
export default {
  draw,
  parts: recordParts,
  edits: record.edits,
  quickSeeds: QUICK_SEEDS,
  floors: {
    'hits after a confirmed write': 3 * QUICK_SEEDS,
    'changes of the fleet': QUICK_SEEDS,
    ejections: 3,
    'new generations': 0,
    'returns to full service': QUICK_SEEDS,
  },
} satisfies Family<RecordScenario>;
