import type { Entry } from '../entry/entry.ts';
import type { Terms } from '../entry/terms.ts';
import type { Found, Lease } from '../lease/lease.ts';
import type { Dependencies } from '../tags/dependencies.ts';
import type { MarkReads } from '../tags/marks.ts';
import { covers, type Needs } from '../tags/validity.ts';

/** A read's terms, with what follows from where it is made. */
export interface ReadTerms extends Terms, Needs {
  /** Those of the tracked loader that it is made in. */
  readonly parent?: Dependencies | undefined;
  /** Set for a `lookup`, whose caller does the loader's work. */
  readonly lookup?: LookupTerms | undefined;
}

export interface LookupTerms {
  readonly startedAt: number;
  /** How long another's lease is waited for; `undefined` for as long as `getOrLoad` would. */
  readonly waitMs: number | undefined;
  /** Told of the load that the caller is about to be handed. */
  onLoad(load: Load): void;
}

/** A key to load. */
export interface Order {
  /** The stored key, and the key as the loader knows it. */
  readonly key: string;
  readonly name: string;
  readonly terms: ReadTerms;
  /** What the key held; `undefined` if no node answered. */
  readonly found: Found | undefined;
  /** The reads that `found` was judged by. The orders of one call share them. */
  readonly markReads: MarkReads | undefined;
  /**
   * What to do without a lease. A `refresh` gives up. A `miss` loads if no node can grant one, and otherwise leaves
   * the key to the winner. A `lastResort` has waited long enough, and loads in any case. A `private` load is
   * made inside a transaction, and is neither stored nor shared.
   */
  readonly purpose: 'refresh' | 'miss' | 'lastResort' | 'private';
}

export interface LoadedEntry {
  readonly entry: Entry;
  readonly stored: boolean;
  /** Whether it depends on more than was known before the load. */
  readonly grew: boolean;
}

/** A loader's result as an entry, or what it threw. */
export type LoadResult = LoadedEntry | { readonly error: unknown };

/** One key's load in this process, from the claim to the fill: what its callers share. */
export class Load {
  readonly order: Order;
  /** The marks whose tokens are read before the load. */
  readonly marks: readonly string[];
  /** Whether the loader will be called. If not, the key must be read again. */
  readonly goesAhead: Promise<boolean>;
  /** `undefined` if it did not go ahead. It never rejects. */
  readonly result: Promise<LoadResult | undefined>;
  /** Its place in the order of this process's loader calls. */
  call = Infinity;
  /** The lease, and the placeholder that dates it and holds the tokens read before it. */
  lease: Lease | undefined;
  placeholder: Entry | undefined;
  /** If it gave way to a load without a lease: the end of that load. */
  behind: Promise<void> | undefined;
  ended = false;
  #decide!: (goesAhead: boolean) => void;
  #end!: (result: LoadResult | undefined) => void;

  constructor(order: Order, marks: readonly string[]) {
    this.order = order;
    this.marks = marks;
    this.goesAhead = new Promise((resolve) => {
      this.#decide = resolve;
    });
    this.result = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  /** Whether its entry will have what the call asks of one. */
  serves({ marks, tracked }: Terms): boolean {
    return (this.order.terms.tracked || !tracked) && (marks === this.marks || covers(this.marks, marks));
  }

  hold(lease: Lease, placeholder: Entry): void {
    this.lease = lease;
    this.placeholder = placeholder;
  }

  goAhead(): void {
    this.#decide(true);
  }

  end(result: LoadResult | undefined): void {
    this.ended = true;
    this.#decide(result !== undefined);
    this.#end(result);
  }
}
