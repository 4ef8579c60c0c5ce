import { RingwayError, sleep } from '@ringway/contract';
import { closedError } from '../../refusals.ts';
import { Cohorts } from '../../work/cohorts.ts';
import type { Confirmation, ReplaceResult, TouchResult, UpdateResult, WriteResult } from '../api.ts';
import type { Context } from '../context.ts';
import { buildEntry, encodeToStore } from '../entry/build.ts';
import { type Payload, storedBytes, type Token } from '../entry/entry.ts';
import { longestLifeMs } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import { blockKeys, deletedKeys, type Invalidation, stepsOf } from '../scope/invalidation.ts';
import { runningLoader, trackingAround } from '../scope/running-loader.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import type { Marks } from '../tags/marks.ts';
import { holdsFreshValue } from '../tags/validity.ts';
import type { Copies } from '../tier/copies.ts';
import { addToFilter, Invalidator } from './invalidate.ts';
import { type Condition, type MakeEntry, type Storing, store } from './store.ts';
import { touch } from './touch.ts';
import { type Update, Updater } from './update.ts';

const DEFERRED = { confirmed: false, deferred: true } as const;
const FLUSH_AGAIN_MS = 100;

/** The calls that write. Each is deferred inside a transaction, or else runs in the one frame, `#run`. */
export class Writes {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #copies: Copies;
  readonly #transactions: Transactions;
  readonly #invalidator: Invalidator;
  readonly #updater: Updater;
  readonly #running = new Cohorts();

