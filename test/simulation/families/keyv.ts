import type { Cache } from 'ringway';
import { KeyvRingway } from 'ringway/keyv';
import { Chance } from '../chance.ts';
import type { Family } from '../family.ts';
import { type CallName, drawSetting, drawSteps, type Scenario, type Step, THEMES } from '../scenario.ts';

type KeyvScenario = Scenario & { readonly leases: true | undefined; readonly keyvTtlMs: number };

const KEPT: CallName[] = ['getOrLoad', 'getOrLoadMany', 'get', 'getMany', 'delete', 'write', 'clear'];

/** Puts Keyv's calls in place of the cache's own, so that the usual caller and checks apply. A load is cache-manager's `wrap`. */
function routeThroughKeyv(cache: Cache<number>, { leases, keyvTtlMs }: KeyvScenario): void {
  const keyv = new KeyvRingway(cache, { leases });
  const confirm = (write: Promise<unknown>) =>
    write.then(
      () => ({ confirmed: true }),
      (error) => (error.code === 'UNAVAILABLE' ? { confirmed: false } : Promise.reject(error)),
    );
  const getMany = async (keys: string[]) => {
    const values = await keyv.getMany<number>(keys);
    return new Map(keys.map((key, index) => [key, values[index]]));
  };
  const fill = async (
    values: Map<string, number | undefined>,
    load: (keys: string[]) => Promise<Map<string, number>>,
  ) => {
    const missing = [...values.keys()].filter((key) => values.get(key) === undefined);
    const loaded = missing.length > 0 ? [...(await load(missing))].filter(([, value]) => value !== undefined) : [];
    await Promise.all(loaded.map(([key, value]) => confirm(keyv.set(key, value, keyvTtlMs))));
    return new Map([...values, ...loaded]);
  };
  const look = cache.namespace('keyv', { clearable: true, trackReads: false });
  Object.assign(cache, {
    // Through Keyv a look would be a miss that is never answered, which keeps later loads from being stored.
    get: (key) => look.get(key),
    getMany: (keys) => look.getMany(keys),
    getOrLoad: async (key, load) =>
      (await fill(new Map([[key, await keyv.get(key)]]), async () => new Map([[key, await load({})]]))).get(key),
    getOrLoadMany: async (keys, load) => fill(await getMany(keys), (missing) => load(missing, {})),
    delete: (keys) => confirm(keyv.deleteMany(keys)),
    write: (keys, change) => change().then(() => confirm(keyv.deleteMany(keys))),
    clear: () => confirm(keyv.clear()),
  });
}

/** The general scenarios through `ringway/keyv`: a miss, a load and a set, against deletes and clears. */
export default {
  draw(seed) {
    const chance = new Chance(seed, 2);
    const drawn = drawSetting(seed, chance, THEMES[seed % THEMES.length]);
    const keys = drawn.keys.map(({ name }, index) => ({ name: `${name}-${index}`, tags: [], exists: true }));
    const setting = { ...drawn, keys, filter: false, clearableSpaces: [], failShare: drawn.failShare / 5 };
    const recast = (step: Step): Step => {
      if (step.kind !== 'call') return step;
      const name = KEPT.includes(step.name) ? step.name : 'write';
      return {
        ...step,
        name,
        leavesRow: true,
        ttlMs: undefined,
        abortsAfterMs: undefined,
        takesMs: Math.min(step.takesMs, 400),
      };
    };
    return {
      ...setting,
      steps: drawSteps(setting, chance).map(recast),
      // Every process loads for itself, and a lifetime starts only with the set, so neither is judged.
      calm: false,
      policy: { ...drawn.policy, ttl: 20_000, staleFor: 0, staleIfError: 0 },
      keyvTtlMs: drawn.policy.ttl,
      leases: chance.odds(0.25) || undefined,
    };
  },
  parts: ({ scenario }) => ({
    // A set that comes after loadTimeout is a stated exception.
    options: () => ({ clearable: false, loadTimeout: 60_000 }),
    opened: (_, cache) => routeThroughKeyv(cache, scenario),
  }),
  quickSeeds: 300,
  floors: { 'hits after a confirmed write': 1000, 'confirmed writes': 600, 'unconfirmed writes': 100 },
} satisfies Family<KeyvScenario>;
