import { RingwayError, sleep } from '@ringway/contract';
import { awaitEach, mapInChunks } from '../../batches.ts';
import { closedError } from '../../refusals.ts';
import { SharedWork } from '../../work/shared-work.ts';
import type { Context } from '../context.ts';
import { unstoredKey } from '../entry/keyspace.ts';
import { isLeased } from '../entry/lifetime.ts';
import { pollDelayMs } from '../lease/backoff.ts';
import type { Finder } from '../lease/entries.ts';
import type { Found } from '../lease/lease.ts';
import type { Notices } from '../lease/notices.ts';
import type { MarkReads } from '../tags/marks.ts';
import type { Validity } from '../tags/validity.ts';
import { Load, type Order } from './flight.ts';
import type { Loads } from './flights.ts';
import { type Hits, NONE } from './hits.ts';
import { patienceMs, type Results } from './results.ts';
import type { Waiter } from './waiter.ts';

type ContestContext = Pick<Context, 'clock' | 'shutdown'> & {
  readonly finder: Finder;
  readonly validity: Validity;
  readonly notices: Notices;
  readonly loads: Loads;
  readonly hits: Hits;
  readonly results: Results;
};

/** A waiter's next step: to share a running load, to wait for another process's, or to start one for a purpose. */
type Move = Load | 'wait' | Order['purpose'];

/** Decides who loads a key that is missing, in this process or another, and who waits. */
export class Contest {
  readonly #context: ContestContext;
  readonly #pauses = new SharedWork<void>();
  readonly #looks = new SharedWork<Found | undefined>();
  readonly #noticeReads = new SharedWork<boolean>();

  constructor(context: ContestContext) {
    this.#context = context;
  }

  /** Answers the waiters of one call. They move in step, so that the keys which fall to them are loaded together. */
  async run(all: readonly Waiter[]): Promise<void> {
    let waiters = stillWaiting(all);
    try {
      while (waiters.length > 0) {
        this.#checkWanted(waiters);
        const moves = waiters.every(isPlainMiss) ? [] : await mapInChunks(waiters, (waiter) => this.#choose(waiter));
        this.#joinOrStart(waiters, moves);
        const loading: Waiter[] = [];
        const rest: Waiter[] = [];
        for (const waiter of waiters) ((await waiter.load?.goesAhead) ? loading : rest).push(waiter);
        if (rest.length === 0) return await this.#collect(loading);
        if (loading.length > 0) void this.#context.shutdown.track(this.#collect(loading));
        waiters = rest;
        await this.#pause(waiters);
        waiters = await this.#lookAgain(waiters);
      }
    } catch (error) {
      for (const waiter of waiters) waiter.reject(error);
    }
  }

  #checkWanted(waiters: readonly Waiter[]): void {
    if (this.#context.shutdown.interrupted) throw closedError();
    waiters[0]?.request.terms.signal?.throwIfAborted();
  }

  async #choose(waiter: Waiter): Promise<Move> {
    const { validity, loads, clock } = this.#context;
    const { key, terms } = waiter.request;
    if (terms.transaction) return withoutLease(waiter, 'private');
    if (waiter.found?.leased) waiter.found = await validity.screen(key, waiter.found.leased, terms);
    const entry = waiter.found?.entry;
    const running = entry && loads.holding(entry);
    if (entry && (running || isLeased(entry, clock.now())) && patienceMs(waiter, clock) <= 0) {
      return withoutLease(waiter, 'lastResort');
    }
    if (running) {
      // A refresh leaves the old entry's tokens on the node. They vouch for its own, which were read after them.
      if (running.serves(terms)) return running;
    } else if (entry && isLeased(entry, clock.now())) {
      return (await this.#isWorthWaitingFor(waiter, entry.nonce)) ? 'wait' : withoutLease(waiter, 'lastResort');
    }
    return waiter.hasLostTooOften || waiter.hasJoinedTooOften ? 'lastResort' : 'miss';
  }

  async #isWorthWaitingFor(waiter: Waiter, nonce: string): Promise<boolean> {
    if (waiter.request.terms.lookup?.waitMs !== undefined) return true;
    if (waiter.lease !== undefined && waiter.lease !== nonce) {
      const key = unstoredKey(waiter.lease);
      if (await this.#noticeReads.next(key, () => this.#context.notices.isUp(key))) waiter.stopWaiting();
    }
    return waiter.waitsFor(nonce);
  }

  /** Gives each waiter its `load`, unless it waits. Nothing is awaited here, so a key is not started twice. */
  #joinOrStart(waiters: readonly Waiter[], moves: readonly Move[]): void {
    const { loads, clock } = this.#context;
    const starters: Waiter[] = [];
    const orders: Order[] = [];
    waiters.forEach((waiter, index) => {
      const { request, found, callsBefore } = waiter;
      const move = moves[index] ?? 'miss';
      const mayShare = move !== 'private' && patienceMs(waiter, clock) > 0;
      const newer = mayShare ? loads.newerThan(callsBefore, request.key) : undefined;
      waiter.load = move instanceof Load ? move : newer?.serves(request.terms) ? newer : undefined;
      waiter.ownsLoad = !waiter.load && move !== 'wait';
      if (!waiter.ownsLoad) return;
      starters.push(waiter);
      orders.push(request.order(found, move as Order['purpose']));
    });
    if (!starters[0]) return;
    for (const [index, load] of loads.start(starters[0].request.source(), orders).entries()) {
      (starters[index] as Waiter).load = load;
    }
  }

