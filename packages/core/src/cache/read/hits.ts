import { ClassMismatch } from '@ringway/codec';
import { describeThrown } from '@ringway/contract';
import type { Context } from '../context.ts';
import { conform } from '../entry/conform.ts';
import type { Entry } from '../entry/entry.ts';
import { hasValue, isFresh, isServedStale } from '../entry/lifetime.ts';
import { type Entries, type Found, withoutEntry } from '../lease/entries.ts';
import type { MarkReads, Marks } from '../tags/marks.ts';
import { objectionTo } from '../tags/validity.ts';
import type { LocalTier } from '../tier/local-tier.ts';
import type { Read } from './request.ts';

/** No answer, as distinct from the answer "does not exist". */
export const NONE = Symbol('none');

/** A caller's own value, and the entry that it came from, with its chunks in it. */
export interface Served {
  readonly value: unknown;
  readonly entry: Entry;
}

/** Turns entries into callers' own values: the one way out of an entry. */
export class Hits {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #tier: LocalTier | undefined;

  constructor(context: Context, entries: Entries, marks: Marks, tier: LocalTier | undefined) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#tier = tier;
  }

  /**
   * Answers from what a node held if that is valid, and fresh or allowed to be served as stale. Otherwise it leaves
   * in `read.found` what a load must start from.
   */
  async judge(read: Read, seen: Found | undefined): Promise<Served | undefined> {
    const found = await this.screen(read, seen, read.markReads);
    const now = this.#context.clock.now();
    const entry = found?.entry;
    read.found = found;
    if (found && entry && (isFresh(entry, now) || (read.takesStale && isServedStale(entry, now)))) {
      const served = await this.#serve(read, found, now);
      if (served) return served;
      read.found = withoutEntry(found);
    }
    if (found?.leased && read.loads) read.found = await this.screen(read, found.leased);
    return undefined;
  }

  /** The old value in place of a failed or slow load. It is read again, since it may have been invalidated meanwhile. */
  async fallBack(read: Read): Promise<Served | undefined> {
    const found = await this.screen(read, await this.#entries.find(read.key));
    const now = this.#context.clock.now();
    return found?.entry && hasValue(found.entry, now) ? this.#serve(read, found, now) : undefined;
  }

  /** What was found, without its entry unless the read may use that. */
  async screen(read: Read, found: Found | undefined, markReads?: MarkReads): Promise<Found | undefined> {
    const objection = found?.entry && (await objectionTo(this.#marks, read.key, found.entry, read.terms, markReads));
    read.objection = objection;
    return objection ? withoutEntry(found as Found) : found;
  }

  /** The caller's own value from an entry, or `NONE` if that cannot be decoded or fails the call's schema. */
  open(read: Read, entry: Entry): unknown {
    const value = this.decode(read, entry);
    const { schema } = read.terms;
    return schema && value !== NONE ? conform(value, schema).catch(() => NONE) : value;
  }

  /** The same without the schema. */
  decode(read: Read, entry: Entry): unknown {
    if (read.unreadable !== undefined && read.unreadable === entry.nonce) return NONE;
    try {
      return entry.decode(read.terms);
    } catch (error) {
      read.unreadable = entry.nonce;
      if (!(error instanceof ClassMismatch)) this.#entries.reportUnreadable(undefined, read.key, describeThrown(error));
      return NONE;
    }
  }

  /** The caller is given an entry that its node holds: the local tier may copy it, and a tracked loader depends on it. */
  accept({ key, ticket, terms, since }: Read, entry: Entry, fresh: boolean): void {
    if (fresh && ticket) this.#tier?.admit(key, entry, ticket);
    if (fresh) terms.parent?.inherit(key, entry, since);
    else terms.parent?.passBy(entry, 'stale', since);
    terms.onServed?.(entry);
  }

  async #serve(read: Read, found: Found, now: number): Promise<Served | undefined> {
    const entry = await this.#whole(read, found);
    const opened = entry ? this.open(read, entry) : NONE;
    const value = read.terms.schema ? await opened : opened;
    if (!entry || value === NONE) return undefined;
    const fresh = isFresh(entry, now);
    if (!fresh) this.#context.tally.staleServed++;
    this.accept(read, entry, fresh);
    return { value, entry };
  }

  #whole(read: Read, { node, entry }: Found): Entry | Promise<Entry | undefined> {
    const { chunks, fleet } = this.#entries;
    const whole = chunks.get(node, read.key, entry as Entry);
    if (!(whole instanceof Promise)) return whole;
    // Each replica has the same chunks, so a node that fails after it has given the entry is made up for.
    return whole.catch(async () => {
      for (const other of fleet.route.readers(read.key).filter((reader) => reader !== node)) {
        const copy = await Promise.resolve(chunks.get(other, read.key, entry as Entry)).catch(() => undefined);
        if (copy) return copy;
      }
      read.objection = { unanswered: read.key };
      return undefined;
    });
  }
}
