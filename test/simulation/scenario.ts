import { Chance } from './chance.ts';

export const TIMEOUT_MS = 100;
export const CONNECT_TIMEOUT_MS = 100;
export const BUS_DELAY_MS = 20;
export const LOAD_TIMEOUT_MS = 700;
export const JITTER = 0.1;

/** A seed's last digit chooses what its scenario dwells on. */
export const THEMES = [
  'calm',
  'faults',
  'replicas',
  'gutter',
  'live change',
  'configured change',
  'local tier',
  'bus',
  'filter',
  'everything',
] as const;

/** `late` arrives after its deadline, `lost` never, and `mute` loses the reply. `reset` may arrive. */
export type Trouble = 'late' | 'lost' | 'mute' | 'reset' | 'refused';

export interface Key {
  readonly name: string;
  readonly tags: readonly string[];
  /** Whether its row exists at the start. */
  readonly exists: boolean;
}

export type CallName =
  | 'getOrLoad'
  | 'getOrLoadMany'
  | 'get'
  | 'getMany'
  | 'set'
  | 'delete'
  | 'write'
  | 'update'
  | 'count'
  | 'invalidateTags'
  | 'clear'
  | 'rebuild';

export interface Call {
  readonly kind: 'call';
  readonly name: CallName;
  readonly slot: number;
  readonly keys: readonly Key[];
  /** For `invalidateTags` and `write`. */
  readonly tags: readonly string[];
  /** How long the caller's own function takes, and whether a loader throws. */
  readonly takesMs: number;
  readonly fails: boolean;
  /** Whether the row exists after a `write`. */
  readonly leavesRow: boolean;
}

export interface Reshard {
  readonly kind: 'reshard';
  readonly url: string;
  /** For each process: how much later it starts, or the gap before its redeployment. */
  readonly lagsMs: readonly number[];
  /** For a configured change, the stages to deploy: 0 is the old fleet, 1 to 3 are the phases, 4 is the new fleet. */
  readonly stages: readonly number[];
}

export type Fault =
  | { kind: 'partition'; server: string; slots: number[]; trouble: Trouble; forMs: number }
  | { kind: 'restart'; server: string }
  | { kind: 'evict'; server: string; share: number }
  | { kind: 'crash'; slot: number }
  | { kind: 'cut bus'; slot: number; forMs: number };

export type Step = (Call | Reshard | Fault) & { readonly atMs: number };

export type Setting = ReturnType<typeof drawSetting>;
export type Scenario = Setting & { readonly steps: readonly Step[] };

const TAGS = ['red', 'blue'];
const GUTTER = 'g';

/** Nodes a to d are memcached, and w to z are Redis. */
const NODES = { memcached: ['a', 'b', 'c', 'd'], redis: ['w', 'x', 'y', 'z'] };

function drawUrl(chance: Chance, backend: keyof typeof NODES, replicas: number): string {
  const all = NODES[backend];
  const first = chance.between(0, all.length - 1);
  const nodes = [...all, ...all].slice(first, first + chance.between(replicas, 3));
  const listed = nodes.map((node) => `${node}:1${chance.odds(0.1) ? ':3' : ''}`);
  return `${backend}://${listed.join(',')}?replicas=${replicas}`;
}

/** Each feature is off in many scenarios, since a race in one is often hidden by another. */
function drawSetting(seed: number, chance: Chance) {
  const theme = THEMES[seed % THEMES.length] as (typeof THEMES)[number];
  const has = (own: typeof theme, elsewhere = 0) =>
    theme === own || chance.odds(theme === 'everything' ? 0.3 : elsewhere);
  const calm = theme === 'calm';
  const mixes = calm || theme === 'filter' || theme.endsWith('change') ? 0.25 : 0;
  const gutter = has('gutter', mixes / 2);
  const replicas = !gutter && has('replicas', mixes) ? chance.pick([2, 2, 3]) : 1;
  const backend = chance.pick(['memcached', 'redis'] as const);
  const bus = has('bus');
  const filter = has('filter');
  const tagged = chance.odds(0.45);
  const live = has('live change', filter ? 0.2 : 0);
  const keys = Array.from({ length: chance.pick([1, 1, 2, 3]) }, (): Key => {
    const tags = tagged ? chance.some(TAGS, 0.3) : [];
    return { name: `k${chance.between(0, 9999)}`, tags, exists: chance.odds(filter ? 0.3 : 0.9) };
  });
  return {
    seed,
    theme,
    calm,
    slots: chance.between(2, 4),
    keys: keys.filter((key, index) => keys.findIndex(({ name }) => name === key.name) === index),
    backend,
    replicas,
    url: drawUrl(chance, backend, replicas),
    gutter: gutter ? `${backend}://${GUTTER}:1` : undefined,
    change: live ? ('live' as const) : has('configured change') ? ('configured' as const) : undefined,
    announceForMs: chance.pick([30, 100, 250]),
    switchForMs: chance.pick([100, 600, 2000]),
    localTtlMs: bus || has('local tier', calm ? 0.2 : 0) ? chance.pick(bus ? [400, 3000] : [60, 400]) : undefined,
    bus,
    filter,
    clearable: chance.odds(0.15),
    maxDeferred: chance.odds(0.2) ? 1 : undefined,
    probeIntervalMs: chance.pick([40, 150]),
    slowShare: chance.pick([0.02, 0.15, 0.4]),
    troubleShare: calm ? 0 : chance.pick([0, 0, 0.02, 0.06]),
    policy: {
      ttl: chance.pick([80, 300, 20_000, 20_000]),
      absentTtl: chance.pick([0, 200, 20_000]),
      refreshAhead: chance.pick([false, false, 0.5, 'auto'] as const),
      staleFor: chance.pick([0, 0, 0, 500]),
      staleIfError: chance.pick([0, 2000]),
      softTimeout: chance.pick([undefined, 30]),
      retryAfter: chance.pick([0, 100]),
      leaseTtl: chance.pick([450, 900]),
      maxConcurrentLoads: chance.odds(0.1) ? 1 : undefined,
    },
  };
}