  constructor(context: Context, entries: Entries, marks: Marks, copies: Copies, transactions: Transactions) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#copies = copies;
    this.#transactions = transactions;
    this.#invalidator = new Invalidator(entries, marks);
    this.#updater = new Updater(context, entries, marks, copies.tier !== undefined);
  }

  invalidate(invalidation: Invalidation): Promise<Confirmation> {
    return this.#defer(invalidation) ?? this.#send([invalidation]);
  }

  /** Keys alone have no order to keep, so they need none of an invalidation's steps. */
  delete(scope: Scope, names: readonly string[]): Promise<Confirmation> {
    const invalidation = { scope, deleted: names };
    const deferred = this.#defer(invalidation);
    if (deferred) return deferred;
    const keys = deletedKeys(invalidation);
    return this.#run([invalidation], keys, () => this.#invalidator.delete(keys));
  }

  /** With `byMark`, the caller knows that every handle on the namespace is clearable. */
  clear(scope: Scope, byMark = false): Promise<Confirmation> {
    const { fleet } = this.#context;
    if (!scope.clearable && !byMark) {
      if (!fleet.view && !fleet.isPrivate) {
        throw new RingwayError(
          'INVALID_OPTION',
          'With coordinate: false, clear() needs a namespace with clearable: true',
        );
      }
      fleet.namespaces.checkRoomFor(scope.keyspace.path);
    }
    return this.invalidate({ scope, clears: true, isKnownToAll: byMark });
  }

  async write<R>(invalidation: Invalidation, change: () => R | PromiseLike<R>): Promise<WriteResult<R>> {
    const { shutdown } = this.#context;
    // Reads that the change makes must miss already. If it outlasts the transaction, it invalidates at its own end.
    const transaction = this.#transactions.around(invalidation.scope);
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
    let confirmation: Confirmation = DEFERRED;
    const cohort = this.#running.enter();
    const ended = this.#transactions.run(work, async (invalidations) => {
      confirmation = invalidations.length === 0 ? { confirmed: true } : await this.#send(invalidations);
    });
    const result = await this.#context.shutdown.track(ended).finally(() => cohort.leave());
    return { result, ...confirmation };
  }

  set(scope: Scope, name: string, value: unknown, terms: Terms, condition?: Condition): Promise<Confirmation> {
    const names = [name];
    const invalidation = { scope, deleted: names, created: names };
    return this.#defer(invalidation) ?? this.#store(invalidation, value, terms, undefined, condition);
  }

  async replace(
    scope: Scope,
    name: string,
    value: unknown,
    terms: Terms,
    condition?: Condition,
  ): Promise<ReplaceResult> {
    const invalidation = { scope, deleted: [name] };
    const result = { replaced: false };
    const confirmation = await (this.#defer(invalidation) ??
      this.#store(invalidation, value, terms, result, condition));
    return { ...result, ...confirmation };
  }

  async touch(scope: Scope, name: string, terms: Terms): Promise<TouchResult> {
    const key = scope.keyspace.storedKey(name);
    let touched = false;
    const send = async (): Promise<boolean> => {
      const result = await touch(this.#context, this.#entries, this.#marks, key, terms);
      if (result.shortened) await this.#copies.announce([key]);
      touched = result.touched;
      return result.confirmed;
    };
    const { confirmed } = await this.#run([{ scope, deleted: [name] }], [], () =>
      this.#entries.lanes.runUnseen(key, send),
    );
    return { touched, confirmed };
  }

  async update(scope: Scope, name: string, update: Omit<Update, 'key'>): Promise<UpdateResult<unknown>> {
    if (this.#transactions.around(scope)) {
      const remedy = 'Use write there, or a namespace with ignoreTransactions';
      throw new RingwayError(
        'INVALID_OPTION',
        `update cannot be called inside a transaction, which may roll back. ${remedy}`,
      );
    }
    runningLoader()?.dependencies?.leaveOut('update');
    const key = scope.keyspace.storedKey(name);
    const invalidation = { scope, deleted: [name], created: [name] };
    let value: unknown;
    const { confirmed } = await this.#run([invalidation], [key, ...blockKeys(invalidation)], async () => {
      // The caller's function may take long, so an update follows the key's earlier writes but holds up no later one.
      await this.#entries.lanes.settled(key);
      const updated = this.#updater.update({ ...update, key });
      // The caller's row may exist, whether or not the update succeeds.
      const isAdded = await updated.catch(() => {}).then(() => addToFilter(invalidation));
      value = (await updated).value;
      return (await updated).confirmed && isAdded;
    });
    return { value, confirmed };
  }

  /** Unlike the replay in the background, this keeps the process alive. */
  async whenConfirmed(scope: Scope, timeoutMs: number): Promise<Confirmation> {
    const { fleet, clock, shutdown } = this.#context;
    if (this.#transactions.around(scope)) {
      throw new RingwayError(
        'INVALID_OPTION',
        'whenConfirmed would wait for the transaction that it is in. Call it afterwards',
      );
    }
    const drain = async ({ signal }: AbortController): Promise<boolean> => {
      await this.#running.ended();
      while (!signal.aborted) {
        const { deferred, dropped } = await fleet.flushDeferred();
        if (deferred + fleet.namespaces.unseenClears === 0) return dropped === 0;
        if (!signal.aborted) await sleep(clock, FLUSH_AGAIN_MS);
      }
      return false;
    };
    return { confirmed: await shutdown.within(timeoutMs, closedError, drain).catch(() => false) };
  }

  /** Until a deferred delete was carried out, other processes may have copied the old value into their tiers again. */
  async replayed(keys: readonly string[]): Promise<void> {
    void this.#copies.announce([...keys, ...(await this.#invalidator.afterReplay(keys))]);
  }

  /** The frame of every write: drop the local copies of the stored keys, send, announce, count and report. */
  async #run(
    invalidations: readonly Invalidation[],
    keys: readonly string[],
    send: () => Promise<boolean>,
    set?: Storing,
  ): Promise<Confirmation> {
    const { fleet, tally, events, shutdown } = this.#context;
    const loaders = trackingAround(fleet);
    if (loaders) for (const loader of loaders) loader.wrote(keys, set !== undefined);
    tally.writes++;
    shutdown.enter();
    const cohort = this.#running.enter();
    this.#copies.tier?.drop(keys);
    try {
      const { version } = fleet.namespaces;
      const confirmed = await send();
      const isCaughtUp = fleet.namespaces.version === version || (await this.#invalidator.catchUp(invalidations));
      if (confirmed && isCaughtUp) return { confirmed: true };
    } finally {
      if (loaders) for (const loader of loaders) loader.endWrite(keys, set?.stored);
      const announced = this.#copies.announce(keys);
      if (announced) await announced;
      cohort.leave();
      shutdown.leave();
    }
    tally.unconfirmed++;
    for (const { scope, deleted, created, tags = [] } of invalidations) {
      events.emit('unconfirmed', { namespace: scope.keyspace.name, keys: deleted ?? created ?? [], tags });
    }
    return { confirmed: false };
  }

  #defer(invalidation: Invalidation): Promise<Confirmation> | undefined {
    const transaction = this.#transactions.around(invalidation.scope);
    transaction?.defer(invalidation);
    return transaction && Promise.resolve({ ...DEFERRED });
  }

  #send(invalidations: readonly Invalidation[]): Promise<Confirmation> {
    const steps = stepsOf(invalidations);
    const allMarks = [...new Set(steps.flatMap(({ marks }) => marks))];
    const changed = [...allMarks, ...steps.flatMap(({ keys, blocks }) => [...keys, ...blocks])];
    return this.#run(invalidations, changed, () => this.#invalidator.send(invalidations, steps, allMarks));
  }

  /** A `set`, or with `result` a `replace`. The value is encoded at once, so the caller may change it afterwards. */
  #store(
    invalidation: Invalidation,
    value: unknown,
    terms: Terms,
    result: { replaced: boolean } | undefined,
    condition: Condition | undefined,
  ): Promise<Confirmation> {
    const { scope, deleted } = invalidation;
    const key = scope.keyspace.storedKey(deleted?.[0] as string);
    const payload = encodeToStore(this.#context, key, value, terms, terms.marks);
    if (payload instanceof RingwayError && condition?.retries === false) throw payload;
    // The caller meant to replace the old value, so that must not stay.
    if (payload instanceof RingwayError) return this.#send([invalidation]).then(() => Promise.reject(payload));
    const tokens = terms.marks.length === 0 ? undefined : this.#invalidator.tokensFor(terms);
    const write = this.#storing(key, payload, terms, tokens, result !== undefined, condition);
    const put = (): Promise<boolean> => store(this.#entries, write);
    const putAndCheck = async (): Promise<boolean> => {
      const confirmed = (await put()) && (await tokens) !== 'unreachable';
      if (result) result.replaced = write.stored !== undefined;
      return confirmed;
    };
    const send = (): Promise<boolean> =>
      result || condition
        ? this.#entries.lanes.runAlone(key, putAndCheck)
        : this.#entries.lanes.run(key, tokens ? putAndCheck : put);
    if (!scope.filterToFill) return this.#run([invalidation], [key], send, result ? undefined : write);
    return this.#run(
      [invalidation],
      [key, ...blockKeys(invalidation)],
      async () => {
        return !(await Promise.all([send(), addToFilter(invalidation)])).includes(false);
      },
      result ? undefined : write,
    );
  }

  #storing(
    key: string,
    payload: Payload,
    terms: Terms,
    acquired: Promise<readonly Token[] | string> | undefined,
    isReplace: boolean,
    condition: Condition | undefined,
  ): Storing {
    const { chunks, clock } = this.#entries;
    const isLarge = chunks.areNeededFor(storedBytes(terms.marks, payload.bytes.length), terms);
    const spread = isLarge ? chunks.spread(key, payload, terms, () => longestLifeMs(terms)) : undefined;
    const maker =
      (tokens: readonly Token[]): MakeEntry =>
      (origin, capMs) =>
        buildEntry(this.#context, terms, {
          payload: spread?.payload ?? payload,
          tokens,
          origin,
          capMs,
          complete: true,
        });
    return {
      key,
      // If a tag is invalidated after its token was read, the entry is never valid, but it still replaces the old one.
      making: acquired?.then((tokens) => (typeof tokens === 'string' ? undefined : maker(tokens))) ?? maker([]),
      spread,
      signal: terms.signal,
      isReplaceable: isReplace ? (hold) => holdsFreshValue(this.#marks, hold, terms, clock.now()) : undefined,
      condition,
      // Under `chunkBytes` the old value may have chunks, which must be let go.
      isBlind: !isReplace && !condition && !terms.signal && terms.chunkBytes === Infinity,
      stored: undefined,
    };
  }
}