  /** Those to whom another caller's load is of no use start again. */
  async #collect(waiters: readonly Waiter[]): Promise<void> {
    for (const handed of waiters.map((waiter) => this.#context.results.handTo(waiter))) await handed;
    const left = waiters.filter(({ done }) => !done);
    for (const waiter of left) waiter.futileJoins++;
    if (left.length > 0) await this.run(await this.#lookAgain(stillWaiting(left)));
  }

  /** A lost claim is followed up at once, a turn when it ends, and a lease at growing intervals. */
  async #pause(waiters: readonly Waiter[]): Promise<void> {
    const { clock } = this.#context;
    const lost = waiters.filter(({ load }) => load && !load.behind);
    for (const waiter of lost) waiter.lostClaims++;
    if (lost.length > 0) return;
    const polling = waiters.find(({ load }) => !load);
    if (!polling) return void (await awaitEach(waiters, ({ load }) => load?.behind));
    if (clock.now() > polling.deadline) {
      throw new RingwayError('LOAD_TIMEOUT', "Other processes' loads of the key outlasted loadTimeout");
    }
    const delayMs = Math.min(pollDelayMs(polling.polls++), patienceMs(polling, clock));
    await this.#pauses.next(
      polling.request.key,
      async () => {},
      () => sleep(clock, delayMs),
    );
  }

  /** Reads the keys, answers those that are there now, and gives the rest. */
  async #lookAgain(waiters: readonly Waiter[]): Promise<Waiter[]> {
    const { finder, hits } = this.#context;
    const markReads: MarkReads = new Map();
    await mapInChunks(waiters, async (waiter) => {
      const { request } = waiter;
      const seen = await this.#looks.next(request.key, () => finder.find(request.key));
      if (waiter.content) return;
      request.markReads = markReads;
      const { value, found } = await hits.judge(request, seen);
      waiter.found = found;
      if (value !== NONE) waiter.resolve(value);
    });
    return stillWaiting(waiters);
  }
}

/** The usual case, which leaves nothing to choose: the key is empty, and the caller has not been disappointed yet. */
function isPlainMiss({ found, request, lostClaims, futileJoins }: Waiter): boolean {
  return !found?.entry && !found?.leased && !request.terms.transaction && lostClaims + futileJoins === 0;
}

function withoutLease(waiter: Waiter, purpose: 'lastResort' | 'private'): Move {
  waiter.found = undefined;
  return purpose;
}

/** Lets go of those who have been served an old value meanwhile. */
function stillWaiting(waiters: readonly Waiter[]): Waiter[] {
  for (const waiter of waiters) if (waiter.content) waiter.resolve(undefined);
  return waiters.filter(({ done }) => !done);
}
