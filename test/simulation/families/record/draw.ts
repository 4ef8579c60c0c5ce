import { Chance } from '../../chance.ts';
import { type CallName, drawCall, drawSetting, type Key, type Scenario } from '../../scenario.ts';

export const LEASE_MS = 300;
export const POLL_MS = 100;

/** Every list has this node, and every process reaches it, since the promise ends where two processes share none. */
const SHARED = 'm';
const OTHERS = ['a', 'b', 'c'];
const THEMES = ['discovery', 'proposals', 'dead nodes', 'lost records', 'stops', 'everything'] as const;
const CALLS: CallName[] = ['getOrLoadMany', 'getOrLoadMany', 'getMany', 'write', 'write', 'delete', 'set', 'update'];
const BEATS = 16;

type Happening =
  /** What discovery tells these processes from now on. Without a URL, their look-ups fail. */
  | { kind: 'answer'; slots: number[]; url: string | undefined }
  | { kind: 'propose'; slot: number; url: string }
  /** The process is frozen, as by SIGSTOP. */
  | { kind: 'stop'; slot: number; forMs: number }
  | { kind: 'forget'; servers: string[] }
  /** A process on this URL replaces the slot's. */
  | { kind: 'deploy'; slot: number; url: string }
  | { kind: 'busy'; slot: number; forMs: number }
  /** The server refuses to store the record from now on, as a full one does. */
  | { kind: 'fill'; server: string }
  /** Once the faults are over, all processes must agree on this fleet and serve. */
  | { kind: 'settle'; url: string };

export type RecordStep = Happening & { readonly atMs: number };
export type RecordScenario = Scenario<RecordStep> & {
  readonly discovers: boolean;
  /** Set if the processes have no option but the pace. With `mustRest`, nothing is a reason to change the fleet. */
  readonly upkeep?:
    | { readonly ejectAfter: number; readonly settleFor: number; readonly mustRest?: boolean }
    | undefined;
  /** The processes that have an `ejectAfter` of their own, by name. */
  readonly ejectAfterOf?: Readonly<Record<string, number>> | undefined;
};

/** Entries last, so that one which a write has missed is still there to be found. */
export function drawRecordSetting(seed: number, chance: Chance) {
  const usual = drawSetting(seed, chance, 'faults');
  const keys = Array.from({ length: 4 }, (_, index): Key => {
    return { name: `k${chance.between(0, 999)}${index}`, tags: chance.odds(0.1) ? ['red'] : [], exists: true };
  });
  return {
    ...usual,
    keys,
    slots: 3,
    slowShares: usual.slowShares.map((share) => share / 2),
    maxDeferred: undefined,
    clearableSpaces: [],
    troubleShare: 0,
    abortShare: 0,
    setTtlShare: 0,
    failShare: 0,
    policy: { ...usual.policy, ttl: 60_000, refreshAhead: false as const, maxConcurrentLoads: undefined },
  };
}

