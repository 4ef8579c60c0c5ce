import { AsyncLocalStorage } from 'node:async_hooks';
import type { Entry } from '../entry/entry.ts';
import { clearMarkOf, markKey, pathOf, pathsUpFrom } from '../entry/keyspace.ts';
import { blockKeys, deletedKeys, type Invalidation, markKeys } from './invalidation.ts';
import type { Scope } from './scope.ts';

/** One call of `transaction`: the invalidations that wait for its end. */
export class Transaction {
  readonly invalidations: Invalidation[] = [];
  ended = false;
  /** The stored keys and marks that they name. */
  readonly #keys = new Set<string>();
  readonly #outer: Transaction | undefined;
  #step = 0;
  #clears = false;

  constructor(outer: Transaction | undefined) {
    this.#outer = outer;
  }

  /** This one if it is still open, or else the nearest open one around it. */
  get open(): Transaction | undefined {
    return this.ended ? this.#outer?.open : this;
  }

  /** Makes reads miss on what the invalidation names, here and in every open transaction around this one. */
  foresee(invalidation: Invalidation): void {
    this.#outer?.open?.foresee(invalidation);
    this.#note(invalidation);
  }

  /** Every open transaction around the caller takes it, since any of them may be the one that commits. */
  defer(invalidation: Invalidation): void {
    this.#outer?.open?.defer(invalidation);
    this.#note(invalidation);
    // Calls that are made together share a step. One that has awaited another comes later, as it would outside.
    if (this.invalidations.at(-1)?.step !== this.#step) void Promise.resolve().then(() => this.#step++);
    this.invalidations.push({ ...invalidation, step: this.#step });
  }

  outdates(key: string, entry: Entry): boolean {
    const isNamedHere = this.#names(key) || entry.marks().some((mark) => this.#names(markKey(mark)));
    return isNamedHere || this.#outer?.outdates(key, entry) === true;
  }

  #names(key: string): boolean {
    const path = this.#clears ? pathOf(key) : undefined;
    const isCleared =
      path !== undefined && pathsUpFrom(path).some((each) => this.#keys.has(markKey(clearMarkOf(each))));
    return this.#keys.has(key) || isCleared;
  }

  #note(invalidation: Invalidation): void {
    this.#clears ||= invalidation.clears === true;
    for (const keysOf of [deletedKeys, blockKeys, markKeys])
      for (const key of keysOf(invalidation)) this.#keys.add(key);
  }
}

/** Knows which of a cache's transactions a call is made in. It costs nothing until the first one. */
export class Transactions {
  readonly #current = new AsyncLocalStorage<Transaction>();

  /** The open transaction around the caller, unless its namespace ignores them. */
  around(scope: Scope): Transaction | undefined {
    return scope.ignoresTransactions ? undefined : this.#current.getStore()?.open;
  }

  /** Runs `work` in a new transaction, and at its end hands `send` what no open one around it will send. */
  async run<R>(
    work: () => R | PromiseLike<R>,
    send: (invalidations: readonly Invalidation[]) => Promise<void>,
  ): Promise<R> {
    const transaction = new Transaction(this.#current.getStore()?.open);
    try {
      // A lazy thenable, such as a query builder, starts only when it is awaited.
      return await this.#current.run(transaction, async () => await work());
    } finally {
      transaction.ended = true;
      if (!transaction.open) await send(transaction.invalidations);
    }
  }

  close(): void {
    this.#current.disable();
  }
}
