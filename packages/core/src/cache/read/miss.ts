import { mapInChunks, visitInChunks } from '../../batches.ts';
import { closedError } from '../../refusals.ts';
import type { Context } from '../context.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { isLeased } from '../entry/lifetime.ts';
import type { FleetFilter } from '../filter/fleet-filter.ts';
import type { Entries } from '../lease/entries.ts';
import { lendSlots, withSlots } from '../scope/slots.ts';
import type { Marks } from '../tags/marks.ts';
import { Predictions } from '../tags/predictions.ts';
import type { Copies } from '../tier/copies.ts';
import { assignFlights, Claims } from './acquire.ts';
import { Answers } from './answers.ts';
import { Fills } from './fill.ts';
import { type Flight, Flights } from './flights.ts';
import type { Hits } from './hits.ts';
import { callLoader, type Loaded } from './load.ts';
import type { Read } from './request.ts';
import { Reply, Waiter } from './waiter.ts';
import { Waiting } from './waiting.ts';

/** Loads the keys that reads have missed, once for the whole fleet. `#miss` is the whole path, for one key or many. */
export class Misses {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #hasTier: boolean;
  readonly #predictions = new Predictions();
  readonly #flights: Flights;
  readonly #fills: Fills;
  readonly #answers: Answers;
  readonly #waiting: Waiting;

