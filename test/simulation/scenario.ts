import type { Chance } from './chance.ts';

export const TIMEOUT_MS = 100;
export const CONNECT_TIMEOUT_MS = 100;
export const BUS_DELAY_MS = 20;
export const LOAD_TIMEOUT_MS = 700;
export const JITTER = 0.1;

/** What a drawn setting can dwell on. */
export const THEMES = [
  'calm',
  'faults',
  'replicas',
  'gutter',
  'live change',
  'held change',
  'local tier',
  'bus',
  'filter',
  'everything',
] as const;

/** `late` arrives after its deadline, `lost` never, and `mute` loses the reply. `reset` may arrive. */
export type Trouble = 'late' | 'lost' | 'mute' | 'reset' | 'refused';

export interface Key {
  readonly name: string;
  /** The path of its namespace, such as `shop/rows`, unless it is at the root. */
  readonly space?: string | undefined;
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
  | 'replace'
  | 'delete'
  | 'write'
  | 'update'
  | 'touch'
  | 'count'
  | 'invalidateTags'
  | 'clear'
  | 'rebuild';

export interface Call {
  readonly kind: 'call';
  readonly name: CallName;
  readonly slot: number;
  readonly keys: readonly Key[];
  /** Whether it leaves the key's tags off what it stores. */
  readonly untagged: boolean;
  /** Set where an untagged call reloads an entry with tags, which the new one must keep. */
  readonly keepsTags?: boolean | undefined;
  /** For `invalidateTags` and `write`. */
  readonly tags: readonly string[];
  /** How long the caller's own function takes, and whether a loader throws. */
  readonly takesMs: number;
  readonly fails: boolean;
  /** Whether the row exists after a `write`. */
  readonly leavesRow: boolean;
  /** The slot that reads the same keys the moment this call ends. */
  readonly follower: number | undefined;
  /** Its read, if not `getOrLoadMany`. */
  readonly followsWith?: CallName | undefined;
  /** Set if the follower relies on the promise, and so does not read after a write that was not confirmed. */
  readonly followsConfirmed?: boolean;
  /** What its loader passes to `setTtl`. */
  readonly ttlMs?: number | undefined;
  /** When its signal aborts. */
  readonly abortsAfterMs?: number | undefined;
  /** How long it may take, where the scenario allows a tighter bound than the general one. */
  readonly withinMs?: number | undefined;
  /** Set where the scenario leaves every process time to replay its deletes before this call. */
  readonly followsReplays?: boolean | undefined;
  /** Whether its process exits the moment it ends. */
  readonly exits?: boolean | undefined;
  /** Set where the scenario leaves its loader no reason to run. */
  readonly mustHit?: boolean | undefined;
}

export interface Reshard {
  readonly kind: 'reshard';
  readonly url: string;
  /** For each process: how much later it starts, or the gap before its redeployment. */
  readonly lagsMs: readonly number[];
  /** For a held change, the stages to deploy: 0 is the old fleet, 1 to 3 are the phases, 4 is the new fleet. */
  readonly stages: readonly number[];
}

/** Strikes the requests of one process, to one node or to any, after letting `skip` of them pass. */
export interface Snag {
  readonly slot: number;
  readonly server?: string | undefined;
  readonly skip?: number;
  /** How many it strikes; by default all. */
  readonly count?: number;
  readonly trouble?: Trouble;
  readonly outMs?: number;
  readonly backMs?: number;
}

export type Fault =
  | ({ kind: 'snag' } & Snag)
  | { kind: 'overload'; server: string; slot: number; forMs: number; sparesDeletes: boolean }
  | { kind: 'partition'; server: string; slots: number[]; trouble: Trouble; forMs: number }
  | { kind: 'restart'; server: string }
  | { kind: 'evict'; server: string; share: number }
  | { kind: 'crash'; slot: number }
  | { kind: 'cut bus'; slot: number; forMs: number };

export type Step = (Call | Reshard | Fault) & { readonly atMs: number };

export type Setting = ReturnType<typeof drawSetting>;
/** `Own` is the steps that a family adds, each with a `kind` of its own and an `atMs`. */
export type Scenario<Own = never> = Setting & { readonly steps: readonly (Step | Own)[] };

const CALLS = 24;
const READS: CallName[] = ['getOrLoad', 'getOrLoad', 'getOrLoad', 'getOrLoad', 'getOrLoadMany', 'get', 'getMany'];
const ABANDONED_CHANGES = [
  [1, 2, 1, 0],
  [1, 2, 3, 2, 1, 0],
];
const TAGS = ['red', 'blue'];
const GUTTER = 'g';
const SPACES = ['shop', 'shop/rows', 'blog'];

/** Nodes a to d are memcached, and w to z are Redis. */
const NODES = { memcached: ['a', 'b', 'c', 'd'], redis: ['w', 'x', 'y', 'z'] };

export function drawUrl(chance: Chance, backend: keyof typeof NODES, replicas: number): string {
  const all = NODES[backend];
  const first = chance.between(0, all.length - 1);
  const nodes = [...all, ...all].slice(first, first + chance.pick([replicas, Math.max(replicas, 2), 3]));
  const listed = nodes.map((node) => `${node}:1${chance.odds(0.1) ? ':3' : ''}`);
  return `${backend}://${listed.join(',')}?replicas=${replicas}`;
}

/** The key's name after its namespace's, which tells it from every other key. */
export function pathOf({ space, name }: Key): string {
  return space ? `${space}:${name}` : name;
}

export function serversIn(urls: readonly (string | undefined)[]): string[] {
  return urls.join().match(/\w(?=:1)/g) ?? [];
}

/** Each feature is off in many scenarios, since a race in one is often hidden by another. */
export function drawSetting(seed: number, chance: Chance, theme: (typeof THEMES)[number]) {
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
  const live = has('live change', filter || calm ? 0.2 : 0);
  const outsider = !calm && (gutter || replicas > 1) && chance.odds(0.5);
  const overflows = chance.odds(0.2);
  const spaced = chance.odds(0.25);
  // Keys of one name in different namespaces must not meet.
  const sharedName = spaced && chance.odds(0.5) ? `k${chance.between(0, 9999)}` : undefined;
  const keys = Array.from({ length: chance.pick(overflows || spaced ? [2, 3] : [1, 1, 1, 2, 3]) }, (): Key => {
    const tags = tagged ? chance.some(TAGS, 0.3) : [];
    const space = spaced ? chance.pick([undefined, ...SPACES]) : undefined;
    return { name: sharedName ?? `k${chance.between(0, 9999)}`, space, tags, exists: chance.odds(filter ? 0.3 : 0.9) };
  });
  return {
    seed,
    theme: theme as string,
    calm,
    slots: outsider ? chance.between(3, 4) : chance.pick([2, 2, 3, 4]),
    /** Whether the last slot only reads, and never reaches one node, so that it sees what the others fall back on. */
    outsider,
    keys: keys.filter((key, index) => keys.findIndex((other) => pathOf(other) === pathOf(key)) === index),
    backend,
    replicas,
    url: drawUrl(chance, backend, replicas),
    gutter: gutter ? `${backend}://${GUTTER}:1` : undefined,
    change: live ? ('live' as const) : has('held change') ? ('held' as const) : undefined,
    announceForMs: chance.pick([15, 50, 150, 700]),
    switchForMs: chance.pick([0, 300, 1500]),
    localTtlMs: bus || has('local tier', calm ? 0.2 : 0) ? chance.pick(bus ? [400, 3000] : [60, 400]) : undefined,
    bus,
    filter,
    /** Whether the root is clearable, and which namespaces are. */
    clearable: chance.odds(0.15),
    clearableSpaces: spaced && chance.odds(0.7) ? chance.some(SPACES) : [],
    maxDeferred: overflows ? 1 : undefined,
    /** Set where each process must run one load of a key at a time. */
    loadsTakeTurns: false,
    probeIntervalMs: chance.pick([40, 150]),
    faults: [
      'partition',
      'partition',
      'partition',
      ...chance.some(['partition', 'restart', 'evict', 'crash', 'overload']),
    ],
    /** For each process, the share of its requests and replies that are slow. */
    slowShares: Array.from({ length: 4 }, () => chance.pick([0, 0.05, 0.3, 0.8])),
    loadsTakeMs: chance.pick([
      [0, 5, 20],
      [5, 30, 120],
      [60, 200],
    ]),
    untaggedShare: chance.pick([0, 0, 0.3]),
    abortShare: chance.pick([0, 0, 0, 0.2]),
    setTtlShare: chance.pick([0, 0, 0, 0.4]),
    failShare: chance.pick([0, 0.05, 0.5]),
    troubleShare: calm ? 0 : chance.pick([0, 0, 0.03, 0.1]),
    troubles: chance.some<Trouble>(['late', 'late', 'lost', 'mute', 'reset'], 0.3),
    policy: {
      ttl: chance.pick([40, 200, 20_000, 20_000]),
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

function drawWrites(setting: Setting, chance: Chance): CallName[] {
  const writes = chance.some<CallName>(['set', 'delete', 'write', 'update', 'replace'], 0.4);
  if (setting.keys.some((key) => key.tags.length > 0)) {
    if (chance.odds(0.5)) writes.length = 0;
    writes.push('invalidateTags');
  }
  if (setting.clearable || setting.clearableSpaces.length > 0) writes.push('clear');
  if (setting.filter) writes.push('write', 'write', 'rebuild');
  if (setting.calm) writes.push('count', 'count');
  else if (chance.odds(0.2)) writes.push('touch');
  return writes;
}

export function drawCall(setting: Setting, chance: Chance, name: CallName): Call {
  const tags = [...new Set(setting.keys.flatMap((key) => key.tags))];
  const isBatch = name.endsWith('Many') || name === 'delete' || name === 'write';
  const isTagged = name === 'invalidateTags' || (name === 'write' && tags.length > 0 && chance.odds(0.3));
  const last = setting.slots - 1;
  const slot = chance.between(0, setting.outsider && !READS.includes(name) ? last - 1 : last);
  return {
    kind: 'call',
    name,
    slot,
    keys: isBatch ? chance.some(setting.keys, 0.7) : [chance.pick(setting.keys)],
    untagged: chance.odds(setting.untaggedShare),
    tags: isTagged ? chance.some(tags, 0.3) : [],
    takesMs: chance.between(0, chance.odds(0.02) ? 1.3 * LOAD_TIMEOUT_MS : chance.pick(setting.loadsTakeMs)),
    fails: chance.odds(setting.failShare),
    leavesRow: setting.filter || chance.odds(0.85),
    follower: chance.odds(READS.includes(name) ? 0.25 : 0.7)
      ? chance.pick([slot, last, chance.between(0, last)])
      : undefined,
    ttlMs: chance.odds(setting.setTtlShare) ? chance.pick([-500, 0, 30, 300, 5000]) : undefined,
    abortsAfterMs: chance.odds(setting.abortShare) ? chance.between(0, chance.pick([10, 150])) : undefined,
  };
}

function drawReshard(setting: Setting, chance: Chance, urls: readonly string[]): Reshard {
  const backend = chance.odds(0.3) ? chance.pick(['memcached', 'redis'] as const) : setting.backend;
  const replicas = setting.gutter || chance.odds(0.8) ? setting.replicas : chance.between(1, 2);
  const rollback = chance.odds(0.8) ? urls.at(-2) : undefined;
  return {
    kind: 'reshard',
    url: rollback ?? drawUrl(chance, backend, replicas),
    lagsMs: Array.from({ length: setting.slots }, () => chance.between(0, setting.announceForMs - 1)),
    stages: chance.odds(0.7) ? [1, 2, 3, 4] : chance.pick(ABANDONED_CHANGES),
  };
}

/** `victim` is about to make a call, so it is the likeliest to be cut off. */
export function drawFault(setting: Setting, chance: Chance, urls: readonly string[], victim: number): Fault {
  const server = chance.pick(serversIn([...urls.slice(-2), setting.gutter]));
  const everyone = Array.from({ length: setting.slots }, (_, slot) => slot);
  const slot = chance.pick(everyone);
  const forMs = chance.between(10, chance.pick([60, 150, 500]));
  if (setting.bus && chance.odds(0.5)) return { kind: 'cut bus', slot, forMs };
  const kind = chance.pick(setting.faults);
  if (kind === 'restart') return { kind, server };
  if (kind === 'evict') return { kind, server, share: chance.share() };
  if (kind === 'overload') return { kind, server, slot: victim, forMs, sparesDeletes: chance.odds(0.5) };
  if (kind === 'crash') return { kind, slot };
  const trouble = chance.pick<Trouble>(['refused', 'refused', 'refused', 'late', 'lost', 'mute']);
  const slots = chance.pick([[victim], [victim], everyone, chance.some(everyone)]);
  return { kind: 'partition', server, slots, trouble, forMs };
}

/** Everything that the processes will do and suffer, apart from the fate of single requests. */
export function drawSteps(setting: Setting, chance: Chance): Step[] {
  const writes = drawWrites(setting, chance);
  const writeShare = chance.pick([0.15, 0.3, 0.4]);
  const faultShare = setting.calm ? 0 : chance.pick([0, 0.08, 0.2, 0.3]);
  const lullShare = chance.pick([0, 0.2, 0.6]);
  const pauseMs = chance.pick([40, 120, 300]);
  const reshardEvery = setting.change ? chance.pick([CALLS, 12, 8]) : undefined;
  // An entry outlasts a change only if nobody writes it meanwhile.
  const restMs = reshardEvery !== CALLS && chance.odds(0.4) ? 4 * setting.announceForMs + setting.switchForMs : 0;
  const urls = [setting.url];
  const steps: Step[] = [];
  if (setting.outsider) {
    const server = chance.pick(serversIn(urls));
    steps.push({ kind: 'partition', atMs: 0, server, slots: [setting.slots - 1], trouble: 'refused', forMs: 10_000 });
  }
  let atMs = BUS_DELAY_MS;
  for (let index = 0; index < CALLS; index++) {
    if (reshardEvery && index % reshardEvery === 2) {
      const reshard = drawReshard(setting, chance, urls);
      urls.push(reshard.url);
      atMs += Math.min(restMs, TIMEOUT_MS);
      steps.push({ ...reshard, atMs });
      atMs += restMs;
    }
    const name = index === 0 && setting.filter ? 'rebuild' : chance.pick(chance.odds(writeShare) ? writes : READS);
    const call = drawCall(setting, chance, name);
    atMs += chance.between(0, chance.odds(0.35) ? pauseMs : 15);
    if (chance.odds(faultShare)) steps.push({ ...drawFault(setting, chance, urls, call.slot), atMs });
    atMs += chance.between(0, 2);
    steps.push({ ...call, atMs });
    if (index < CALLS - 1 && (READS.includes(name) || !chance.odds(lullShare))) continue;
    // What a late or lost write has left behind shows only if everyone looks before the next write hides it.
    atMs += chance.between(2 * TIMEOUT_MS, 7 * TIMEOUT_MS);
    const look = { ...call, name: 'getMany', keys: setting.keys, tags: [], follower: undefined, atMs } as const;
    for (let slot = 0; slot < setting.slots; slot++) steps.push({ ...look, slot });
  }
  return steps;
}