export function drawRecordScenario(seed: number): RecordScenario {
  const chance = new Chance(seed);
  const theme = THEMES[seed % THEMES.length] as (typeof THEMES)[number];
  const has = (own: typeof theme) => theme === own || chance.odds(theme === 'everything' ? 0.6 : 0.1);
  const [discovers, dies, forgets, stops] = (['discovery', 'dead nodes', 'lost records', 'stops'] as const).map(has);
  const usual = drawRecordSetting(seed, chance);
  const { keys } = usual;
  const replicas = chance.pick([1, 1, 1, 2]);
  const marks = chance.pick(['', '', '&markReplicas=2']);
  const urlOf = (nodes: readonly string[]) =>
    `${usual.backend}://${[SHARED, ...nodes].map((node) => `${node}:1`)}?replicas=${replicas}${marks}`;
  const drawNodes = () => OTHERS.filter(() => chance.odds(0.6));
  const lists = [drawNodes()];
  const setting = {
    ...usual,
    theme,
    replicas,
    url: urlOf(lists[0] as string[]),
    announceForMs: chance.pick([0, 0, 400]),
    switchForMs: chance.pick([0, 600]),
  };
  const everyone = [0, 1, 2];
  // A process that takes few calls lets its view lapse.
  const callers = chance.pick([everyone, [0, 0, 0, 1, 1, 1, 2], [0, 0, 0, 0, 0, 1, 2]]);
  const steps: RecordScenario['steps'][number][] = [];
  let atMs = 400;
  let healedMs = 0;
  const lasting = (forMs: number) => {
    healedMs = Math.max(healedMs, atMs + forMs);
    return forMs;
  };
  const change = (nodes: string[]) => {
    lists.push(nodes);
    const url = urlOf(nodes);
    if (!discovers) steps.push({ kind: 'propose', slot: chance.pick([0, 0, 1]), url, atMs });
    else
      for (const slot of everyone)
        steps.push({ kind: 'answer', slots: [slot], url, atMs: atMs + chance.between(0, chance.pick([50, 700])) });
  };
  const call = (name: CallName, slot = chance.pick(callers)) => {
    const drawn = drawCall(setting, chance, name);
    const follower = chance.odds(0.6) ? chance.pick(callers) : undefined;
    const batch = name === 'set' || name === 'update' ? drawn.keys : keys;
    steps.push({
      ...drawn,
      slot,
      keys: batch,
      follower,
      leavesRow: true,
      withinMs: stops ? Infinity : undefined,
      atMs,
    });
  };
  call('getOrLoadMany');
  for (let beat = 0; beat < BEATS; beat++) {
    atMs += chance.between(10, chance.pick([100, 400, 1200]));
    const current = lists.at(-1) as string[];
    if (dies && current.length > 0 && chance.odds(0.2)) {
      const server = chance.pick(current);
      const slots = chance.pick([everyone, [0], [0, 1]]);
      const trouble = chance.pick(['refused', 'refused', 'lost'] as const);
      steps.push({ kind: 'partition', server, slots, trouble, forMs: lasting(chance.between(300, 1500)), atMs });
      if (chance.odds(0.8)) change(current.filter((node) => node !== server));
    } else if (chance.odds(0.22)) {
      change((chance.odds(0.6) && lists.at(-2)) || drawNodes());
    }
    if (discovers && chance.odds(0.25)) {
      const slots = [chance.pick(everyone)];
      steps.push({ kind: 'answer', slots, url: chance.odds(0.3) ? undefined : urlOf(drawNodes()), atMs });
      const mendedMs = atMs + lasting(chance.between(POLL_MS, 1500));
      steps.push({ kind: 'answer', slots, url: urlOf(lists.at(-1) as string[]), atMs: mendedMs });
    }
    if (forgets && chance.odds(0.25)) {
      const all = [SHARED, ...OTHERS];
      if (chance.odds(0.3)) steps.push({ kind: 'restart', server: chance.pick(all), atMs });
      else steps.push({ kind: 'forget', servers: chance.odds(0.7) ? all : chance.some(all), atMs });
    }
    if (chance.odds(forgets ? 0.12 : 0.05)) steps.push({ kind: 'crash', slot: chance.pick(everyone), atMs });
    atMs += chance.between(0, 20);
    const stopped = stops && chance.odds(0.3) ? 2 : undefined;
    call(chance.pick(CALLS), stopped);
    if (stopped) {
      steps.push({
        kind: 'stop',
        slot: stopped,
        forMs: lasting(chance.between(300, 2500)),
        atMs: atMs + chance.pick([0, 1, 5, 20]),
      });
    }
  }
  steps.push({ kind: 'settle', url: urlOf(lists.at(-1) as string[]), atMs: Math.max(atMs, healedMs) + 800 });
  return { ...setting, discovers: discovers as boolean, steps };
}
