import type { Clock } from '@ringway/contract';
import type { Context } from '../context.ts';
import { conform } from '../entry/conform.ts';
import { Kind } from '../entry/entry.ts';
import type { Marks } from '../tags/marks.ts';
import { suits } from '../tags/validity.ts';
import type { Load, LoadedEntry, LoadResult } from './flight.ts';
import { type Hits, NONE } from './hits.ts';
import type { Waiter } from './waiter.ts';

type ResultsContext = Pick<Context, 'clock'> & { readonly marks: Marks; readonly hits: Hits };

/** Hands a load's result to those who wait for it, if it is of use to them. */
export class Results {
  readonly #context: ResultsContext;

  constructor(context: ResultsContext) {
    this.#context = context;
  }

  /** Answers the waiter from its load, or leaves it to start again. It never rejects. */
  async handTo(waiter: Waiter): Promise<void> {
    const { hits } = this.#context;
    const { request, ownsLoad } = waiter;
    const load = waiter.load as Load;
    try {
      const result = await (ownsLoad ? load.result : this.#whilePatient(waiter, load));
      // A lookup that is let go, or runs out, has not failed for anybody else.
      if (!result || ('error' in result && load.order.terms.lookup && !ownsLoad)) return;
      if ('error' in result) throw result.error;
      if (result.grew && load.call <= waiter.callsBefore && !(await this.#isStillValid(result))) return;
      const { entry, stored } = result;
      const { schema, parent } = request.terms;
      const opened = ownsLoad ? entry.decode(request.terms) : hits.open(request, entry);
      const value = schema ? await (ownsLoad ? conform(opened, schema) : opened) : opened;
      if (value === NONE) return;
      // A shared load may have been foreseen to add a tag that this call names, and then not have added it.
      if (stored && suits(entry, request.terms)) hits.accept(request, entry, true);
      else parent?.forfeit();
      waiter.resolve(value);
    } catch (error) {
      waiter.reject(error);
    }
  }

  /**
   * A caller who joined after the loader was called has checked only the tokens that were known by then:
   *
   *     loader: read the old row                                  addTags, return
   *     writer:                   commit, invalidate the tag
   *     late caller:                                        join
   */
  async #isStillValid({ entry, stored }: LoadedEntry): Promise<boolean> {
    return stored && this.#context.marks.areCurrent(entry.tokens);
  }

  #whilePatient(waiter: Waiter, { result }: Load): Promise<LoadResult | undefined> {
    const { clock } = this.#context;
    const leftMs = patienceMs(waiter, clock);
    if (leftMs === Infinity) return result;
    return new Promise(
      (resolve) => void result.finally(clock.setTimer(leftMs, () => resolve(undefined))).then(resolve),
    );
  }
}

/**
 * How much longer a caller waits for others' loads. A lookup with `waitFor` counts from its own start, or from that of
 * the lease if that is earlier.
 */
export function patienceMs({ request, found, hasJoinedTooOften }: Waiter, clock: Clock): number {
  const { lookup } = request.terms;
  if (lookup?.waitMs === undefined) return hasJoinedTooOften ? 0 : Infinity;
  const leasedAt = found?.entry?.kind === Kind.placeholder ? found.entry.startedAt : Infinity;
  return Math.max(Math.min(lookup.startedAt, leasedAt) + lookup.waitMs - clock.now(), 0);
}
