import { RingwayError, sleep } from '@ringway/contract';
import type { Context } from '../context.ts';
import { priorityKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import { pollDelayMs } from '../lease/backoff.ts';
import type { Entries } from '../lease/entries.ts';
import type { Hold } from '../lease/hold.ts';
import { BRIEF_LEASE_MS } from '../lease/lease.ts';
import { isNoticeUp, postNotice } from '../lease/notices.ts';

/** The priority lasts several tries, even of a slow function, and no longer than a lease in case its process dies. */
const TRIES_WITH_PRIORITY = 4;

/**
 * Orders the updates of a key that have met a conflict. Within a process they form a queue, or n of them would make
 * n² tries. The head of the queue posts a notice that gives it priority over other processes, or the one nearest to
 * the node would win every compare-and-swap.
 */
export class UpdateQueue {
  readonly #context: Context;
  readonly #entries: Entries;
  /** The last in each key's queue. */
  readonly #last = new Map<string, Promise<unknown>>();
  #queued = 0;

  constructor(context: Context, entries: Entries) {
    this.#context = context;
    this.#entries = entries;
  }

  /** Whether an update that has met a conflict, in any process, goes next. */
  isBusy(key: string): Promise<boolean> {
    return isNoticeUp(this.#entries, priorityKey(key));
  }

  /** Runs `retry` after those that are queued. `tryMs` is how long the first try took. */
  async join<T>(key: string, terms: Terms, tryMs: number, deadline: number, retry: () => Promise<T>): Promise<T> {
    const { maxWaiters, clock } = this.#context;
    if (this.#queued >= maxWaiters && this.#last.has(key)) {
      throw new RingwayError('OVERLOADED', `${maxWaiters} updates are waiting to try again already (maxWaiters)`);
    }
    const forMs = Math.min(Math.max(TRIES_WITH_PRIORITY * tryMs, BRIEF_LEASE_MS), terms.leaseTtlMs);
    const run = async (): Promise<T> => {
      const notice = await this.#post(key, forMs, Math.min(deadline, clock.now() + terms.leaseTtlMs));
      return retry().finally(() => notice?.remove());
    };
    const retried = (this.#last.get(key) ?? Promise.resolve()).then(run, run);
    this.#last.set(key, retried);
    this.#queued++;
    return retried.finally(() => {
      this.#queued--;
      if (this.#last.get(key) === retried) this.#last.delete(key);
    });
  }

  /** Without the notice the update goes on all the same, since compare-and-swap alone makes it safe. */
  async #post(key: string, forMs: number, giveUpAt: number): Promise<Hold | undefined> {
    const { clock, shutdown } = this.#context;
    for (let polls = 0; clock.now() <= giveUpAt && !shutdown.interrupted; polls++) {
      const notice = await postNotice(this.#entries, priorityKey(key), forMs);
      if (notice?.outcome !== 'replaced') return notice?.ours ? notice : undefined;
      await sleep(clock, pollDelayMs(polls >> 2));
    }
    return undefined;
  }
}
