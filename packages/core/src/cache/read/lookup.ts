import type { Duration } from '@ringway/contract';
import { checkKeys, readOptions } from '@ringway/options';
import type { FillOptions, FillResult, LoadContext, LookupLease, LookupResult } from '../api.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import { RELEASED } from './draft.ts';
import type { Flight } from './flights.ts';
import { remainingMs } from './load.ts';
import type { Reads } from './read.ts';
import type { Lookup, ReadTerms } from './request.ts';

const FILL_READERS = {
  ttl: (ttl: unknown, name: string): number => remainingMs(ttl as Duration, name),
  tags: (tags: unknown): string[] => checkKeys(tags, 'tag'),
};

/** A `getOrLoad` turned inside out: its loader hands the caller a lease, and returns what the caller fills it with. */
export function lookup(
  reads: Reads,
  transactions: Transactions,
  scope: Scope,
  terms: ReadTerms,
  name: string,
): Promise<LookupResult<unknown>> {
  return new Promise((resolve, reject) => {
    const lookup: Lookup = { flight: undefined };
    const lend = (context: LoadContext): unknown =>
      terms.signal?.aborted
        ? RELEASED
        : new Promise((give) => {
            const mayStore = (): boolean => transactions.around(scope) === undefined;
            resolve({ value: undefined, lease: new LentLease(lookup.flight as Flight, context, give, read, mayStore) });
          });
    // There is no loader whose reads could be tracked, unless the lookup is itself made in one.
    const trackReads = terms.trackReads ? undefined : terms.trackReads;
    const read = reads.readOne(scope, { ...terms, trackReads, lookup }, name, lend);
    read.then((value) => resolve({ value, lease: undefined }), reject);
  });
}

class LentLease implements LookupLease<unknown> {
  readonly held: boolean;
  readonly #flight: Flight;
  readonly #context: LoadContext;
  readonly #give: (value: unknown) => void;
  readonly #read: Promise<unknown>;
  readonly #mayStore: () => boolean;
  #used = false;

  constructor(
    flight: Flight,
    context: LoadContext,
    give: (value: unknown) => void,
    read: Promise<unknown>,
    mayStore: () => boolean,
  ) {
    this.held = flight.lease !== undefined;
    this.#flight = flight;
    this.#context = context;
    this.#give = give;
    this.#read = read;
    this.#mayStore = mayStore;
  }

  get signal(): AbortSignal {
    return this.#context.signal;
  }

  async fill(value: unknown, options?: FillOptions): Promise<FillResult> {
    const { ttl, tags } = readOptions(FILL_READERS, options, 'fill');
    if (this.#used || this.signal.aborted || !this.#mayStore()) {
      await this.release();
      return { stored: false };
    }
    this.#used = true;
    if (ttl !== undefined) this.#context.setTtl(ttl);
    if (tags) this.#context.addTags(tags);
    this.#give(value);
    await this.#read;
    const { result } = this.#flight;
    return { stored: result !== undefined && 'stored' in result && result.stored };
  }

  async release(): Promise<void> {
    this.#used = true;
    this.#give(RELEASED);
    await this.#read.catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  [Symbol.dispose](): void {
    void this.release();
  }
}
