import { RingwayError, sleep } from '@ringway/contract';
import type { Context } from '../context.ts';
import { turnKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import { pollDelayMs } from '../lease/backoff.ts';
import type { Hold } from '../lease/hold.ts';
import { BRIEF_LEASE_MS } from '../lease/lease.ts';
import type { Notices } from '../lease/notices.ts';

/** A turn lasts several tries, even of a slow function, and no longer than a lease in case its process dies. */
const TRIES_PER_TURN = 4;

type TurnsContext = Pick<Context, 'clock' | 'shutdown'> & { readonly notices: Notices; readonly maxWaiters: number };

/**
 * Orders the updates of a key that have met a conflict. Within a process they form a line, or n of them would make
 * n² tries. Between processes the head of the line posts a notice that the others heed, or the one nearest to the
 * node would win every compare-and-swap.
 */
export class UpdateTurns {
  readonly #context: TurnsContext;
  /** The last in each key's line. */
  readonly #lines = new Map<string, Promise<unknown>>();
  #inLine = 0;

  constructor(context: TurnsContext) {
    this.#context = context;
  }

  /** Whether an update that has met a conflict is having its turn. */
  isTaken(key: string): Promise<boolean> {
    return this.#context.notices.isUp(turnKey(key));
  }

  /** Runs `retry` in its turn. `tryMs` is how long the first try took. */
  async take<T>(key: string, terms: Terms, tryMs: number, deadline: number, retry: () => Promise<T>): Promise<T> {
    const { maxWaiters } = this.#context;
    if (this.#inLine >= maxWaiters && this.#lines.has(key)) {
      throw new RingwayError('OVERLOADED', `${maxWaiters} updates are waiting to try again already (maxWaiters)`);
    }
    const forMs = Math.min(Math.max(TRIES_PER_TURN * tryMs, BRIEF_LEASE_MS), terms.leaseTtlMs);
    const run = async (): Promise<T> => {
      const notice = await this.#post(key, forMs, Math.min(deadline, this.#context.clock.now() + terms.leaseTtlMs));
      return retry().finally(() => notice?.remove());
    };
    const turn = (this.#lines.get(key) ?? Promise.resolve()).then(run, run);
    this.#lines.set(key, turn);
    this.#inLine++;
    return turn.finally(() => {
      this.#inLine--;
      if (this.#lines.get(key) === turn) this.#lines.delete(key);
    });
  }

  /** Without the notice the update goes on all the same, since compare-and-swap alone makes it safe. */
  async #post(key: string, forMs: number, giveUpAt: number): Promise<Hold | undefined> {
    const { clock, notices, shutdown } = this.#context;
    for (let polls = 0; clock.now() <= giveUpAt && !shutdown.interrupted; polls++) {
      const posted = await notices.post(turnKey(key), forMs);
      if (posted !== 'replaced') return posted === 'failed' ? undefined : posted;
      await sleep(clock, pollDelayMs(polls >> 2));
    }
    return undefined;
  }
}
