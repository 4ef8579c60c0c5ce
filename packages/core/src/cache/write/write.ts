import { RingwayError } from '@ringway/contract';
import { Cohorts } from '../../work/cohorts.ts';
import type { Confirmation, ReplaceResult, UpdateResult, WriteResult } from '../api.ts';
import type { Context } from '../context.ts';
import type { Terms } from '../entry/terms.ts';
import type { Invalidation } from '../scope/invalidation.ts';
import { runningLoader } from '../scope/running-loader.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import type { Writes } from './invalidate.ts';
import type { Update } from './update.ts';
import { whenConfirmed } from './when-confirmed.ts';

const DEFERRED = { confirmed: false, deferred: true } as const;

type CommandsContext = Pick<Context, 'fleet' | 'clock' | 'tally' | 'events' | 'shutdown'> & {
  readonly writes: Writes;
  readonly transactions: Transactions;
};

/** The calls that write, by the caller's own keys. Each is deferred inside a transaction, or else sent and reported. */
export class Commands {
  readonly #context: CommandsContext;
  readonly #running = new Cohorts();

  constructor(context: CommandsContext) {
    this.#context = context;
  }

  async invalidate(invalidation: Invalidation): Promise<Confirmation> {
    const transaction = this.#context.transactions.around(invalidation.scope);
    if (!transaction) return this.#send([invalidation]);
    transaction.defer(invalidation);
    return { ...DEFERRED };
  }

  async write<R>(invalidation: Invalidation, change: () => R | PromiseLike<R>): Promise<WriteResult<R>> {
    const { shutdown, transactions } = this.#context;
    // Reads that the change makes must miss already. If it outlasts the transaction, it invalidates at its own end.
    const transaction = transactions.around(invalidation.scope);
    transaction?.foresee(invalidation);
    shutdown.enter();
    const cohort = this.#running.enter();
    let result: R;
    let confirmation: Confirmation;
    try {
      result = await change();
    } finally {
      // A change that threw may have committed all the same.
      transaction?.open?.defer(invalidation);
      const sent = transaction?.open ? Promise.resolve(DEFERRED) : this.#send([invalidation]);
      confirmation = await sent.finally(() => {
        cohort.leave();
        shutdown.leave();
      });
    }
    return { result, ...confirmation };
  }

  async transaction<R>(work: () => R | PromiseLike<R>): Promise<WriteResult<R>> {
    const { shutdown, transactions } = this.#context;
    let confirmation: Confirmation = DEFERRED;
    const cohort = this.#running.enter();
    const ended = transactions.run(work, async (invalidations) => {
      confirmation = invalidations.length === 0 ? { confirmed: true } : await this.#send(invalidations);
    });
    const result = await shutdown.track(ended).finally(() => cohort.leave());
    return { result, ...confirmation };
  }

  set(scope: Scope, name: string, value: unknown, terms: Terms): Promise<Confirmation> {
    const invalidation = { scope, deleted: [name], created: [name] };
    if (this.#context.transactions.around(scope)) return this.invalidate(invalidation);
    const stored = this.#context.writes.set(scope.keyspace.storedKey(name), value, terms);
    return this.#confirm([invalidation], stored, this.#addToFilter(scope, name));
  }

  async replace(scope: Scope, name: string, value: unknown, terms: Terms): Promise<ReplaceResult> {
    const invalidation = { scope, deleted: [name] };
    if (this.#context.transactions.around(scope)) return { replaced: false, ...(await this.invalidate(invalidation)) };
    const result = this.#context.writes.replace(scope.keyspace.storedKey(name), value, terms);
    await this.#confirm(
      [invalidation],
      result.then(({ confirmed }) => confirmed),
    );
    return result;
  }

  async update(scope: Scope, name: string, update: Omit<Update, 'key'>): Promise<UpdateResult<unknown>> {
    if (this.#context.transactions.around(scope)) {
      const remedy = 'Use write there, or a namespace with ignoreTransactions';
      throw new RingwayError(
        'INVALID_OPTION',
        `update cannot be called inside a transaction, which may roll back. ${remedy}`,
      );
    }
    runningLoader()?.dependencies?.forfeit('its loader called update');
    const result = this.#context.writes.update({ ...update, key: scope.keyspace.storedKey(name) });
    const added = result.catch(() => {}).then(() => this.#addToFilter(scope, name));
    const updated = added.then(async (isAdded) => (await result).confirmed && isAdded);
    const { confirmed } = await this.#confirm([{ scope, deleted: [name] }], updated);
    return { value: (await result).value, confirmed };
  }

  async whenConfirmed(scope: Scope, timeoutMs: number): Promise<Confirmation> {
    if (this.#context.transactions.around(scope)) {
      throw new RingwayError(
        'INVALID_OPTION',
        'whenConfirmed would wait for the transaction that it is in. Call it afterwards',
      );
    }
    return { confirmed: await whenConfirmed(this.#context, this.#running.ended(), timeoutMs) };
  }

  #send(invalidations: readonly Invalidation[]): Promise<Confirmation> {
    return this.#confirm(invalidations, this.#context.writes.invalidate(invalidations));
  }

  #addToFilter(scope: Scope, name: string): Promise<boolean> | true {
    return !scope.filter || this.#context.writes.invalidate([{ scope, created: [name] }]);
  }

  async #confirm(
    invalidations: readonly Invalidation[],
    sent: Promise<boolean>,
    added: Promise<boolean> | true = true,
  ): Promise<Confirmation> {
    const { tally, events, shutdown } = this.#context;
    tally.writes++;
    const both = added === true ? sent : Promise.all([sent, added]).then((parts) => !parts.includes(false));
    const cohort = this.#running.enter();
    shutdown.enter();
    let confirmed: boolean;
    try {
      confirmed = await both;
    } finally {
      cohort.leave();
      shutdown.leave();
    }
    if (confirmed) return { confirmed };
    tally.unconfirmed++;
    for (const { scope, deleted, created, tags = [] } of invalidations) {
      events.emit('unconfirmed', { namespace: scope.keyspace.name, keys: deleted ?? created ?? [], tags });
    }
    return { confirmed };
  }
}
