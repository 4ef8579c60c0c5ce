import type { Found } from '../lease/lease.ts';
import type { Load } from './flight.ts';
import type { Miss, ReadRequest } from './request.ts';

/**
 * How many other loads a caller waits for before it loads for itself. Two, so that one invalidation or failure
 * costs the fleet one more load, and no more, so that a key which is invalidated all the time starves nobody.
 */
const MAX_LOADS_AWAITED = 2;
/** After losing this many claims, a caller loads even if it loses the next. */
const MAX_LOST_CLAIMS = 3;

/** A caller who waits for one key to be loaded. */
export class Waiter {
  readonly request: ReadRequest;
  /** What the key held at the last look. */
  found: Found | undefined;
  /** How many loaders had been called when it arrived. */
  readonly callsBefore: number;
  readonly deadline: number;
  readonly answer: Promise<unknown>;
  done = false;
  /** Set once the caller has been served an old value instead. It then only sees out a load that it has joined. */
  content = false;
  /** The load that it has joined or started, if any. */
  load: Load | undefined;
  ownsLoad = false;
  polls = 0;
  lostClaims = 0;
  /** The loads of this process that it has joined and that gave it nothing, as a released lookup does. */
  futileJoins = 0;
  /** The nonce of the lease that it last waited for. */
  lease: string | undefined;
  #loadsAwaited = 0;
  #resolve!: (value: unknown) => void;
  #reject!: (error: unknown) => void;

  constructor({ request, found }: Miss, callsBefore: number, now: number) {
    this.request = request;
    this.found = found;
    this.callsBefore = callsBefore;
    this.deadline = now + request.terms.loadTimeoutMs + request.terms.leaseTtlMs;
    this.answer = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  get hasLostTooOften(): boolean {
    return this.lostClaims >= MAX_LOST_CLAIMS;
  }

  /** A lookup with `waitFor` goes by the time instead. */
  get hasJoinedTooOften(): boolean {
    return this.futileJoins >= MAX_LOADS_AWAITED && this.request.terms.lookup?.waitMs === undefined;
  }

  /** Notes the lease that is on the key now, and says whether to wait for it. */
  waitsFor(nonce: string): boolean {
    if (nonce !== this.lease) this.#loadsAwaited++;
    this.lease = nonce;
    return this.#loadsAwaited <= MAX_LOADS_AWAITED;
  }

  /** The load that it waited for gave nothing that can be stored, so the next will not either. */
  stopWaiting(): void {
    this.#loadsAwaited = MAX_LOADS_AWAITED;
  }

  resolve(value: unknown): void {
    this.done = true;
    this.#resolve(value);
  }

  reject(error: unknown): void {
    this.done = true;
    this.#reject(error);
  }
}
