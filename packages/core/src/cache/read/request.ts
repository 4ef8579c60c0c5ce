import type { Loader, ManyLoader } from '../api.ts';
import type { Entry } from '../entry/entry.ts';
import { type Terms, termsForKey } from '../entry/terms.ts';
import type { Found } from '../lease/entries.ts';
import type { Scope } from '../scope/scope.ts';
import type { Dependencies } from '../tags/dependencies.ts';
import type { MarkReads, Mismatch } from '../tags/marks.ts';
import type { Needs } from '../tags/validity.ts';
import type { Ticket } from '../tier/local-tier.ts';
import type { Flight } from './flights.ts';

/** A read's terms, with what follows from where it is made. */
export interface ReadTerms extends Terms, Needs {
  /** Those of the tracked loader that it is made in. */
  readonly parent?: Dependencies | undefined;
  /** Set for a `lookup`, whose caller does the loader's work. */
  readonly lookup?: Lookup | undefined;
  /** Set if another's lease is waited for only so long. */
  readonly patience?: Patience | undefined;
  /** Is told which entry answers the read. */
  readonly onServed?: ((entry: Entry) => void) | undefined;
}

export interface Patience {
  readonly startedAt: number;
  readonly waitMs: number;
  /**
   * Set for a call from inside a batch: the loaders that wait for that call. It takes a lease over from them at once,
   * and from others when its time is up. Without this, a read whose time is up loads without a lease.
   */
  readonly blocked?: ReadonlySet<unknown>;
}

export interface Lookup {
  /** The flight that the caller is lent. */
  flight: Flight | undefined;
}

/** What the keys of one batch call share. */
export interface Batch {
  readonly loadMany: ManyLoader<unknown> | undefined;
  readonly markReads: MarkReads;
  /** Those that must be loaded, those that were served and are due for a refresh, and those drawn for an audit. */
  readonly misses: Read[];
  readonly due: Read[];
  readonly audited: Hit[];
}

/** One caller's read of one key. */
export class Read {
  readonly scope: Scope;
  terms: ReadTerms;
  /** The key as the caller knows it, and as it is stored. */
  readonly name: string;
  readonly key: string;
  readonly loadOne: Loader<unknown> | undefined;
  readonly batch: Batch | undefined;
  /** Set if the read may use the local tier. */
  readonly ticket: Ticket | undefined;
  /** The one draw for `refreshAhead: 'auto'`, which both tiers go by. */
  readonly chance: number;
  /** What its latest look at the key found, and the reads of marks that judged it. An entry in `found` is valid. */
  found: Found | undefined = undefined;
  markReads: MarkReads | undefined;
  /** Set if that look rejected the entry for its tokens, or could not reach its marks or chunks. */
  objection: Mismatch | undefined = undefined;
  /** The nonce of an entry that it could not decode. A read that waits may meet it at every look. */
  unreadable: string | undefined = undefined;
  /** A `moment` before the tokens of its answer were checked. */
  since = 0;
  /** The answer to a miss. */
  value: unknown = undefined;

  constructor(
    scope: Scope,
    terms: ReadTerms,
    name: string,
    loadOne: Loader<unknown> | undefined,
    batch: Batch | undefined,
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
}

/** A read, and the entry that it was served. */
export interface Hit {
  readonly read: Read;
  readonly entry: Entry;
}
