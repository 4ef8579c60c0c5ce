import type { Parts } from '../../family.ts';
import type { World } from '../../world/world.ts';
import { Clerk } from './clerk.ts';
import { judge } from './judge.ts';
import { Shop } from './shop.ts';
import type { Act, SiteScenario } from './site.ts';
import { Visitor } from './visitor.ts';

/** The shop's own counts, each with the same floor. */
export function floorsOf(floor: number): Record<string, number> {
  const hits = [
    'with no option',
    'with trackReads',
    'with tags',
    'with addTags',
    'with fill',
    'after a write',
    'with an absent row',
  ];
  const names = [...hits.map((what) => `hits on pages ${what}`), 'reads after a change in a transaction'];
  return Object.fromEntries(names.map((name) => [name, floor]));
}

export function shopParts(world: World<SiteScenario>, shop = new Shop(world)): Parts<SiteScenario> {
  const take = async (act: Omit<Act, 'atMs'> & Partial<Act>): Promise<void> => {
    await shop.attempt(act.slot, (app, cache) => {
      if (act.kind === 'visit') return new Visitor(shop, app, cache, act).run();
      const clerk = new Clerk(shop, app, cache);
      return act.kind === 'change'
        ? clerk.change(act)
        : act.kind === 'checkout'
          ? clerk.checkout(act)
          : clerk.rebuild();
    });
    if ('follower' in act && act.follower) await take(act.follower);
  };
  return {
    // The filter is on the rows' namespace, not on the root.
    options: () => ({ filter: undefined }),
    take: (step) => (['visit', 'change', 'checkout', 'rebuild'].includes(step.kind) ? take(step as Act) : undefined),
    check: (coverage) => judge(shop, coverage),
  };
}
