import { Chance } from '../chance.ts';
import type { Family } from '../family.ts';
import { drawPlots } from '../plot.ts';
import { type CallName, drawCall, drawSetting, drawSteps, type Scenario, type Setting } from '../scenario.ts';
import type { Client } from '../world/connection.ts';
import { Cluster, REGIONS } from './failover/cluster.ts';
import { surroundingsOf } from './failover/pipeline.ts';
import * as plots from './failover/plots.ts';
import { type Upheaval, urlOf } from './failover/upheaval.ts';
import { shopParts } from './pages/parts.ts';

type FailoverSetting = Setting & { readonly shards: readonly (readonly string[])[] };
type FailoverScenario = Scenario<Upheaval> & FailoverSetting;

const THEMES = ['killed', 'deposed', 'moves', 'everything'] as const;
const SHARDS = [
  ['w', 's', 'u'],
  ['x', 't', 'v'],
];
/** One seed in this many plays a plot. It shares no factor with the number of themes, so each keeps its share. */
const PLOT_EVERY = 5;
const QUICK_DRAWN = 150;

const drawPlot = drawPlots(plots);

/** The keys are cached, and two processes invalidate them while replicas fall behind. After a failover, all look. */
function drawEpisode(setting: FailoverSetting, chance: Chance, atMs: number): FailoverScenario['steps'] {
  const { theme, keys, shards, slots } = setting;
  const what = theme === 'everything' ? chance.pick(THEMES.slice(0, 3)) : theme;
  const call = (name: CallName, afterMs: number, slot = chance.between(0, slots - 1)) => {
    const drawn = { ...drawCall(setting, chance, name), slot, atMs: atMs + afterMs };
    return name.endsWith('Many') ? { ...drawn, keys, takesMs: 0 } : drawn;
  };
  const writes = (): CallName =>
    chance.pick([
      'delete',
      'delete',
      'write',
      'set',
      'update',
      ...(keys[0]?.tags.length ? ['invalidateTags' as const] : []),
    ]);
  const failoverMs = 100 + chance.between(0, 200);
  const upheavals = shards.flatMap((_, shard): Upheaval[] => {
    const common = { shard, share: chance.share() };
    if (what === 'moves')
      return [{ ...common, kind: 'move', atMs: atMs + chance.between(0, 150), forMs: chance.between(4, 400) }];
    const fault = chance.pick(['lags', 'is detached'] as const);
    const fate = what as 'killed' | 'deposed';
    return [
      { ...common, kind: 'replica', fault, atMs: atMs + chance.between(70, 110), forMs: chance.between(50, 500) },
      { ...common, kind: 'failover', fate, atMs: atMs + failoverMs, forMs: chance.between(20, 1500) },
    ];
  });
  const looks = [30, 250, 600].flatMap((afterMs) =>
    Array.from({ length: slots }, (_, slot) => call('getMany', failoverMs + afterMs, slot)),
  );
  return [
    call('getOrLoadMany', 0),
    ...upheavals,
    call(writes(), 100),
    call(writes(), chance.between(100, 200)),
    ...looks,
  ];
}

/** A Redis Cluster whose replicas lag, whose primaries are killed or deposed, and whose slots move. */
export default {
  draw(seed) {
    if ((seed + 1) % PLOT_EVERY === 0)
      return { ...(drawPlot(Math.floor(seed / PLOT_EVERY)) as FailoverScenario), seed };
    const chance = new Chance(seed);
    const theme = THEMES[seed % THEMES.length] as string;
    const drawn = drawSetting(seed, chance, 'faults');
    const replicas = chance.between(1, 2);
    const shards = SHARDS.slice(0, theme === 'killed' ? chance.between(1, 2) : 2).map((all) =>
      all.slice(0, replicas + 1),
    );
    const setting = {
      ...drawn,
      theme,
      shards,
      backend: 'redis' as const,
      url: urlOf(shards),
      replicas: 1,
      gutter: undefined,
      change: undefined,
      outsider: false,
      faults: ['partition', 'partition', ...chance.some(['partition', 'crash'])],
      slowShares: drawn.slowShares.map((share) => share / 4),
      troubleShare: drawn.troubleShare / 4,
    };
    const others = chance.odds(0.3) ? drawSteps(setting, chance) : [];
    return { ...setting, steps: [...others, ...[50, 1200].flatMap((atMs) => drawEpisode(setting, chance, atMs))] };
  },

  parts(world) {
    const cluster = new Cluster(world as never, world.scenario.shards);
    const shop = 'site' in world.scenario ? shopParts(world as never) : undefined;
    const deposedReads: { client: Client; atMs: number }[] = [];
    return {
      options(client, { clock }) {
        const onDeposedRead = () => void deposedReads.push({ client, atMs: world.timeline.nowMs });
        surroundingsOf.set(clock as NonNullable<typeof clock>, {
          world: world as never,
          cluster,
          client,
          onDeposedRead,
        });
        return { pointsPerWeight: undefined };
      },
      take(step) {
        if (step.kind === 'replica') return cluster.impair(step.shard, step.share, step.fault, step.forMs);
        if (step.kind === 'failover') return cluster.failOver(step.shard, step.share, step.fate, step.forMs);
        if (step.kind === 'bystander') return cluster.makeBystander(step.shard);
        if (step.kind === 'defect') return cluster.defect(step.shard, step.forMs);
        return step.kind === 'move'
          ? cluster.move(Math.floor(step.share * REGIONS), step.forMs)
          : shop?.take?.(step as never);
      },
      // A process reads from a deposed primary until it hears of the failover.
      excuses: (_write, read) =>
        deposedReads.some(({ client, atMs }) => client === read.client && read.start.ms <= atMs && atMs <= read.end.ms),
      check(coverage) {
        coverage.failovers += cluster.failovers;
        coverage['moves of slots'] += cluster.moves;
        return shop?.check?.(coverage) ?? [];
      },
    };
  },

  quickSeeds: Math.ceil((QUICK_DRAWN * PLOT_EVERY) / (PLOT_EVERY - 1)),
  floors: {
    failovers: QUICK_DRAWN,
    'moves of slots': QUICK_DRAWN / 3,
    'hits after a confirmed write': 2 * QUICK_DRAWN,
    'hits after a replayed write': 20,
    'unconfirmed writes': QUICK_DRAWN / 2,
    'hits on pages with tags': 20,
    'hits on pages after a write': 20,
  },
  edits: [
    ['redis/src/group/cluster.ts', 'Math.random()', '0'],
    ['redis/src/group/slot.ts', 'SLOT_COUNT = 16_384', 'SLOT_COUNT = 16'],
  ],
  standIns: {
    '@ringway/redis': '../../packages/redis/src/index.ts',
    './pipeline.ts': 'families/failover/pipeline.ts',
    'node:perf_hooks': 'families/failover/monotonic-clock.ts',
  },
} satisfies Family<FailoverScenario>;
