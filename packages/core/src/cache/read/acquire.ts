import type { CancelTimer } from '@ringway/contract';
import { CHUNK_KEYS, mapInChunks, visitInChunks } from '../../batches.ts';
import type { Token } from '../entry/entry.ts';
import { hasValue, isLeased } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Entries } from '../lease/entries.ts';
import { createPlaceholder, Lease } from '../lease/lease.ts';
import type { Acquired, Marks } from '../tags/marks.ts';
import type { Predictions } from '../tags/predictions.ts';
import { Flight, type Flights, marksOf, type Purpose } from './flights.ts';
import type { Waiter } from './waiter.ts';

const RENEWALS_PER_LEASE = 3;

/**
 * Gives each waiter a flight of this process to share, or a new one, or none while another process holds the lease.
 * It returns the new ones. Nothing is awaited here, so a key is not started twice.
 */
export function assignFlights(
  waiters: readonly Waiter[],
  flights: Flights,
  predictions: Predictions,
  now: number,
): Flight[] {
  const started: Flight[] = [];
  for (const waiter of waiters) {
    const { read } = waiter;
    const move = waiter.reply ? nextMove(waiter, flights, now) : 'refresh';
    const mayShare = move !== 'private' && waiter.patienceMs(now) > 0;
    const newer = mayShare ? flights.newerThan(waiter.callsBefore, read.key) : undefined;
    waiter.flight = move instanceof Flight ? move : newer?.serves(read.terms) ? newer : undefined;
    if (waiter.flight || move === 'wait') continue;
    const marks = predictions.marksFor(read.key, read.terms.marks, read.found?.entry ?? read.found?.rejected);
    waiter.flight = new Flight(read, move as Purpose, marks);
    flights.add(waiter.flight);
    started.push(waiter.flight);
  }
  return started;
}

function nextMove(waiter: Waiter, flights: Flights, now: number): Flight | 'wait' | Purpose {
  const { key, terms, found } = waiter.read;
  if (terms.transaction) return withoutLease(waiter, 'private');
  const entry = found?.entry;
  const running = entry && flights.holding(key, entry);
  const blocked = terms.patience?.blocked;
  const takesOver = blocked && (blocked.has(running?.read.batch?.loadMany) || waiter.patienceMs(now) <= 0);
  if (!takesOver && (running || (entry && isLeased(entry, now)))) {
    if (waiter.patienceMs(now) <= 0) return withoutLease(waiter, 'lastResort');
    if (!running) return waiter.waitsFor(entry?.nonce as string) ? 'wait' : withoutLease(waiter, 'lastResort');
    // A refresh leaves the old entry's tokens on the node. They vouch for its own, which were read after them.
    if (running.serves(terms)) return running;
  }
  return waiter.isFedUp ? 'lastResort' : 'miss';
}

function withoutLease({ read }: Waiter, purpose: Purpose): Purpose {
  read.found = undefined;
  return purpose;
}

/** What the new flights of one call take before their loader is called: their tags' tokens, and then their leases. */
export class Claims {
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #flights: Flights;
  readonly #started: readonly Flight[];
  readonly #terms: Terms;
  /** By mark. Each is read once for all the keys. */
  #tokens: ReadonlyMap<string, Acquired> | undefined;
  #cancelRenewal: CancelTimer | undefined;
  #leaveLine: (() => void) | undefined;
  #isRenewing = false;

  constructor(entries: Entries, marks: Marks, flights: Flights, started: readonly Flight[], terms: Terms) {
    this.#entries = entries;
    this.#marks = marks;
    this.#flights = flights;
    this.#started = started;
    this.#terms = terms;
  }

