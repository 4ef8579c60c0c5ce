import { ClassMismatch } from '@ringway/codec';
import { messageOf } from '@ringway/contract';
import type { Context } from '../context.ts';
import { conform } from '../entry/conform.ts';
import type { Entry } from '../entry/entry.ts';
import { hasValue, isFresh, isServedStale } from '../entry/lifetime.ts';
import { isChunked } from '../entry/manifest.ts';
import type { Chunks } from '../lease/chunks.ts';
import type { Finder } from '../lease/entries.ts';
import { type Found, withoutEntry } from '../lease/lease.ts';
import type { OnDoubt } from '../tags/marks.ts';
import type { Validity } from '../tags/validity.ts';
import type { LocalTier } from '../tier/local-tier.ts';
import type { ReadRequest } from './request.ts';

/** No answer, as distinct from the answer "does not exist". */
export const NONE = Symbol('none');

type HitsContext = Pick<Context, 'fleet' | 'clock' | 'tally'> & {
  readonly chunks: Chunks;
  readonly finder: Finder;
  readonly validity: Validity;
  readonly tier: LocalTier | undefined;
};

/** What a look at a key came to. If `value` is `NONE`, an entry in `found` is valid but leased or too old. */
export interface Verdict {
  readonly value: unknown;
  readonly found: Found | undefined;
  /** The entry that `value` came from, with its chunks in it. */
  readonly served?: Entry;
}

/** Turns entries into callers' own values: the one way out of an entry. */
export class Hits {
  readonly #context: HitsContext;
  /** The nonce of the entry that each request last failed to decode. One that waits may meet it at every look. */
  #unreadable: WeakMap<ReadRequest, string> | undefined;

  constructor(context: HitsContext) {
    this.#context = context;
  }

  /** Answers from what a node held if that is valid, and fresh or allowed to be served as stale. */
  async judge(request: ReadRequest, seen: Found | undefined, onDoubt?: OnDoubt): Promise<Verdict> {
    const { clock, validity } = this.#context;
    const screened = validity.screen(request.key, seen, request.terms, request.markReads, onDoubt);
    const found = screened instanceof Promise ? await screened : screened;
    const now = clock.now();
    if (!found?.entry || !(isFresh(found.entry, now) || (request.takesStale && isServedStale(found.entry, now)))) {
      return { value: NONE, found };
    }
    const whole = isChunked(found.entry) ? await this.#gather(request, found, onDoubt) : found.entry;
    const opened = whole ? this.open(request, whole) : NONE;
    const value = request.terms.schema ? await opened : opened;
    if (!whole || value === NONE) return { value: NONE, found: withoutEntry(found) };
    this.#serve(request, whole, now);
    return { value, found, served: whole };
  }

  /** The old value in place of a failed or slow load. It is read again, since it may have been invalidated meanwhile. */
  async fallBack(request: ReadRequest): Promise<unknown> {
    const { clock, finder, validity } = this.#context;
    const { key, terms } = request;
    const found = await validity.screen(key, await finder.find(key), terms);
    const now = clock.now();
    if (!found?.entry || !hasValue(found.entry, now)) return NONE;
    const whole = isChunked(found.entry) ? await this.#gather(request, found) : found.entry;
    const value = whole ? await this.open(request, whole) : NONE;
    if (whole && value !== NONE) this.#serve(request, whole, now);
    return value;
  }

  /** The caller's own value from an entry, or `NONE` if that cannot be decoded or fails the call's schema. */
  open(request: ReadRequest, entry: Entry): unknown {
    const value = this.decode(request, entry);
    const { schema } = request.terms;
    return schema && value !== NONE ? conform(value, schema).catch(() => NONE) : value;
  }

  /** The same without the schema. */
  decode(request: ReadRequest, entry: Entry): unknown {
    if (this.#unreadable?.has(request) && this.#unreadable.get(request) === entry.nonce) return NONE;
    try {
      return entry.decode(request.terms);
    } catch (error) {
      this.#unreadable ??= new WeakMap();
      this.#unreadable.set(request, entry.nonce);
      if (!(error instanceof ClassMismatch))
        this.#context.finder.reportUnreadable(undefined, request.key, messageOf(error));
      return NONE;
    }
  }

  /** The caller is given an entry that its node holds: the local tier may copy it, and a tracked loader depends on it. */
  accept({ key, ticket, terms }: ReadRequest, entry: Entry, fresh: boolean): void {
    if (fresh && ticket) this.#context.tier?.admit(key, entry, ticket);
    terms.parent?.inherit(key, entry);
  }

  /** Each replica has the same chunks, so a node that fails after it has given the entry is made up for. */
  async #gather({ key }: ReadRequest, { node, entry }: Found, onDoubt?: OnDoubt): Promise<Entry | undefined> {
    const { chunks, fleet } = this.#context;
    for (const reader of new Set([node, ...fleet.route.readers(key)])) {
      const whole = await chunks.gather(reader, key, entry as Entry).catch(() => NONE);
      if (whole !== NONE && (whole || reader === node)) return whole as Entry | undefined;
    }
    onDoubt?.(key, undefined);
    return undefined;
  }

  #serve(request: ReadRequest, entry: Entry, now: number): void {
    const fresh = isFresh(entry, now);
    if (!fresh) this.#context.tally.staleServed++;
    this.accept(request, entry, fresh);
  }
}
