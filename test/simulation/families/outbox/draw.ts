import { Chance } from '../../chance.ts';
import { drawSetting, type Fault, type Scenario, serversIn } from '../../scenario.ts';

export const PAGE = 'page';

/** How a commit on a watched pool goes. */
export interface Watched {
  readonly slot: number;
  /** From the announcement until the change is visible. */
  readonly commitMs: number;
  /** Whether the announcement comes with an earlier statement, as under `SET CONSTRAINTS ALL IMMEDIATE`. */
  readonly announcesEarly: boolean;
  /** What follows the commit: nothing, `AND CHAIN`, or a failure of the same statement. */
  readonly ending: 'idle' | 'chain' | 'error';
}

/** A transaction that changes rows and invalidates the page's tag. It takes its ids at the start. */
export interface Commit {
  readonly kind: 'commit';
  readonly rows: readonly string[];
  /** Where the tag lies: with the keys in one row of the outbox, or in its own row beside one for each key. */
  readonly tag: 'together' | 'first' | 'last';
  readonly takesMs: number;
  /** Whether the relays hear of it. */
  readonly notifies: boolean;
  readonly watched?: Watched;
}

export type Act = (
  | Commit
  | { readonly kind: 'read'; readonly slot: number; readonly name: string; readonly takesMs: number }
  | { readonly kind: 'rebuild' }
  | { readonly kind: 'database down'; readonly forMs: number }
  | { readonly kind: 'drain' }
) & { readonly atMs: number };

/** The scenario's keys are the rows. One page is made of them all, which it reads through the cache. */
export type OutboxScenario = Scenario<Act> & {
  /** How many of the slots run a relay. */
  readonly relays: number;
  readonly batchRows: number;
  readonly claimForMs: number;
  /** The longest that the way to the database, or back, takes. */
  readonly databaseMs: number;
};

const THEMES = ['calm', 'faults', 'faults', 'replicas', 'gutter', 'filter'] as const;
const FIRST_COMMIT_MS = 300;
const SPAN_MS = 1500;

export function drawOutboxScenario(seed: number): OutboxScenario {
  const chance = new Chance(seed, 5);
  const drawn = drawSetting(seed, chance, THEMES[seed % THEMES.length]);
  const keys = Array.from({ length: chance.between(1, 3) }, (_, index) => ({
    name: `k${index}${chance.between(0, 999)}`,
    tags: [],
    exists: !drawn.filter || chance.odds(0.3),
  }));
  const setting = {
    ...drawn,
    keys,
    change: undefined,
    localTtlMs: undefined,
    policy: { ...drawn.policy, ttl: 20_000, maxConcurrentLoads: undefined },
  };
  const names = keys.map(({ name }) => name);
  const servers = serversIn([setting.url, setting.gutter]);
  const slot = () => chance.between(0, setting.slots - 1);
  const some = <T>(count: number, fromMs: number, draw: () => T) =>
    Array.from({ length: count }, () => ({ ...draw(), atMs: chance.between(fromMs, SPAN_MS) }));

  function drawFault(): Fault | { kind: 'database down'; forMs: number } {
    const server = chance.pick(servers);
    const forMs = chance.between(100, 700);
    const kind = chance.pick(['partition', 'partition', 'crash', 'crash', 'restart', 'database down'] as const);
    if (kind === 'crash') return { kind, slot: slot() };
    if (kind === 'restart') return { kind, server };
    if (kind === 'database down') return { kind, forMs };
    return {
      kind,
      server,
      forMs,
      slots: [...new Set([slot(), slot()])],
      trouble: chance.pick(['lost', 'late', 'refused']),
    };
  }

  const ofPools = new Chance(seed, 6);
  const watchedShare = ofPools.pick([0, 0.8]);
  const drawWatched = (): Watched => ({
    slot: ofPools.between(0, setting.slots - 1),
    commitMs: ofPools.pick([0, 5, 100]),
    announcesEarly: ofPools.odds(0.3),
    ending: ofPools.pick(['idle', 'idle', 'chain', 'error']),
  });

  const commits = some(
    chance.between(1, 5),
    FIRST_COMMIT_MS,
    (): Commit => ({
      kind: 'commit',
      rows: chance.some(names),
      tag: chance.pick(['together', 'first', 'last']),
      takesMs: chance.pick([0, 10, 400]),
      notifies: chance.odds(0.8),
      ...(ofPools.odds(watchedShare) && { watched: drawWatched() }),
    }),
  );
  const relays = chance.pick([1, 1, setting.slots]);
  const drawRead = () => ({
    kind: 'read' as const,
    slot: slot(),
    name: chance.odds(0.6) ? PAGE : chance.pick(names),
    takesMs: chance.pick([0, 5, 60]),
  });
  // The races lie just after a commit, and most of all when a relay cannot reach a node that the readers can.
  const aftermaths = commits.flatMap(({ atMs, takesMs }) => {
    const cut = {
      kind: 'partition',
      server: chance.pick(servers),
      slots: [0],
      trouble: 'refused',
      forMs: 400,
    } as const;
    return [
      ...Array.from({ length: 8 }, () => ({ ...drawRead(), atMs: atMs + takesMs + chance.between(0, 300) })),
      ...(!setting.calm && chance.odds(0.5) ? [{ ...cut, atMs: atMs + takesMs }] : []),
    ];
  });
  const steps = [
    ...(setting.filter ? [{ kind: 'rebuild' as const, atMs: 20 }] : []),
    ...commits,
    ...aftermaths,
    ...some(25, 10, drawRead),
    ...some(setting.calm ? 0 : chance.between(0, 5), FIRST_COMMIT_MS, drawFault),
    { kind: 'drain' as const, atMs: SPAN_MS + 800 },
  ];
  return {
    ...setting,
    relays,
    batchRows: chance.pick([1, 2, 10]),
    claimForMs: chance.pick([50, 600]),
    databaseMs: chance.pick([8, 100]),
    steps: steps.sort((a, b) => a.atMs - b.atMs),
  };
}
