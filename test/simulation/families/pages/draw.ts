import type { Chance } from '../../chance.ts';
import { type Call, drawSetting, drawSteps, type Key, type Step, THEMES } from '../../scenario.ts';
import {
  type Act,
  type Change,
  type Checkout,
  type Guard,
  namesOf,
  type Page,
  type Site,
  type SiteScenario,
  type Visit,
} from './site.ts';

const GUARDS: Guard[] = ['trackReads', 'trackReads', 'tags', 'addTags', 'fill'];

export function drawPage(chance: Chance, name: string, guard: Guard, parts: readonly string[]): Page {
  const cached = ['getOrLoad', 'getOrLoad', 'getOrLoadMany', 'getOrLoadMany', 'get', 'lookup'] as const;
  const isDirect = guard === 'fill' || (guard !== 'trackReads' && chance.odds(0.3));
  return {
    name: `${name}${chance.between(0, 999)}`,
    space: chance.pick(['pages', 'lists']),
    guard,
    parts,
    through: isDirect ? 'database' : chance.pick(cached),
    varies: parts.length > 1 && chance.odds(0.3),
  };
}

/** A page that is made of lists, which are made of rows. */
function drawSite(chance: Chance, rows: readonly Key[], hasFilter: boolean): Site {
  const guards = chance.some(GUARDS, 0.3);
  const lists = ['list', 'menu']
    .slice(chance.between(0, 1))
    .map((name) => drawPage(chance, name, chance.pick(guards), chance.some(namesOf(rows), 0.7)));
  const extra = chance.odds(0.3) ? [chance.pick(rows).name] : [];
  const pages = [...lists, drawPage(chance, 'page', chance.pick(guards), [...namesOf(lists), ...extra])];
  const needsTags = pages.some(({ guard }) => guard !== 'trackReads');
  const reach = chance.pick<Site['reach']>([
    'both',
    hasFilter ? 'both' : 'tag',
    needsTags ? 'both' : 'key',
    needsTags ? 'both' : 'key',
  ]);
  return {
    pages,
    reach,
    rowsAreTagged: reach === 'tag' || chance.odds(0.2),
    rowTtlMs: chance.pick([200, 20_000, 20_000, 20_000]),
  };
}

/** The same site without `trackReads`. A lookup of an absent row is released, which no token could guard. */
export function trackedByDefault(site: Site): Site {
  const pages = site.pages.map((page): Page => (page.through === 'lookup' ? { ...page, through: 'get' } : page));
  return { ...site, pages, rowTtlMs: 20_000, byDefault: true };
}

/** A general scenario's faults, changes of the fleet and rhythm, with visits and changes of rows for its calls. */
export function drawSiteScenario(seed: number, chance: Chance): SiteScenario {
  const drawn = drawSetting(seed, chance, THEMES[seed % THEMES.length]);
  const keys = [...'abc'].slice(chance.between(0, 2)).map((letter): Key => {
    return { name: `${letter}${chance.between(0, 999)}`, tags: [], exists: chance.odds(drawn.filter ? 0.4 : 0.8) };
  });
  const ttl = chance.pick([drawn.policy.ttl, 20_000, 20_000]);
  const drawnSite = drawSite(chance, keys, drawn.filter);
  // The default leaves out what can never be guarded, so its scenarios have none of that.
  const byDefault = Math.floor(seed / THEMES.length) % 3 === 0;
  const guardable = { ttl: 20_000, absentTtl: 20_000, staleFor: 0, staleIfError: 0 };
  const policy = { ...drawn.policy, ttl, ...(byDefault && guardable) };
  const setting = { ...drawn, keys, clearable: false, clearableSpaces: [], policy };
  const site = byDefault ? trackedByDefault(drawnSite) : drawnSite;
  const all = [...namesOf(keys), ...namesOf(site.pages)];
  const top = all.at(-1) as string;
  const checkoutShare = chance.pick([0, 0, 0.6]);
  const untrackedShare = chance.pick([0, 0, 0.2]);
  const takesMs = () => chance.between(0, chance.pick([0, 10, 40]));
  const visit = (slot: number): Visit => ({
    kind: 'visit',
    slot,
    call: chance.pick(['getOrLoad', 'getOrLoad', 'getOrLoad', 'getOrLoadMany', 'get', 'lookup']),
    names: [chance.odds(0.6) ? top : chance.pick(all), ...all].filter(
      (name, index, names) => names.indexOf(name) === index,
    ),
    takesMs: takesMs(),
    failing: chance.odds(setting.failShare / 2) ? chance.pick(all) : undefined,
    unstored: chance.odds(setting.setTtlShare / 2) && !byDefault ? chance.pick(all) : undefined,
    untracked: chance.odds(untrackedShare) && !byDefault,
  });
  const change = (slot: number): Change => ({
    kind: 'change',
    slot,
    names: chance.some(namesOf(keys), 0.3),
    leavesRow: chance.odds(0.8),
    takesMs: takesMs(),
  });
  const checkout = (slot: number): Checkout => ({
    kind: 'checkout',
    slot,
    acts: Array.from({ length: chance.between(1, 4) }, (_, index) =>
      (chance.odds(index ? 0.3 : 0.8) ? change : visit)(slot),
    ),
    tells: chance.pick(['write', 'delete', 'set', 'write, last']),
    nests: chance.odds(0.2),
    takesMs: takesMs(),
    ends: chance.pick(['commit', 'commit', 'rollback', 'rollback', 'commit, then throw']),
  });
  const recast = ({ name, slot, follower, atMs }: Call & Step): Act => {
    if (name === 'rebuild') return { kind: 'rebuild', slot, atMs };
    if (name.startsWith('get') || name === 'count') return { ...visit(slot), atMs };
    const act = chance.odds(checkoutShare) ? checkout(slot) : change(slot);
    return { ...act, follower: follower === undefined ? undefined : visit(follower), atMs };
  };
  return {
    ...setting,
    site,
    steps: drawSteps(setting, chance).map((step) => (step.kind === 'call' ? recast(step) : step)),
  };
}
