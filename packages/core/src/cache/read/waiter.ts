import type { CancelTimer } from '@ringway/contract';
import { Kind } from '../entry/entry.ts';
import type { Flight } from './flights.ts';
import type { Read } from './request.ts';

/**
 * How many other loads a caller waits for before it loads for itself. Two, so that one invalidation or failure
 * costs the fleet one more load, and no more, so that a key which is invalidated all the time starves nobody.
 */
const MAX_LOADS_AWAITED = 2;
/** After losing this many claims, a caller loads even if it loses the next. */
const MAX_LOST_CLAIMS = 3;

/** One call's wait for its misses. It ends when each has its value, or one has failed. */
export class Reply {
  /** Gives the last value to come, which for one key is the result. Each read has its own in `value`. */
  readonly promise: Promise<unknown>;
  /** Set if the caller is a loader that has given up its slots meanwhile. */
  takeSlotsBack: (() => Promise<void>) | undefined;
  #left: number;
  #resolve!: (value: unknown) => void;
  #reject!: (error: unknown) => void;

  constructor(count: number) {
    this.#left = count;
    this.promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  get isPending(): boolean {
    return this.#left > 0;
  }

  give(value: unknown): void {
    if (--this.#left === 0) this.#end(this.#resolve, value);
  }

  fail(error: unknown): void {
    if (!this.isPending) return;
    this.#left = 0;
    this.#end(this.#reject, error);
  }

  #end(settle: (outcome: unknown) => void, outcome: unknown): void {
    if (this.takeSlotsBack) void this.takeSlotsBack().then(() => settle(outcome));
    else settle(outcome);
  }
}

/** One read's wait for its key to be loaded. */
export class Waiter {
  readonly read: Read;
  /** `undefined` once the caller has an old value, as in a refresh. It then only sees out a flight that it has joined. */
  reply: Reply | undefined;
  /** How many loaders had been called when it arrived. */
  readonly callsBefore: number;
  readonly deadline: number;
  /** The flight that it has joined or started, if any. */
  flight: Flight | undefined;
  done = false;
  /** Whether it counts against `maxWaiters`. */
  isCounted = false;
  /** Whether its key had an old value, to fall back on if the load fails or outlasts `softTimeout`. */
  hasFallback = false;
  cancelSoftTimeout: CancelTimer | undefined;
  polls = 0;
  lostClaims = 0;
  /** The flights that it has joined and that gave it nothing, as a released lookup does. */
  futileJoins = 0;
  /** The nonce of another process's lease that it last waited for, and how many it has waited for. */
  lease: string | undefined;
  leasesAwaited = 0;

  constructor(read: Read, reply: Reply | undefined, callsBefore: number, now: number) {
    this.read = read;
    this.reply = reply;
    this.callsBefore = callsBefore;
    this.deadline = now + read.terms.loadTimeoutMs + read.terms.leaseTtlMs;
  }

  /** Whether it has started its flight itself. */
  get ownsFlight(): boolean {
    return this.flight?.read === this.read;
  }

  /** Whether it loads next even without a lease. */
  get isFedUp(): boolean {
    return this.lostClaims >= MAX_LOST_CLAIMS || this.#hasJoinedTooOften;
  }

  /** How much longer it waits for others. `waitFor` counts from the lookup's start, or the lease's if that is earlier. */
  patienceMs(now: number): number {
    const { terms, found } = this.read;
    if (!terms.patience) return this.#hasJoinedTooOften ? 0 : Infinity;
    const leasedAt = terms.lookup && found?.entry?.kind === Kind.placeholder ? found.entry.startedAt : Infinity;
    return Math.max(Math.min(terms.patience.startedAt, leasedAt) + terms.patience.waitMs - now, 0);
  }

  /** Notes another process's lease on the key, and says whether to wait for it. */
  waitsFor(nonce: string): boolean {
    if (this.read.terms.patience) return true;
    if (nonce !== this.lease) this.leasesAwaited++;
    this.lease = nonce;
    return this.leasesAwaited <= MAX_LOADS_AWAITED;
  }

  /** The load that it waited for gave nothing that can be stored, so the next will not either. */
  stopWaiting(): void {
    this.leasesAwaited = MAX_LOADS_AWAITED;
  }

  /** A read with `patience` goes by the time instead. */
  get #hasJoinedTooOften(): boolean {
    return this.futileJoins >= MAX_LOADS_AWAITED && !this.read.terms.patience;
  }
}
