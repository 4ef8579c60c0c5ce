import { RingwayError } from '@ringway/contract';
import { closedError } from '../../refusals.ts';
import { beforePoll } from '../backoff.ts';
import type { Context } from '../context.ts';
import { hasValue, isLeased } from '../entry/lifetime.ts';
import type { Sighting } from '../lease.ts';
import { LoadBatch } from '../loading/batch.ts';
import type { LoadResult, Loads } from '../loading/loads.ts';
import { withoutSlots } from '../loading/slots.ts';
import type { Marks } from '../marks.ts';
import { SharedWork } from '../shared-work.ts';
import { type Answers, NONE } from './answers.ts';
import type { ReadRequest } from './request.ts';

/** After losing this many bids without ever seeing the winner, a caller loads without a lease. */
const MAX_LOST_BIDS = 8;

/** The guards between a miss and the loader: the filter, the lease, and the old value as a fallback. */
export class Misses {
  readonly #context: Context;
  readonly #marks: Marks;
  readonly #loads: Loads;
  readonly #answers: Answers;
  readonly #maxWaiters: number;
  readonly #polls = new SharedWork<Sighting | undefined>();
  readonly #looks = new SharedWork<Sighting | undefined>();
  #waiters = 0;

  constructor(context: Context, marks: Marks, loads: Loads, answers: Answers, maxWaiters: number) {
    this.#context = context;
    this.#marks = marks;
    this.#loads = loads;
    this.#answers = answers;
    this.#maxWaiters = maxWaiters;
  }

  /** `sighting` is verified, and does not answer the request. */
  async resolve(request: ReadRequest, sighting: Sighting | undefined): Promise<unknown> {
    const { clock, tally } = this.#context;
    const { filter } = request.scope;
    if (filter && !sighting?.entry && !(await filter.mayHold(request.name))) {
      tally.filtered++;
      return undefined;
    }
    const hasFallback = sighting?.entry !== undefined && hasValue(sighting.entry, clock.now());
    return withoutSlots(() => {
      const loaded = this.#wait(request, sighting);
      return hasFallback ? this.#orStale(request, this.#context.shutdown.track(loaded)) : loaded;
    });
  }

  async #wait(request: ReadRequest, first: Sighting | undefined): Promise<unknown> {
    if (this.#waiters >= this.#maxWaiters) {
      throw new RingwayError('OVERLOADED', `${this.#maxWaiters} callers are waiting for loads already (maxWaiters)`);
    }
    this.#waiters++;
    try {
      return await this.#contend(request, first);
    } finally {
      this.#waiters--;
      request.decided?.();
    }
  }

  async #contend(request: ReadRequest, first: Sighting | undefined): Promise<unknown> {
    const { clock, shutdown } = this.#context;
    const { policy } = request;
    const deadline = clock.now() + policy.loadTimeoutMs + policy.leaseTtlMs;
    let sighting = first;
    for (let polls = 0, lostBids = 0; !request.answered; ) {
      if (shutdown.interrupted) throw closedError();
      policy.signal?.throwIfAborted();
      const result = await this.#joinOrBid(request, lostBids < MAX_LOST_BIDS ? sighting : undefined);
      if (typeof result === 'object') return this.#answers.fromLoad(request, result.entry, result.stored);
      if (result === 'leased' && clock.now() > deadline) {
        throw new RingwayError('LOAD_TIMEOUT', "Other processes' loads of the key outlasted loadTimeout");
      }
      lostBids = result === 'lost' ? lostBids + 1 : 0;
      sighting = await this.#answers.verify(
        request,
        await (result === 'leased' ? this.#poll(request, polls++) : this.#look(request)),
      );
      const value = request.answered ? undefined : this.#answers.fromSighting(request, sighting);
      if (value !== NONE) return value;
    }
    return undefined;
  }

  #look({ key }: ReadRequest): Promise<Sighting | undefined> {
    return this.#looks.next(key, () => this.#context.finder.look(key));
  }

  async #poll(request: ReadRequest, polls: number): Promise<Sighting | undefined> {
    const { key, source } = request;
    const wait = (): Promise<void> => beforePoll(this.#context.clock, polls);
    if (!(source instanceof LoadBatch)) return this.#polls.next(key, () => this.#look(request), wait);
    await source.pause(wait);
    request.decided = source.expect();
    return this.#look(request);
  }

  /** `'leased'` means that another process is loading. */
  async #joinOrBid(request: ReadRequest, seen: Sighting | undefined): Promise<LoadResult | 'leased'> {
    const sighting = seen?.leased ? await this.#answers.verify(request, seen.leased) : seen;
    const entry = sighting?.entry;
    const running = entry && this.#loads.holding(entry);
    let result: Promise<LoadResult> | 'leased';
    if (running && (running.tokens.length === 0 || (await this.#marks.areCurrent(running.tokens)))) {
      result = running.result;
    } else if (entry && !running && isLeased(entry, this.#context.clock.now())) {
      result = 'leased';
    } else {
      const usable = entry && request.cannotRead(entry) ? { ...sighting, entry: undefined } : sighting;
      result = this.#loads.attempt(this.#answers.orderFor(request, usable, false));
    }
    request.decided?.();
    return result;
  }

  /** Gives the old value instead if the load fails or outlasts `softTimeout`, and that value is still valid. */
  #orStale(request: ReadRequest, loaded: Promise<unknown>): Promise<unknown> {
    const { clock, shutdown } = this.#context;
    const { softTimeoutMs, signal } = request.policy;
    return new Promise((resolve, reject) => {
      const tryStale = async (): Promise<boolean> => {
        const value = request.answered || signal?.aborted ? NONE : await this.#answers.fallback(request);
        if (value !== NONE) {
          request.answered = true;
          resolve(value);
        }
        return request.answered;
      };
      const cancel =
        softTimeoutMs === Infinity ? undefined : clock.setTimer(softTimeoutMs, () => void shutdown.track(tryStale()));
      loaded.finally(cancel).then(resolve, async (error: unknown) => {
        if (await tryStale()) this.#answers.reportHidden(request, error);
        else reject(error);
      });
    });
  }
}
