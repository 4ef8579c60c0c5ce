import { Chance } from '../../chance.ts';
import { drawSetting, type Fault, type Scenario, serversIn } from '../../scenario.ts';

/** A row is read by a `"use cache"` function or a cached `fetch`, on a dynamic path or inside a cached page. */
export interface Visit {
  readonly kind: 'visit';
  readonly slot: number;
  readonly row: string;
  readonly through: 'function' | 'fetch';
  readonly inPage: boolean;
  readonly takesMs: number;
  readonly fails: boolean;
}

/** Changes a row and revalidates its tag. Other tags may follow, which push it out of the table. */
export interface Change {
  readonly kind: 'change';
  readonly slot: number;
  readonly row: string;
  readonly isSoft: boolean;
  readonly otherTags: number;
}

export type NextScenario = Scenario<(Visit | Change | { readonly kind: 'settle' }) & { readonly atMs: number }>;

const THEMES = ['calm', 'calm', 'faults', 'faults', 'replicas', 'gutter'] as const;
const SPAN_MS = 2500;

export function drawNextScenario(seed: number): NextScenario {
  const chance = new Chance(seed, 6);
  const drawn = drawSetting(seed, chance, THEMES[seed % THEMES.length]);
  const rows = ['a', 'b'].slice(0, chance.pick([1, 1, 2]));
  const setting = {
    ...drawn,
    keys: rows.map((name) => ({ name, tags: [], exists: true })),
    change: undefined,
    localTtlMs: undefined,
    maxDeferred: undefined,
    clearable: false,
    policy: { ...drawn.policy, maxConcurrentLoads: undefined },
  };
  const slot = () => chance.between(0, setting.slots - 1);
  const some = <T>(count: number, fromMs: number, toMs: number, draw: () => T) =>
    Array.from({ length: count }, () => ({ ...draw(), atMs: chance.between(Math.max(fromMs, 10), toMs) }));
  const ways = chance.some(['function', 'fetch'] as const);
  const softShare = chance.pick([0, 0.3, 1]);

  const drawVisit = (row = chance.pick(rows)): Visit => ({
    kind: 'visit',
    slot: slot(),
    row,
    through: chance.pick(ways),
    inPage: chance.odds(0.5),
    takesMs: chance.pick([0, 20, 400]),
    fails: !setting.calm && chance.odds(0.1),
  });

  function drawFault(): Fault {
    const server = chance.pick(serversIn([setting.url, setting.gutter]));
    const kind = chance.pick(['partition', 'partition', 'evict', 'evict', 'restart', 'crash'] as const);
    if (kind === 'crash') return { kind, slot: slot() };
    if (kind === 'restart') return { kind, server };
    if (kind === 'evict') return { kind, server, share: chance.share() };
    const trouble = chance.pick(['lost', 'late', 'refused'] as const);
    return { kind, server, forMs: chance.between(100, 500), slots: [...new Set([slot(), slot()])], trouble };
  }

  const changes = some(chance.between(1, 3), 200, SPAN_MS - 500, (): Change => {
    const [isSoft, otherTags] = [chance.odds(softShare), chance.pick([0, 0, 6])];
    return { kind: 'change', slot: slot(), row: chance.pick(rows), isSoft, otherTags };
  });
  const steps = [
    ...changes,
    // The races lie on both sides of a change.
    ...changes.flatMap(({ atMs, row }) => some(7, atMs - 200, atMs + 400, () => drawVisit(row))),
    ...some(16, 0, SPAN_MS + 1000, drawVisit),
    ...some(setting.calm ? 0 : chance.between(1, 5), 100, SPAN_MS, drawFault),
    { kind: 'settle' as const, atMs: SPAN_MS + 1100 },
  ];
  return { ...setting, steps: steps.sort((a, b) => a.atMs - b.atMs) };
}
