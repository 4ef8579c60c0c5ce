import { RingwayError, sleep } from '@ringway/contract';
import { awaitEach, mapInChunks } from '../../batches.ts';
import { SharedWork } from '../../work/shared-work.ts';
import { waitAtMost } from '../../work/wait-at-most.ts';
import { unstoredKey } from '../entry/keyspace.ts';
import { isLeased } from '../entry/lifetime.ts';
import { pollDelayMs } from '../lease/backoff.ts';
import type { Entries, Found } from '../lease/entries.ts';
import { isNoticeUp } from '../lease/notices.ts';
import type { MarkReads } from '../tags/marks.ts';
import type { Answers } from './answers.ts';
import type { Flight } from './flights.ts';
import type { Hits } from './hits.ts';
import type { Waiter } from './waiter.ts';

/** Waits for other callers' loads. Each method answers the waiters that it can, and gives those that must try again. */
export class Waiting {
  readonly #entries: Entries;
  readonly #hits: Hits;
  readonly #answers: Answers;
  readonly #pauses = new SharedWork<void>();
  readonly #looks = new SharedWork<Found | undefined>();
  readonly #noticeReads = new SharedWork<boolean>();

  constructor(entries: Entries, hits: Hits, answers: Answers) {
    this.#entries = entries;
    this.#hits = hits;
    this.#answers = answers;
  }

  /** For those who share a flight of this process. */
  async forFlights(waiters: readonly Waiter[]): Promise<Waiter[]> {
    for (const shared of waiters.map((waiter) => this.#share(waiter))) await shared;
    const left = this.#stillWaiting(waiters);
    if (left.length === 0) return left;
    for (const waiter of left) if (!wasTurnedAway(waiter)) waiter.futileJoins++;
    return left.some(wasTurnedAway) ? this.forLeases(left) : this.#lookAgain(left);
  }

  /** A lost claim is followed up at once, a load without a lease when it ends, and a lease at growing intervals. */
  async forLeases(waiters: readonly Waiter[]): Promise<Waiter[]> {
    const lost = waiters.filter((waiter) => wasTurnedAway(waiter) && !waiter.flight?.behind);
    for (const waiter of lost) waiter.lostClaims++;
    const polling = waiters.find(({ flight }) => !flight);
    if (lost.length === 0) await (polling ? this.#pause(polling) : awaitEach(waiters, ({ flight }) => flight?.behind));
    return this.#lookAgain(this.#stillWaiting(waiters));
  }

  #share(waiter: Waiter): Promise<void> {
    const { clock } = this.#entries;
    const flight = waiter.flight as Flight;
    const leftMs = waiter.patienceMs(clock.now());
    const ending = flight.ending ?? Promise.resolve();
    const waited = leftMs === Infinity || flight.ended ? ending : waitAtMost(clock, leftMs, ending);
    return waited.then(() => (flight.ended ? this.#answers.fromFlight(waiter) : undefined));
  }

  #pause(waiter: Waiter): Promise<void> {
    const { clock } = this.#entries;
    if (clock.now() > waiter.deadline) {
      throw new RingwayError('LOAD_TIMEOUT', "Other processes' loads of the key outlasted loadTimeout");
    }
    const delayMs = Math.min(pollDelayMs(waiter.polls++), waiter.patienceMs(clock.now()));
    return this.#pauses.next(
      waiter.read.key,
      async () => {},
      () => sleep(clock, delayMs),
    );
  }

  async #lookAgain(waiters: readonly Waiter[]): Promise<Waiter[]> {
    const markReads: MarkReads = new Map();
    await mapInChunks(waiters, async (waiter) => {
      const { read } = waiter;
      const seen = await this.#looks.next(read.key, () => this.#entries.find(read.key));
      if (!waiter.reply) return;
      read.markReads = markReads;
      const served = await this.#hits.judge(read, seen);
      if (served) this.#answers.give(waiter, served.value);
      else if (await this.#wasUnstored(waiter)) waiter.stopWaiting();
    });
    return this.#stillWaiting(waiters);
  }

  /** Whether the lease that it waited for has given way to another, and left a notice that its value cannot be stored. */
  #wasUnstored({ read, lease }: Waiter): Promise<boolean> | false {
    const entry = read.found?.entry;
    if (lease === undefined || !entry || entry.nonce === lease || !isLeased(entry, this.#entries.clock.now()))
      return false;
    const key = unstoredKey(lease);
    return this.#noticeReads.next(key, () => isNoticeUp(this.#entries, key));
  }

  /** Lets go of those who have been served an old value meanwhile. */
  #stillWaiting(waiters: readonly Waiter[]): Waiter[] {
    for (const waiter of waiters) if (!waiter.reply) this.#answers.give(waiter, undefined);
    return waiters.filter(({ done }) => !done);
  }
}

/** Whether its flight ended before the loader was called. */
function wasTurnedAway({ flight }: Waiter): boolean {
  return flight?.ended === true && flight.result === undefined;
}
