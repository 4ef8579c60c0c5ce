import type { TouchResult } from '../api.ts';
import type { Context } from '../context.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { isFresh, lifetimeOf } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import type { Marks } from '../tags/marks.ts';
import { needsOfWrite, suits } from '../tags/validity.ts';

export interface Touch extends TouchResult {
  /** If so, local copies could outlive the entry. */
  readonly shortened: boolean;
}

/** Gives a fresh value a new lifetime wherever it is. It never creates or deletes, so a failure queues nothing. */
export async function touch(
  { fleet, clock, random }: Context,
  entries: Entries,
  marks: Marks,
  key: string,
  terms: Terms,
): Promise<Touch> {
  while (fleet.unready()) await fleet.unready();
  const { targets, waves } = fleet.route.plan(key);
  const chance = random();
  let shortened = false;
  const touches = await Promise.all(
    waves.flat().map(async (node) => {
      let revised: Entry | undefined;
      const edit = (entry: Entry): Entry | undefined => {
        const now = clock.now();
        const usable = entry.kind === Kind.value && isFresh(entry, now) && suits(entry, needsOfWrite(terms));
        const lifetime = lifetimeOf(Kind.value, terms, now, chance, node.maxTtlMs);
        revised = usable && fleet.fences.admits(node, key, entry) ? entry.prolong(lifetime, now) : undefined;
        if (revised && revised.freshUntil < entry.freshUntil) shortened = true;
        return revised;
      };
      const outcome = node.serving ? await entries.rewrite(node, key, edit) : 'failed';
      const touched =
        outcome === 'written' &&
        revised !== undefined &&
        (await entries.chunks.prolong(node, key, revised)) &&
        (await marks.outlive(revised.tokens, revised.expiresAt)).length === 0;
      return { touched, confirmed: outcome !== 'failed' || !targets.includes(node) };
    }),
  );
  return {
    touched: touches.some((each) => each.touched),
    confirmed: touches.every((each) => each.confirmed),
    shortened,
  };
}