  constructor(context: Context, entries: Entries, marks: Marks, hits: Hits, copies: Copies) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#hasTier = copies.tier !== undefined;
    this.#flights = new Flights(copies.watchers);
    this.#fills = new Fills(context, entries, marks, this.#predictions);
    this.#answers = new Answers(context, marks, hits);
    this.#waiting = new Waiting(entries, hits, this.#answers);
  }

  /** Gives each of one call's reads its `value`. For a single read, it also resolves with that. */
  load(reads: readonly Read[]): Promise<unknown> {
    const reply = new Reply(reads.length);
    void this.#miss(this.#waitersFor(reads, reply), reply);
    return reply.promise;
  }

  /** The same for the reads of several callers, who lend their own slots. Each has its own outcome. */
  loadEach(reads: readonly Read[]): Map<Read, Promise<unknown>> {
    const waiters = reads.flatMap((read) => this.#waitersFor([read], new Reply(1)));
    const outcomes = new Map(waiters.map(({ read, reply }) => [read, (reply as Reply).promise]));
    if (waiters.length > 0) void this.#miss(waiters, new Reply(0));
    return outcomes;
  }

  /** Loads keys again in the background, except those that this process is loading already. */
  refresh(due: readonly Read[]): void {
    const flights = this.#flights;
    const idle = due.filter(
      ({ key, found }) => !flights.newerThan(flights.calls, key) && !flights.holding(key, found?.entry as Entry),
    );
    if (idle.length > 0 && !this.#context.shutdown.closing) void this.#miss(this.#waitersFor(idle, undefined));
  }

  /** `reply` is given on a call's first pass. A waiter for whom another caller's load fails comes through again. */
  async #miss(all: readonly Waiter[], reply?: Reply): Promise<void> {
    const { shutdown, clock } = this.#context;
    const { scope, terms } = (all[0] as Waiter).read;
    shutdown.enter();

    // 1. Ask the filter, unless a transaction may have inserted rows that it has yet to be told of.
    const filter = reply && !terms.transaction ? scope.filter : undefined;
    if (filter) await mapInChunks(all, (waiter) => this.#askFilter(filter, waiter));
    const waiters = this.#admit(all, reply);

    // 2. Acquire each key: share a flight of this process, wait for another process's lease, or claim the lease.
    const started = assignFlights(waiters, this.#flights, this.#predictions, clock.now());
    const claims = new Claims(this.#entries, this.#marks, this.#flights, started, terms);
    await claims.send();
    const flights = claims.granted();
    const owners = waiters.filter(({ flight, ownsFlight }) => ownsFlight && !flight?.ended);
    if (owners.length < waiters.length) this.#waitForOthers(waiters);

    // 3. Call the loader for the keys that this caller owns. 4. Fill them, and release what is left of their leases.
    try {
      if (flights.length > 0) await this.#fills.fill(flights, await this.#callLoader(flights));
    } catch (error) {
      for (const flight of flights) flight.result = { error };
    } finally {
      const releasing = visitInChunks(flights, (flight) => this.#fills.release(flight));
      if (releasing) await releasing;
      claims.close();
    }

    // 5. Decode the value for the caller, or fall back on the stale one.
    const answering = visitInChunks(owners, (waiter) => this.#answers.fromFlight(waiter));
    if (answering) await answering;
    shutdown.leave();
  }

  #waitersFor(reads: readonly Read[], reply: Reply | undefined): Waiter[] {
    const now = this.#context.clock.now();
    return reads.map((read) => new Waiter(read, reply, this.#flights.calls, now));
  }

  async #askFilter(filter: FleetFilter, waiter: Waiter): Promise<void> {
    const { name, terms, found, since } = waiter.read;
    const mayExist =
      found?.entry && (found.entry.kind !== Kind.placeholder || isLeased(found.entry, this.#context.clock.now()));
    const block = mayExist ? undefined : await filter.denialOf(name);
    if (!block) return;
    // Adding the key rewrites its block, so a value that is made from this answer depends on that.
    terms.parent?.inherit(filter.blockKeyOf(name), block, since);
    this.#context.tally.filtered++;
    this.#answers.give(waiter, undefined);
  }

  /** Those who still want a value, and have room to wait for it. */
  #admit(waiters: readonly Waiter[], reply: Reply | undefined): Waiter[] {
    const { interrupted } = this.#context.shutdown;
    for (const waiter of waiters) {
      const { signal } = waiter.read.terms;
      if (reply && !waiter.done) this.#answers.admit(waiter);
      if (interrupted) this.#answers.fail(waiter, closedError());
      else if (signal?.aborted && waiter.reply) this.#answers.fail(waiter, signal.reason);
    }
    const admitted = waiters.filter(({ done }) => !done);
    if (reply?.isPending && admitted.length > 0) reply.takeSlotsBack = lendSlots();
    return admitted;
  }

  /** Those who share a flight go on together, and so do those who wait for a lease, so that a batch stays one. */
  #waitForOthers(waiters: readonly Waiter[]): void {
    const sharing = waiters.filter(({ flight, ownsFlight }) => flight && !ownsFlight);
    const shutOut = waiters.filter(({ flight, ownsFlight }) => !flight || (ownsFlight && flight.ended));
    if (sharing.length > 0) this.#tryAgain(sharing, this.#waiting.forFlights(sharing));
    if (shutOut.length > 0) this.#tryAgain(shutOut, this.#waiting.forLeases(shutOut));
  }

  #tryAgain(waiters: readonly Waiter[], unanswered: Promise<Waiter[]>): void {
    const again = (left: readonly Waiter[]): void => void (left.length > 0 && this.#miss(left));
    const fail = (error: unknown): void => {
      for (const waiter of waiters) this.#answers.fail(waiter, error);
    };
    void this.#context.shutdown.track(unanswered.then(again, fail));
  }

  #callLoader(flights: readonly Flight[]): Promise<Loaded> {
    const { shutdown, tally } = this.#context;
    const first = flights[0] as Flight;
    const { scope, terms } = first.read;
    if (first.purpose === 'refresh') tally.refreshes += flights.length;
    if (terms.lookup) terms.lookup.flight = first;
    return withSlots(terms.lookup ? [] : scope.limits, shutdown, terms.loadTimeoutMs, () => {
      this.#flights.noteCall(flights);
      return callLoader(
        this.#context,
        flights.map(({ read }) => read),
        flights.map(({ lease }) => lease),
        this.#hasTier,
      );
    });
  }
}
