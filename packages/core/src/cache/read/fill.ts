import { inspect } from 'node:util';
import { RingwayError } from '@ringway/contract';
import { visitInChunks } from '../../batches.ts';
import type { Context } from '../context.ts';
import type { EntryBuilder } from '../entry/build.ts';
import { conform } from '../entry/conform.ts';
import type { Token } from '../entry/entry.ts';
import { isNamed, unstoredKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import type { Chunks } from '../lease/chunks.ts';
import type { Notices } from '../lease/notices.ts';
import { putWhole } from '../lease/put-whole.ts';
import type { Marks } from '../tags/marks.ts';
import { listEntry, type Predictions } from '../tags/predictions.ts';
import { type Draft, draftOf } from './draft.ts';
import type { Load, LoadResult } from './flight.ts';
import type { Loaded } from './load.ts';

/** After a quicker load than this, waiters meet their limit on leases about as soon as they would read a notice. */
const NOTICED_LOAD_MS = 10;

type FillsContext = Pick<Context, 'fleet' | 'clock' | 'events' | 'tally' | 'shutdown'> & {
  readonly builder: EntryBuilder;
  readonly chunks: Chunks;
  readonly marks: Marks;
  readonly notices: Notices;
  readonly predictions: Predictions;
};
type Drafted = Draft | { readonly error: unknown };
type End = (load: Load, result: LoadResult) => void;

/** What follows a loader call: each key's result becomes an entry, and is stored under its lease if it may be. */
export class Fills {
  readonly #context: FillsContext;

  constructor(context: FillsContext) {
    this.#context = context;
  }

  async store(loads: readonly Load[], loaded: Loaded, end: End): Promise<void> {
    // Every value is encoded before anything is awaited, since its loader may go on to change it.
    let drafts = loads.map((load) => this.#draft(load, loaded));
    const terms = loads[0]?.order.terms;
    if (terms?.schema) drafts = await Promise.all(drafts.map((draft) => checkShape(draft, terms)));
    const hasTokens = drafts.some((draft) => 'entry' in draft && draft.entry.tokens.length > 0);
    // An entry with an outdated token is dead on arrival, so the check need not come before the fill.
    const checked = hasTokens ? this.#checkTokens(drafts) : undefined;
    await visitInChunks(
      loads.map((load, index) => ({ load, draft: drafts[index] as Drafted })),
      async ({ load, draft }) => {
        if ('error' in draft) return this.#fail(load, draft.error, end);
        const { entry, grew } = draft;
        const isFilled = await this.#fill(load, draft);
        const outdated = checked && (await checked);
        end(load, {
          entry,
          grew,
          stored: isFilled && !(outdated?.size && entry.tokens.some((token) => outdated.has(token))),
        });
      },
    );
  }

  /** Ends the loads that are left with the error, and gives their leases up. */
  async fail(loads: readonly Load[], error: unknown, end: End): Promise<void> {
    await visitInChunks(
      loads.filter(({ ended }) => !ended),
      (load) => this.#fail(load, error, end),
    );
  }

  async #fail(load: Load, error: unknown, end: End): Promise<void> {
    await load.lease?.release(this.#context.shutdown.interrupted ? 0 : load.order.terms.retryAfterMs);
    end(load, { error });
  }

  #draft(load: Load, loaded: Loaded): Drafted {
    try {
      return draftOf(this.#context, load, loaded);
    } catch (error) {
      return { error };
    }
  }

  /** Reads each mark once more for the whole call, and makes it outlive the entries. */
  async #checkTokens(drafts: readonly Drafted[]): Promise<Set<Token>> {
    const tokens = new Set<Token>();
    let until = 0;
    for (const draft of drafts) {
      if ('error' in draft || draft.entry.tokens.length === 0) continue;
      for (const token of draft.entry.tokens) tokens.add(token);
      until = Math.max(until, draft.entry.expiresAt);
    }
    return new Set(await this.#context.marks.outlive([...tokens], until));
  }

  async #fill({ lease, order, marks }: Load, { entry, guarded, flaw, added }: Draft): Promise<boolean> {
    if (!lease) return false;
    const { builder, clock, events, notices, predictions, tally } = this.#context;
    predictions.remember(order.key, added);
    const refusal = flaw ? notStored(order.name, flaw) : builder.refusalOf(entry.bytes.length, order.terms);
    if (refusal) events.report(refusal);
    const isStorable = !refusal && entry.expiresAt > clock.now();
    const isPut = isStorable && guarded;
    const outcome = isPut ? await putWhole(this.#context, lease, entry, order.terms) : undefined;
    const isTurnedDown = isPut && (outcome ?? 'failed') === 'failed';
    if (refusal || isTurnedDown) tally.refusedFills++;
    // The next load would end the same way, so those who wait are told not to queue for it.
    if ((!isStorable || isTurnedDown) && entry.costMs >= NOTICED_LOAD_MS) {
      await notices.post(unstoredKey(lease.nonces[0] as string));
    }
    if (outcome) return outcome === 'done';
    const list = isStorable && added.length > 0 ? listEntry(entry, [...marks.filter(isNamed), ...added]) : undefined;
    await (list && !builder.refusalOf(list.bytes.length, order.terms) ? lease.fill(list) : lease.clear());
    return false;
  }
}

/** The schema sees the value as a hit would give it. */
async function checkShape(draft: Drafted, terms: Terms): Promise<Drafted> {
  try {
    if ('entry' in draft) await conform(draft.entry.decode(terms), terms.schema);
    return draft;
  } catch (error) {
    return { error };
  }
}

function notStored(name: string, flaw: string): RingwayError {
  return new RingwayError(
    'NOT_STORED',
    `${inspect(name, { maxStringLength: 200 })} was returned but not stored: ${flaw}`,
  );
}