function drawCalls(setting: Setting, chance: Chance): Step[] {
  const tags = [...new Set(setting.keys.flatMap((key) => key.tags))];
  const writes = chance.some<CallName>(['set', 'delete', 'write', 'update']);
  if (tags.length > 0) writes.push('invalidateTags', 'invalidateTags');
  if (setting.clearable) writes.push('clear');
  if (setting.filter) writes.push('write', 'rebuild');
  if (setting.calm) writes.push('count', 'count');
  const reads: CallName[] = ['getOrLoad', 'getOrLoad', 'getOrLoad', 'getOrLoad', 'getOrLoadMany', 'get', 'getMany'];
  const writeShare = chance.pick([0.12, 0.25, 0.4]);
  const failShare = chance.pick([0, 0.05, 0.4]);
  const pauseMs = chance.pick([40, 120, 250]);
  let atMs = BUS_DELAY_MS;
  return Array.from({ length: 60 }, (_, index) => {
    atMs += chance.between(0, chance.odds(0.3) ? pauseMs : 8);
    const name = index === 0 && setting.filter ? 'rebuild' : chance.pick(chance.odds(writeShare) ? writes : reads);
    const isBatch = name.endsWith('Many') || name === 'delete' || name === 'write';
    const isTagged = name === 'invalidateTags' || (name === 'write' && tags.length > 0 && chance.odds(0.3));
    return {
      kind: 'call',
      atMs,
      name,
      slot: chance.between(0, setting.slots - 1),
      keys: isBatch ? chance.some(setting.keys) : [chance.pick(setting.keys)],
      tags: isTagged ? chance.some(tags, 0.3) : [],
      takesMs: chance.between(0, chance.odds(0.03) ? 1.3 * LOAD_TIMEOUT_MS : chance.pick([0, 5, 20, 100])),
      fails: chance.odds(failShare),
      leavesRow: setting.filter || chance.odds(0.85),
    };
  });
}

function drawReshards(setting: Setting, chance: Chance, spanMs: number): (Reshard & Step)[] {
  const count = setting.change ? chance.between(1, 3) : 0;
  const urls = [setting.url];
  return Array.from({ length: count }, (_, index) => {
    const backend = chance.odds(0.25) ? chance.pick(['memcached', 'redis'] as const) : setting.backend;
    const replicas = setting.gutter || chance.odds(0.8) ? setting.replicas : chance.between(1, 2);
    const url = index > 0 && chance.odds(0.7) ? (urls[index - 1] as string) : drawUrl(chance, backend, replicas);
    urls.push(url);
    return {
      kind: 'reshard',
      atMs: BUS_DELAY_MS + chance.between(1, spanMs / count / 2) + Math.floor((index * spanMs) / count),
      url,
      lagsMs: Array.from({ length: setting.slots }, () => chance.between(0, setting.announceForMs - 1)),
      stages: chance.odds(0.7)
        ? [1, 2, 3, 4]
        : chance.pick([
            [1, 2, 1, 0],
            [1, 2, 3, 2, 1, 0],
          ]),
    };
  });
}

function drawFaults(setting: Setting, chance: Chance, spanMs: number, urls: string[]): Step[] {
  const servers = urls.flatMap((url) => url.match(/\w(?=:1)/g) ?? []);
  const slots = Array.from({ length: setting.slots }, (_, slot) => slot);
  const kinds = [
    'partition',
    'partition',
    ...chance.some(['partition', 'restart', 'evict', 'crash'] as const),
  ] as const;
  return Array.from({ length: setting.calm ? 0 : chance.pick([0, 2, 5, 9]) }, (): Step => {
    const atMs = chance.between(0, spanMs);
    const server = chance.pick(servers);
    const slot = chance.pick(slots);
    const forMs = chance.between(10, chance.pick([100, 600]));
    if (setting.bus && chance.odds(0.5)) return { kind: 'cut bus', atMs, slot, forMs };
    const kind = chance.pick(kinds);
    if (kind === 'restart') return { kind, atMs, server };
    if (kind === 'evict') return { kind, atMs, server, share: chance.share() };
    if (kind === 'crash') return { kind, atMs, slot };
    const trouble = chance.pick<Trouble>(['refused', 'refused', 'late', 'lost', 'mute']);
    return { kind, atMs, server, slots: chance.odds(0.25) ? slots : chance.some(slots, 0.3), trouble, forMs };
  });
}

/** Everything that the processes will do and suffer, apart from the fate of single requests. */
export function drawScenario(seed: number): Scenario {
  const chance = new Chance(seed);
  const setting = drawSetting(seed, chance);
  const calls = drawCalls(setting, chance);
  const spanMs = (calls.at(-1) as Step).atMs;
  const reshards = drawReshards(setting, chance, spanMs);
  const urls = [setting.url, setting.url, setting.gutter ?? '', ...reshards.map(({ url }) => url)];
  const steps = [...calls, ...reshards, ...drawFaults(setting, chance, spanMs, urls)];
  return { ...setting, steps: steps.sort((a, b) => a.atMs - b.atMs) };
}
