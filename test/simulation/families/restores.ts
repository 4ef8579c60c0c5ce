import { Chance } from '../chance.ts';
import type { Family } from '../family.ts';
import { drawSetting, drawSteps, drawUrl, type Scenario, serversIn } from '../scenario.ts';
import { connectWatched, Redis, type Return } from './restores/redis.ts';

const QUICK_SEEDS = 300;
const THEMES = ['faults', 'faults', 'replicas', 'filter'] as const;
const RETURNS: Return[] = ['snapshot', 'snapshot', 'replica', 'failback'];
/** Less than two thirds of the shortest lease, past which a host takes live leases for dead ones. */
const SKEW_MS = 280;
/** A server takes longer to come back than the clocks may differ unnoticed. */
const LEAST_GAP_MS = 60;

type Restore = { atMs: number; server: string } & ({ kind: 'save' } | { kind: 'come back'; how: Return });
export type RestoreScenario = Scenario<Restore> & {
  readonly isProxied: boolean;
  readonly isCoordinated: boolean;
  readonly hasAppendOnlyReplicas: boolean;
  /** The slot whose host's clock is ahead, if any is. */
  readonly fastSlot: number | undefined;
};

function draw(seed: number): RestoreScenario {
  const chance = new Chance(seed);
  const drawn = drawSetting(seed, chance, THEMES[seed % THEMES.length]);
  const setting = {
    ...drawn,
    backend: 'redis' as const,
    url: drawUrl(chance, 'redis', drawn.replicas),
    gutter: undefined,
    change: undefined,
    // An evicted note is one of the promise's exceptions.
    faults: ['partition', 'restart', 'crash', 'crash'],
    setTtlShare: 0,
    policy: { ...drawn.policy, ttl: 20_000 },
  };
  const steps = drawSteps(setting, chance);
  const ways: Return[] = chance.odds(0.1) ? ['append-only'] : chance.some(RETURNS, 0.3);
  const restores: Restore[] = [];
  const endMs = steps.at(-1)?.atMs ?? 0;
  for (let atMs = chance.between(50, 400); atMs < endMs; atMs += chance.between(20, 400)) {
    const servers = chance.some(serversIn([setting.url]), 0.7);
    for (const server of servers) restores.push({ kind: 'save', atMs, server });
    atMs += chance.between(LEAST_GAP_MS, chance.pick([200, 800]));
    for (const server of servers) restores.push({ kind: 'come back', atMs, server, how: chance.pick(ways) });
  }
  const fastSlot = chance.odds(0.3) ? chance.between(0, setting.slots - 1) : undefined;
  return {
    ...setting,
    steps: [...steps, ...restores].sort((a, b) => a.atMs - b.atMs),
    isProxied: chance.odds(0.3),
    isCoordinated: fastSlot === undefined && chance.odds(0.4),
    hasAppendOnlyReplicas: chance.odds(0.5),
    fastSlot,
  };
}

/** Any calls and faults, while Redis servers go back to a snapshot or a lagging replica. */
export default {
  draw,
  parts({ scenario, timeline, network }) {
    const servers = new Map(serversIn([scenario.url]).map((name) => [name, new Redis(network.server(name), timeline)]));
    const returns = scenario.steps.flatMap((step) => (step.kind === 'come back' ? step.how : []));
    const rolledBack = new Set<string>();
    return {
      options(app, usual) {
        const skewMs = app.slot === scenario.fastSlot ? SKEW_MS : 0;
        const clock = { ...usual.clock, now: () => usual.clock.now() + skewMs };
        const redis = ({ host }) => connectWatched(network, app, servers.get(host), clock, scenario.isProxied);
        return { clock, stores: { redis }, coordinate: scenario.isCoordinated };
      },
      opened(_, cache) {
        cache.on('error', ({ code, node }) => code === 'ROLLED_BACK' && rolledBack.add(node));
      },
      take(step) {
        if (step.kind === 'save') {
          timeline.log?.('!', `${step.server} takes a snapshot`);
          servers.get(step.server).save();
        } else if (step.kind === 'come back') {
          timeline.log?.('!', `${step.server} comes back by ${step.how}`);
          servers.get(step.server).comeBack(step.how, scenario.hasAppendOnlyReplicas);
          // Like any failure it may leave replicas with different values, of which the floor hides one.
          network.failures++;
        } else {
          return undefined;
        }
        return Promise.resolve();
      },
      *check(coverage) {
        coverage['nodes that went back in time'] += rolledBack.size;
        if (returns.some((how) => how !== 'append-only')) return;
        coverage['restarts that lost nothing'] += returns.length;
        if (rolledBack.size > 0) yield { rule: 'needless floor', detail: `${[...rolledBack]} had lost nothing` };
      },
    };
  },
  edits: [['core/src/emitter.ts', 'process.emitWarning(', 'void (']],
  quickSeeds: QUICK_SEEDS,
  floors: {
    'hits after a confirmed write': 2 * QUICK_SEEDS,
    'nodes that went back in time': QUICK_SEEDS,
    'restarts that lost nothing': 20,
  },
} satisfies Family<RestoreScenario>;
