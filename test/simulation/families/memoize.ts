import type { Cache } from 'ringway';
import { Chance } from '../chance.ts';
import type { Family } from '../family.ts';
import { drawSiteScenario } from './pages/draw.ts';
import { shopParts } from './pages/parts.ts';
import { Shop } from './pages/shop.ts';
import { type Act, namesOf, type SiteScenario, tagOf } from './pages/site.ts';

/** A row's lifetime starts when the slowest load of its batch ends, which the checks do not allow for. */
const SLOWEST_LOAD_MS = 50;
const NO_CONTEXT = { addTags: () => {}, setTtl: () => {} };

/** Loads rows through one `memoizeMany` function in each process, so that visits and loaders share batches. */
class BatchingShop extends Shop {
  sharedBatches = 0;
  readonly #rows = new Map<Cache<number>, Cache<number>>();

  override rows(cache: Cache<number>): Cache<number> {
    const rows = this.#rows.get(cache) ?? this.#memoize(cache);
    this.#rows.set(cache, rows);
    return rows;
  }

  /** Each id brings its caller's loader, which sees the database as that caller's transaction does. */
  #memoize(cache: Cache<number>): Cache<number> {
    const { site, filter } = this.world.scenario;
    const loadAll = async (ids) => {
      if (ids.length > 1) this.sharedBatches++;
      return new Map(await Promise.all(ids.map(async (id) => [id, await id.load(NO_CONTEXT)])));
    };
    const row = cache.memoizeMany('rows', loadAll, {
      key: ({ name }) => name,
      ttl: site.rowTtlMs - SLOWEST_LOAD_MS,
      filter: filter ? { capacity: 10 } : undefined,
      tags: site.rowsAreTagged ? ({ name }) => tagOf(name) : undefined,
    });
    const getOrLoadMany = async (names, loadMany) => {
      const read = async (name) => [
        name,
        await row({ name, load: async () => (await loadMany([name], NO_CONTEXT)).get(name) }),
      ];
      return new Map(await Promise.all(names.map(read)));
    };
    return Object.assign(super.rows(cache), { getOrLoad: (name, load) => row({ name, load }), getOrLoadMany });
  }
}

/** The scenarios of pages and transactions, with other visits to the same process at nearly the same moments. */
export default {
  draw(seed) {
    const chance = new Chance(seed, 3);
    const scenario = drawSiteScenario(seed, chance);
    const names = [...namesOf(scenario.keys), ...namesOf(scenario.site.pages)];
    const beside = ({ kind, slot, atMs }: Act): Act[] =>
      Array.from({ length: kind === 'checkout' ? 6 : Number(kind === 'visit' && chance.odds(0.5)) }, () => ({
        kind: 'visit',
        slot,
        call: 'getOrLoad',
        names: [chance.pick(names)],
        takesMs: chance.between(0, 10),
        atMs: atMs + chance.between(0, kind === 'checkout' ? 40 : 10),
      }));
    return { ...scenario, steps: scenario.steps.flatMap((step) => [step, ...beside(step as Act)]) };
  },
  parts(world) {
    const shop = new BatchingShop(world);
    const parts = shopParts(world, shop);
    return {
      ...parts,
      check(coverage) {
        coverage['batches of several rows'] += shop.sharedBatches;
        return parts.check?.(coverage) ?? [];
      },
    };
  },
  quickSeeds: 150,
  floors: {
    'batches of several rows': 100,
    'hits on pages with trackReads': 100,
    'hits on pages after a write': 100,
    'reads after a change in a transaction': 30,
  },
  // Simulated time has no turns of the event loop, so a batch stays open for some milliseconds instead.
  edits: [
    ['core/src/cache/memoize/batches.ts', 'afterReading(resolve)', 'this.#engine.context.clock.setTimer(8, resolve)'],
  ],
} satisfies Family<SiteScenario>;
