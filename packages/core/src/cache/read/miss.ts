import { RingwayError } from '@ringway/contract';
import { mapInChunks } from '../../batches.ts';
import type { Context } from '../context.ts';
import { hasValue } from '../entry/lifetime.ts';
import type { FleetFilter } from '../filter/fleet-filter.ts';
import { withoutSlots } from '../scope/slots.ts';
import type { Contest } from './acquire.ts';
import type { Loads } from './flights.ts';
import type { HiddenFailures } from './hidden-failures.ts';
import { type Hits, NONE } from './hits.ts';
import type { Miss } from './request.ts';
import { Waiter } from './waiter.ts';

type MissesContext = Pick<Context, 'clock' | 'tally' | 'shutdown'> & {
  readonly loads: Loads;
  readonly hits: Hits;
  readonly contest: Contest;
  readonly hidden: HiddenFailures;
  readonly maxWaiters: number;
};

/** The guards around a load: the filter and `maxWaiters` before it, and the old value as a fallback after it. */
export class Misses {
  readonly #context: MissesContext;
  #waiters = 0;

  constructor(context: MissesContext) {
    this.#context = context;
  }

  /** The values for the misses of one call, in their order. */
  resolve(misses: readonly Miss[]): Promise<unknown[]> {
    const { loads, clock } = this.#context;
    const waiters = misses.map((miss) => new Waiter(miss, loads.calls, clock.now()));
    // A transaction may have inserted rows that the filter has yet to be told of.
    const filter = misses[0]?.request.terms.transaction ? undefined : misses[0]?.request.scope.filter;
    if (!filter) return this.#wait(waiters);
    return mapInChunks(waiters, (waiter) => this.#askFilter(filter, waiter)).then(() => this.#wait(waiters));
  }

  #wait(waiters: readonly Waiter[]): Promise<unknown[]> {
    const { contest, shutdown } = this.#context;
    return withoutSlots(() => {
      const answers = waiters.map((waiter) => (waiter.done ? waiter.answer : this.#admit(waiter)));
      void shutdown.track(contest.run(waiters));
      return Promise.all(answers);
    });
  }

  async #askFilter(filter: FleetFilter, waiter: Waiter): Promise<void> {
    const { name, terms } = waiter.request;
    const block = waiter.found?.entry ? undefined : await filter.denialOf(name);
    if (!block) return;
    // Adding the key rewrites its block, so a value that is made from this answer depends on that.
    terms.parent?.inherit(filter.blockKeyOf(name), block);
    this.#context.tally.filtered++;
    waiter.resolve(undefined);
  }

  #admit(waiter: Waiter): Promise<unknown> {
    const { maxWaiters, clock } = this.#context;
    if (this.#waiters < maxWaiters) {
      this.#waiters++;
      waiter.answer.then(this.#leave, this.#leave);
    } else {
      waiter.reject(new RingwayError('OVERLOADED', `${maxWaiters} callers are waiting for loads already (maxWaiters)`));
    }
    const old = waiter.found?.entry;
    return old && waiter.request.takesStale && hasValue(old, clock.now()) ? this.#orStale(waiter) : waiter.answer;
  }

  readonly #leave = (): void => {
    this.#waiters--;
  };

  /** Gives the old value instead if the load fails or outlasts `softTimeout`, and that value is still valid. */
  #orStale(waiter: Waiter): Promise<unknown> {
    const { clock, shutdown, hits, hidden } = this.#context;
    const { request } = waiter;
    const { softTimeoutMs, signal } = request.terms;
    return new Promise((resolve, reject) => {
      const tryStale = async (): Promise<boolean> => {
        const value = waiter.content || signal?.aborted ? NONE : await hits.fallBack(request);
        if (value !== NONE) {
          waiter.content = true;
          resolve(value);
        }
        return waiter.content;
      };
      const cancel =
        softTimeoutMs === Infinity ? undefined : clock.setTimer(softTimeoutMs, () => void shutdown.track(tryStale()));
      waiter.answer.finally(cancel).then(resolve, async (error: unknown) => {
        if (await shutdown.track(tryStale())) hidden.report(request.name, error);
        else reject(error);
      });
    });
  }
}