  /** It never waits for another's lease, so overlapping batches cannot deadlock. Leases are renewed until `close`. */
  send(): Promise<unknown> | undefined {
    if (this.#started.length === 0) return undefined;
    const tagged = this.#started.filter(({ read, marks }) => read.found && marks.length > 0);
    return tagged.length === 0 ? this.#claimAll() : this.#readTokens(tagged).then(() => this.#claimAll());
  }

  /** After `send`: the flights whose keys this caller is to load. The others end. */
  granted(): Flight[] {
    const unleased: Flight[] = [];
    for (const flight of this.#started) {
      if (flight.lease?.refusal === 'lost') flight.isLost = true;
      if (flight.lease?.refusal) flight.lease = undefined;
      if (flight.lease || flight.purpose === 'lastResort' || flight.purpose === 'private') continue;
      if (flight.isLost || flight.purpose === 'refresh') this.#flights.end(flight);
      // The wait in line has no limit, so a read that has one stays out of it.
      else if (!flight.read.terms.patience) unleased.push(flight);
    }
    if (unleased.length > 0) this.#leaveLine = this.#flights.lineUp(unleased);
    for (const flight of unleased) if (flight.behind) this.#flights.end(flight);
    return this.#started.filter(({ ended }) => !ended);
  }

  /** Ends the flights that are left. */
  close(): void {
    this.#cancelRenewal?.();
    for (const flight of this.#started) if (!flight.ended) this.#flights.end(flight);
    this.#leaveLine?.();
  }

  async #readTokens(tagged: readonly Flight[]): Promise<void> {
    const marks = marksOf(tagged);
    // A mark must last until the lease's first renewal extends it.
    const until = this.#entries.clock.now() + this.#terms.leaseTtlMs;
    const tokens = await this.#marks.acquire(marks, this.#terms, until, tagged[0]?.read.markReads);
    this.#tokens = new Map(marks.map((mark, index) => [mark, tokens[index]]));
  }

  #claimAll(): Promise<unknown> | undefined {
    this.#scheduleRenewal();
    return visitInChunks(this.#started, (flight) => this.#claim(flight));
  }

  /** It claims nothing if the key's node, or that of one of its marks, did not answer. */
  #claim(flight: Flight): Promise<unknown> | undefined {
    const { fleet, clock } = this.#entries;
    const { key, found, terms } = flight.read;
    const tokens = flight.marks.map((mark) => this.#tokens?.get(mark));
    if (!found || !tokens.every((token) => token !== undefined)) return undefined;
    flight.isLost = found.rejected?.tokens.some((token) => this.#wasMisjudged(token)) === true;
    if (flight.isLost) return undefined;
    const keep = found.entry && hasValue(found.entry, clock.now()) ? found.entry : undefined;
    flight.lease = new Lease(this.#entries, key, createPlaceholder(fleet, terms.leaseTtlMs, tokens, terms.trackReads));
    return flight.lease.claim(fleet.route.plan(key), found, keep);
  }

  /**
   * An entry that is newer than the read of its mark was rejected in error, and must be looked at again:
   *
   *     reader: read the mark (missing)                       read the key          find the mark
   *     other:                          make the mark, lease
   */
  #wasMisjudged({ mark, value }: Token): boolean {
    const token = this.#tokens?.get(mark);
    return token?.wasMissing === true && token.value === value;
  }

  #scheduleRenewal(): void {
    this.#cancelRenewal = this.#entries.clock.setTimer(this.#terms.leaseTtlMs / RENEWALS_PER_LEASE, () => {
      this.#scheduleRenewal();
      if (!this.#isRenewing) void this.#renew();
    });
  }

  async #renew(): Promise<void> {
    const { clock } = this.#entries;
    const { leaseTtlMs } = this.#terms;
    const tokens = [...(this.#tokens?.values() ?? [])].filter((token) => token !== undefined);
    void this.#marks.outlive(tokens, clock.now() + leaseTtlMs);
    // One slow node must not hold up the others' renewals, so only a batch of several chunks waits for them.
    this.#isRenewing = this.#started.length > CHUNK_KEYS;
    await mapInChunks(this.#started, ({ lease }) => lease?.renew(clock.now() + leaseTtlMs));
    this.#isRenewing = false;
  }
}
