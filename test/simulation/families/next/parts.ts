import { Chance } from '../../chance.ts';
import type { Parts } from '../../family.ts';
import type { App } from '../../world/app.ts';
import type { World } from '../../world/world.ts';
import type { Change, NextScenario, Visit } from './draw.ts';
import { startServer } from './server.ts';

const FAILED = new Error('The render failed');
/** Longer than the claim on a refresh that never ends. */
const SETTLE_MS = 10_500;

export function nextParts(world: World<NextScenario>): Parts<NextScenario> {
  const { scenario, timeline, history } = world;
  const servers = new Map<App, ReturnType<typeof startServer>>();
  const committed = Object.fromEntries(scenario.keys.map(({ name }) => [name, 0]));
  /** The latest revisions whose revalidations have reached the fleet: all of them, and those that expire at once. */
  const [revalidated, expired] = [{ ...committed }, { ...committed }];
  const counts: Record<string, number> = {};
  const count = (what: string) => {
    counts[what] = (counts[what] ?? 0) + 1;
  };
  const fail = (rule: string, detail: string) => void history.violations.push({ rule, detail });

  async function load({ row, takesMs, fails }: Visit): Promise<number> {
    const revision = committed[row];
    await timeline.sleep(takesMs);
    if (fails) throw FAILED;
    if (revision < committed[row]) count('renders that a revalidation overtook');
    return revision;
  }

  async function change({ slot, row, isSoft, otherTags }: Change): Promise<void> {
    const app = world.slots[slot];
    const { cache } = app;
    if (!cache) return;
    const revision = ++committed[row];
    timeline.log?.(app.name, `commits ${row} = ${revision}, and revalidates it${isSoft ? ' softly' : ''}`);
    await servers.get(app).revalidate([row], isSoft);
    const { confirmed } = await cache.whenConfirmed({ timeout: 1000 }).catch(() => ({ confirmed: false }));
    if (!confirmed || app.crashed) return;
    timeline.log?.(app.name, `has revalidated ${row} = ${revision} everywhere`);
    for (const floors of isSoft ? [revalidated] : [revalidated, expired]) floors[row] = Math.max(floors[row], revision);
    const others = Array.from({ length: otherTags }, (_, index) => `other ${index}`);
    await servers.get(app).revalidate(others, true);
  }

  /** Only hits are judged, since Next.js itself shares a running render with later requests. */
  async function visit(made: Visit, floors = expired, rule = 'old value after a revalidation'): Promise<void> {
    const app = world.slots[made.slot];
    if (!app.cache) return;
    const [least, latest, startMs] = [floors[made.row], revalidated[made.row], timeline.nowMs];
    const shown = await servers
      .get(app)
      .visit(made)
      .catch((error) => {
        if (error !== FAILED && !app.crashed) fail('unexpected rejection', `${app.name} got ${error.stack}`);
      });
    if (!shown || app.crashed) return;
    const what = `${made.inPage ? 'page with the ' : ''}${made.through} of ${made.row}`;
    const outcome = `${what} from ${startMs} ${shown.isHit ? 'hits' : 'renders'} ${shown.revision}`;
    timeline.log?.(app.name, outcome);
    if (!shown.isHit) return;
    count('hits');
    if (least > 0) count(`hits on ${made.inPage ? 'pages' : 'data'} after a revalidation`);
    if (shown.revision < latest) count('stale values that were served');
    if (shown.revision < least) fail(rule, `${app.name}'s ${outcome}, after ${least} was revalidated`);
  }

  /** On a calm fleet, one visit refreshes what is stale. */
  async function settle(): Promise<void> {
    const whenIdle = () => Promise.all([...servers.values()].map((server) => server.whenIdle()));
    await whenIdle();
    if (!scenario.calm) return;
    await timeline.sleep(SETTLE_MS);
    for (const inPage of [false, true]) {
      for (const through of ['function', 'fetch'] as const) {
        for (const row of Object.keys(committed)) {
          const made = { kind: 'visit', slot: 0, row, through, inPage, takesMs: 0, fails: false } as const;
          await visit(made);
          await whenIdle();
          await visit({ ...made, slot: 1 }, revalidated, 'stale value never refreshed');
        }
      }
    }
    await whenIdle();
  }

  return {
    opened(app, cache) {
      const skewMs = new Chance(scenario.seed, app.slot).between(-3_600_000, 3_600_000);
      servers.set(app, startServer(cache, timeline, skewMs, load, count));
    },
    take(step) {
      if (step.kind === 'visit') return visit(step);
      if (step.kind === 'change') return change(step);
      return step.kind === 'settle' ? settle() : undefined;
    },
    check(coverage) {
      for (const [what, times] of Object.entries(counts)) coverage[what] += times;
      return [];
    },
  };
}
