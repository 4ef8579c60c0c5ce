import { afterReading, describeThrown, RingwayError } from '@ringway/contract';
import type { Context } from '../context.ts';
import { conform } from '../entry/conform.ts';
import { inNamespace } from '../entry/keyspace.ts';
import { hasValue } from '../entry/lifetime.ts';
import type { Dependencies } from '../tags/dependencies.ts';
import type { Marks } from '../tags/marks.ts';
import { suits } from '../tags/validity.ts';
import type { Draft } from './draft.ts';
import type { Flight } from './flights.ts';
import { type Hits, NONE } from './hits.ts';
import type { Waiter } from './waiter.ts';

/** Ends each wait: with the caller's own copy of a flight's result, with its error, or with the stale value instead. */
export class Answers {
  readonly #context: Context;
  readonly #marks: Marks;
  readonly #hits: Hits;
  readonly #justReported = new Set<unknown>();
  #waiting = 0;

  constructor(context: Context, marks: Marks, hits: Hits) {
    this.#context = context;
    this.#marks = marks;
    this.#hits = hits;
  }

  /** Starts a wait, unless there are too many. */
  admit(waiter: Waiter): void {
    const { maxWaiters, clock, shutdown } = this.#context;
    const { found, takesStale, terms } = waiter.read;
    waiter.hasFallback = found?.entry !== undefined && takesStale && hasValue(found.entry, clock.now());
    if (this.#waiting >= maxWaiters) {
      this.fail(
        waiter,
        new RingwayError('OVERLOADED', `${maxWaiters} callers are waiting for loads already (maxWaiters)`),
      );
      return;
    }
    this.#waiting++;
    waiter.isCounted = true;
    if (!waiter.hasFallback || terms.softTimeoutMs === Infinity) return;
    waiter.cancelSoftTimeout = clock.setTimer(terms.softTimeoutMs, () => void shutdown.track(this.#fallBack(waiter)));
  }

  /** Answers from the waiter's flight, which has ended, unless that is of no use to it. It never rejects. */
  fromFlight(waiter: Waiter): Promise<void> | void {
    const { result, call, read } = waiter.flight as Flight;
    if (!result) return;
    // A lookup that is let go, or runs out, has not failed for anybody else.
    if ('error' in result) return read.terms.lookup && !waiter.ownsFlight ? undefined : this.fail(waiter, result.error);
    if (!waiter.reply) return this.give(waiter, undefined);
    if (!result.grew || call > waiter.callsBefore) return this.#open(waiter, result);
    return this.#isStillValid(result).then((isValid) => (isValid ? this.#open(waiter, result) : undefined));
  }

  give(waiter: Waiter, value: unknown): void {
    this.#end(waiter);
    this.#reply(waiter, value);
  }

  fail(waiter: Waiter, error: unknown): void {
    if (waiter.done) return;
    this.#end(waiter);
    const tell = (): void => (waiter.reply ? waiter.reply.fail(error) : this.#reportHidden(waiter, error));
    if (waiter.reply && waiter.hasFallback) void this.#context.shutdown.track(this.#fallBack(waiter).then(tell));
    else tell();
  }

  /**
   * A caller who joined after the loader was called has checked only the tokens that were known by then:
   *
   *     loader: read the old row                                  addTags, return
   *     writer:                   commit, invalidate the tag
   *     late caller:                                        join
   */
  async #isStillValid({ entry, stored, guarded, storable }: Draft): Promise<boolean> {
    return (stored || (guarded && !storable)) && !(await this.#marks.check(entry));
  }

  /** The caller that loaded a value is told why it cannot be used. One that shares it loads its own instead. */
  #open(waiter: Waiter, draft: Draft): Promise<void> | void {
    const { read, ownsFlight } = waiter;
    const { schema } = read.terms;
    try {
      const opened = ownsFlight ? draft.entry.decode(read.terms) : this.#hits.open(read, draft.entry);
      if (!schema) return this.#accept(waiter, draft, opened);
      return Promise.resolve(ownsFlight ? conform(opened, schema) : opened).then(
        (value) => this.#accept(waiter, draft, value),
        (error: unknown) => this.fail(waiter, error),
      );
    } catch (error) {
      this.fail(waiter, error);
    }
  }

  #accept(waiter: Waiter, draft: Draft, value: unknown): void {
    const { read } = waiter;
    const { entry, stored } = draft;
    if (value === NONE) return;
    read.since = draft.since;
    // A shared load may have been foreseen to add a tag that this call names, and then not have added it.
    if (stored && suits(entry, read.terms)) this.#hits.accept(read, entry, true);
    else if (read.terms.parent) passOn(draft, read.terms.parent);
    this.give(waiter, value);
  }

  async #fallBack(waiter: Waiter): Promise<void> {
    const { read, reply } = waiter;
    const stale = reply && !read.terms.signal?.aborted ? await this.#hits.fallBack(read) : undefined;
    if (stale) this.#reply(waiter, stale.value);
  }

  #reply(waiter: Waiter, value: unknown): void {
    if (!waiter.reply) return;
    waiter.read.value = value;
    waiter.reply.give(value);
    waiter.reply = undefined;
  }

  #end(waiter: Waiter): void {
    if (waiter.isCounted && !waiter.done) this.#waiting--;
    waiter.done = true;
    waiter.cancelSoftTimeout?.();
  }

  /** Reports a failure that an old value has hidden. The callers who shared the load come together, with the same error. */
  #reportHidden({ read }: Waiter, cause: unknown): void {
    if (this.#context.shutdown.interrupted || this.#justReported.has(cause)) return;
    this.#justReported.add(cause);
    afterReading(() => this.#justReported.delete(cause));
    const message = `A load${inNamespace(read.scope.keyspace.name)} failed, and the old value is served: ${describeThrown(cause)}`;
    const { events } = this.#context;
    events.report(
      new RingwayError('LOAD_FAILED', message, { cause, ...events.about(read.scope.keyspace.name, read.name) }),
    );
  }
}

/** A value that was not stored is no dependency. If it never will be, it passes on what it was made from. */
function passOn({ entry, guarded, storable, hopeless, since }: Draft, parent: Dependencies): void {
  if (hopeless || (guarded && !storable)) parent.passBy(entry, 'unstored', since);
  else parent.forfeit();
}
