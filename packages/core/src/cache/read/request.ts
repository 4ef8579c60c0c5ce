import type { Loader, ManyLoader } from '../api.ts';
import type { Entry } from '../entry/entry.ts';
import { termsForKey } from '../entry/terms.ts';
import type { Found } from '../lease/lease.ts';
import type { Scope } from '../scope/scope.ts';
import type { MarkReads } from '../tags/marks.ts';
import type { Ticket } from '../tier/local-tier.ts';
import type { Order, ReadTerms } from './flight.ts';
import type { Source } from './load.ts';

/** What the keys of one batch call share. */
export interface ReadBatch {
  readonly loadMany: ManyLoader<unknown> | undefined;
  readonly markReads: MarkReads;
  /** Taken before any of the marks was read. */
  readonly ticket: Ticket | undefined;
  /** The keys that must be loaded, and those that were served and are due for a refresh. */
  readonly misses: Miss[];
  readonly due: Miss[];
  readonly audited: Hit[];
}

/** One caller's read of one key. */
export class ReadRequest {
  readonly scope: Scope;
  readonly terms: ReadTerms;
  /** The key as the caller knows it, and as it is stored. */
  readonly name: string;
  readonly key: string;
  readonly loadOne: Loader<unknown> | undefined;
  readonly batch: ReadBatch | undefined;
  /** Set if the read may use the local tier. */
  readonly ticket: Ticket | undefined;
  /** The one draw for `refreshAhead: 'auto'`, which both tiers go by. */
  readonly chance: number;
  /** Those of its latest look at the key. */
  markReads: MarkReads | undefined;

  constructor(
    scope: Scope,
    terms: ReadTerms,
    name: string,
    loadOne: Loader<unknown> | undefined,
    batch: ReadBatch | undefined,
    ticket: Ticket | undefined,
    chance: number,
  ) {
    this.scope = scope;
    this.terms = termsForKey(terms, name);
    this.name = name;
    this.key = scope.keyspace.storedKey(name);
    this.loadOne = loadOne;
    this.batch = batch;
    this.ticket = ticket;
    this.chance = chance;
    this.markReads = batch?.markReads;
  }

  /** False for a plain `get`. */
  get loads(): boolean {
    return this.loadOne !== undefined || this.batch?.loadMany !== undefined;
  }

  /** Whether it may be served an expired value. A lookup may not, since nobody would refresh that. */
  get takesStale(): boolean {
    return this.loads && this.terms.lookup === undefined;
  }

  /** Only for a request that `loads`. */
  source(): Source {
    const { scope, terms, loadOne, batch } = this;
    const common = {
      namespace: scope.keyspace.name,
      counts: scope.counts,
      limits: terms.lookup ? [] : scope.limits,
      terms,
    };
    return loadOne ? { loadOne, ...common } : { loadMany: batch?.loadMany as ManyLoader<unknown>, ...common };
  }

  order(found: Found | undefined, purpose: Order['purpose']): Order {
    return { key: this.key, name: this.name, terms: this.terms, found, markReads: this.markReads, purpose };
  }
}

/** A read, and the entry that it was served. */
export interface Hit {
  readonly request: ReadRequest;
  readonly entry: Entry;
}

/** A read that needs a load, and what its key held. An entry in `found` is valid. */
export interface Miss {
  readonly request: ReadRequest;
  readonly found: Found | undefined;
}
