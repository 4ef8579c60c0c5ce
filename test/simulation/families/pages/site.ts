import type { Key, Scenario } from '../../scenario.ts';

/**
 * How a page comes to depend on its rows: by its tracked reads, by tags that are known beforehand, by `addTags`, or by the
 * tags that it gives to the `fill` of a `lookup`.
 */
export type Guard = 'trackReads' | 'tags' | 'addTags' | 'fill';

/** A value that is made of rows, or of other pages. */
export interface Page {
  readonly name: string;
  readonly space: string;
  readonly guard: Guard;
  readonly parts: readonly string[];
  /** How its loader gets them. After a `get` or `lookup` that misses, it asks the database. */
  readonly through: 'getOrLoad' | 'getOrLoadMany' | 'get' | 'lookup' | 'database';
  /** Whether the first part decides if the others are read, so that its dependencies change. */
  readonly varies: boolean;
}

export interface Site {
  readonly pages: readonly Page[];
  /** What a write of a row invalidates. */
  readonly reach: 'key' | 'tag' | 'both';
  /** Whether each cached row carries its own tag. */
  readonly rowsAreTagged: boolean;
  readonly rowTtlMs: number;
  /** Whether the pages that track their reads do so by default, and not by `trackReads: true`. */
  readonly byDefault?: boolean;
}

export interface Visit {
  readonly kind: 'visit';
  readonly slot: number;
  readonly call: 'getOrLoad' | 'getOrLoadMany' | 'get' | 'lookup';
  /** Rows or pages. A batch takes those that are like the first. */
  readonly names: readonly string[];
  /** How long each loader takes after its reads. */
  readonly takesMs: number;
  /** The page or row whose loader throws. */
  readonly failing?: string | undefined;
  /** The page or row whose loader calls `setTtl(0)`. */
  readonly unstored?: string | undefined;
  /** The page whose loader deletes its parts from the cache before it reads them. */
  readonly reloading?: string | undefined;
  /** Turns tracking off, as an older deployment would have it. */
  readonly untracked?: boolean | undefined;
  /** Set where the scenario leaves no loader a reason to run. */
  readonly mustHit?: boolean | undefined;
}

export interface Change {
  readonly kind: 'change';
  readonly slot: number;
  readonly names: readonly string[];
  readonly leavesRow: boolean;
  readonly takesMs: number;
  /** The visit that starts the moment it ends. */
  readonly follower?: Visit | undefined;
}

/** `cache.transaction` around a transaction of the database. */
export interface Checkout {
  readonly kind: 'checkout';
  readonly slot: number;
  readonly acts: readonly (Visit | Change)[];
  /** A row whose `lookup` is made before the transaction, and whose lease is filled inside it. */
  readonly fills?: string | undefined;
  /** How the changes tell the cache. `set` offers it the uncommitted row, and `write, last` waits for the other acts. */
  readonly tells: 'write' | 'delete' | 'set' | 'write, last';
  /** Whether each act has a `cache.transaction` of its own inside the outer one. */
  readonly nests: boolean;
  readonly takesMs: number;
  readonly ends: 'commit' | 'rollback' | 'commit, then throw';
  /** A write outside the database's transaction, which is begun inside the cache's and not awaited. */
  readonly straggler?: Change | undefined;
  readonly follower?: Visit | undefined;
}

export type Act = (Visit | Change | Checkout | { readonly kind: 'rebuild'; readonly slot: number }) & {
  readonly atMs: number;
};

/** The scenario's keys are the rows. */
export type SiteScenario = Scenario<Act> & { readonly site: Site };

export const tagOf = (row: string) => `row:${row}`;

export function pageNamed({ pages }: Site, name: string): Page | undefined {
  return pages.find((page) => page.name === name);
}

/** Every row that the page or row may be made of. */
export function rowsUnder(site: Site, name: string): string[] {
  return [...new Set(pageNamed(site, name)?.parts.flatMap((part) => rowsUnder(site, part)) ?? [name])];
}

export const namesOf = (things: readonly (Key | Page)[]) => things.map(({ name }) => name);
