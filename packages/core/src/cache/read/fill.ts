import { type ErrorCode, RingwayError } from '@ringway/contract';
import { visitInChunks } from '../../batches.ts';
import type { Context } from '../context.ts';
import { refusalOf } from '../entry/build.ts';
import { conform } from '../entry/conform.ts';
import type { Token } from '../entry/entry.ts';
import { inNamespace, isNamed, unstoredKey } from '../entry/keyspace.ts';
import type { Entries } from '../lease/entries.ts';
import type { Lease } from '../lease/lease.ts';
import { postNotice } from '../lease/notices.ts';
import { UNGUARDABLE, type Unguardable } from '../tags/dependencies.ts';
import type { Marks } from '../tags/marks.ts';
import { failedPredictions, listEntry, type Predictions } from '../tags/predictions.ts';
import { type Draft, draftOf } from './draft.ts';
import type { Flight } from './flights.ts';
import type { Loaded } from './load.ts';

/** After a quicker load than this, waiters meet their limit on leases about as soon as they would read a notice. */
const NOTICED_LOAD_MS = 10;
/** Under `trackReads: true` these need no report, since the next load may well be stored. */
const MAY_PASS: readonly Unguardable[] = ['failed', 'unstored', 'stale'];

/** What follows a loader call: each key's result becomes an entry, and is stored under its lease if it may be. */
export class Fills {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #predictions: Predictions;
  readonly #reported = new Set<Unguardable>();

  constructor(context: Context, entries: Entries, marks: Marks, predictions: Predictions) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#predictions = predictions;
  }

  /** Gives each flight its result, and stores those that may be stored. */
  fill(flights: readonly Flight[], loaded: Loaded): Promise<unknown> | undefined {
    // Every value is encoded before anything is awaited, since its loader may go on to change it.
    for (const flight of flights) {
      try {
        flight.result = draftOf(this.#context, flight, loaded);
      } catch (error) {
        flight.result = { error };
      }
    }
    if (!flights[0]?.read.terms.schema) return this.#store(flights);
    return Promise.all(flights.map(checkShape)).then(() => this.#store(flights));
  }

  /** Notes whether the flight's value was stored, and otherwise leaves its key fit for the next load. */
  release(flight: Flight): Promise<unknown> | undefined {
    const { lease, read } = flight;
    const draft = draftIn(flight);
    if (!lease) return undefined;
    if (!draft) return lease.release(this.#context.shutdown.interrupted ? 0 : read.terms.retryAfterMs);
    if (lease.outcome !== 'done') return this.#giveUp(flight, lease, draft);
    draft.stored = draft.guarded;
    return undefined;
  }

  #store(flights: readonly Flight[]): Promise<unknown> | undefined {
    const filling = visitInChunks(flights, (flight) => this.#put(flight));
    // An entry with an outdated token is never valid, so the check need not come before the fill.
    const drafts = flights.map(draftIn).filter((draft): draft is Draft => !!draft && draft.entry.hasTokens);
    return drafts.length === 0 ? filling : Promise.all([filling, this.#checkTokens(drafts)]);
  }

  #put(flight: Flight): Promise<unknown> | undefined {
    const { lease, read } = flight;
    const draft = draftIn(flight);
    if (!lease || !draft) return undefined;
    this.#predictions.remember(read.key, draft.added);
    const refusal = draft.refusal ?? this.#explainLeftOut(flight, draft);
    if (refusal) {
      this.#context.events.report(refusal);
      this.#context.tally.refusedFills++;
      draft.storable = false;
    }
    draft.sent = draft.storable && draft.guarded;
    return draft.sent ? this.#entries.chunks.put(lease, draft.entry, read.terms) : undefined;
  }

  /** Gives the refusal if what could not be guarded keeps the value out. Otherwise each cause is reported once. */
  #explainLeftOut({ read }: Flight, { leftOut, hopeless }: Draft): RingwayError | undefined {
    if (!leftOut) return undefined;
    const { events } = this.#context;
    const namespace = read.scope.keyspace.name;
    const tell = (code: ErrorCode, outcome: string): RingwayError =>
      new RingwayError(code, `A value${inNamespace(namespace)} ${outcome}`, events.about(namespace, read.name));
    if (hopeless) {
      return MAY_PASS.includes(leftOut)
        ? undefined
        : tell('NOT_STORED', `was returned but not stored: ${UNGUARDABLE[leftOut]}`);
    }
    if (this.#reported.has(leftOut)) return undefined;
    this.#reported.add(leftOut);
    const remedy = 'Give it tags, set trackReads: true to store no such value, or make the call inside untracked()';
    events.report(
      tell('NOT_TRACKED', `is stored, but a write may not invalidate it: ${UNGUARDABLE[leftOut]}. ${remedy}`),
      leftOut,
    );
    return undefined;
  }

  /** Reads each mark once more for the whole call, and makes it outlive the entries. */
  async #checkTokens(drafts: readonly Draft[]): Promise<void> {
    const tokens = new Set<Token>();
    let until = 0;
    for (const { entry } of drafts) {
      for (const token of entry.tokens) tokens.add(token);
      until = Math.max(until, entry.expiresAt);
    }
    const outdated = new Set(await this.#marks.outlive([...tokens], until));
    if (outdated.size === 0) return;
    for (const draft of drafts) if (draft.entry.tokens.some((token) => outdated.has(token))) draft.guarded = false;
  }

  async #giveUp({ read, marks }: Flight, lease: Lease, draft: Draft): Promise<void> {
    if (lease.isTooLarge) draft.storable = false;
    const { entry, storable, sent, added } = draft;
    const isTurnedDown = sent && (lease.outcome ?? 'failed') === 'failed';
    if (isTurnedDown) this.#context.tally.refusedFills++;
    // The next load would end the same way, so those who wait are told not to queue for it.
    if ((!storable || isTurnedDown) && entry.costMs >= NOTICED_LOAD_MS) {
      await postNotice(this.#entries, unstoredKey(lease.nonce));
    }
    if (!lease.outcome) {
      const failures = failedPredictions(read.found?.rejected) + 1;
      const list =
        storable && added.length > 0 ? listEntry(entry, [...marks.filter(isNamed), ...added], failures) : undefined;
      await (list && !refusalOf(this.#context, read.key, list.bytes.length, read.terms)
        ? lease.fill(list)
        : lease.clear());
    }
    await lease.release();
  }
}

function draftIn({ result }: Flight): Draft | undefined {
  return result && 'entry' in result ? result : undefined;
}

/** The schema sees the value as a hit would give it. */
async function checkShape(flight: Flight): Promise<void> {
  const { terms } = flight.read;
  try {
    await conform(draftIn(flight)?.entry.decode(terms), terms.schema);
  } catch (error) {
    flight.result = { error };
  }
}
