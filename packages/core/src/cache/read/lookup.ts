import type { Duration } from '@ringway/contract';
import { checkKeys, readOptions } from '@ringway/options';
import type { FillOptions, FillResult, LoadContext, LookupLease, LookupResult } from '../api.ts';
import type { Context } from '../context.ts';
import type { Terms } from '../entry/terms.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import { RELEASED } from './draft.ts';
import type { Load } from './flight.ts';
import { remainingMs } from './load.ts';
import type { Reads } from './read.ts';

const FILL_READERS = {
  ttl: (ttl: unknown, name: string): number => remainingMs(ttl as Duration, name),
  tags: (tags: unknown): string[] => checkKeys(tags, 'tag'),
};

type LookupContext = Pick<Context, 'clock'> & { readonly reads: Reads; readonly transactions: Transactions };

/** A `getOrLoad` turned inside out: its loader hands the caller a lease, and returns what the caller fills it with. */
export function lookup(
  { reads, transactions, clock }: LookupContext,
  scope: Scope,
  terms: Terms,
  name: string,
  waitMs: number | undefined,
): Promise<LookupResult<unknown>> {
  return new Promise((resolve, reject) => {
    let load: Load;
    const onLoad = (started: Load): void => {
      load = started;
    };
    const lend = (context: LoadContext): unknown =>
      terms.signal?.aborted
        ? RELEASED
        : new Promise((give) => {
            const mayStore = (): boolean => transactions.around(scope) === undefined;
            resolve({ value: undefined, lease: new LentLease(load, context, give, read, mayStore) });
          });
    // There is no loader whose reads could be tracked, unless the lookup is itself made in one.
    const lookupTerms = { ...terms, tracked: false, lookup: { startedAt: clock.now(), waitMs, onLoad } };
    const read = reads.readOne(scope, lookupTerms, name, lend);
    read.then((value) => resolve({ value, lease: undefined }), reject);
  });
}

class LentLease implements LookupLease<unknown> {
  readonly held: boolean;
  readonly #load: Load;
  readonly #context: LoadContext;
  readonly #give: (value: unknown) => void;
  readonly #read: Promise<unknown>;
  readonly #mayStore: () => boolean;
  #used = false;

  constructor(
    load: Load,
    context: LoadContext,
    give: (value: unknown) => void,
    read: Promise<unknown>,
    mayStore: () => boolean,
  ) {
    this.held = load.lease !== undefined;
    this.#load = load;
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
    const result = await this.#load.result;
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
