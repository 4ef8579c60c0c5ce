import { inspect } from 'node:util';
import { messageOf, RingwayError } from '@ringway/contract';
import type { Context } from '../context.ts';
import { decodeValue } from '../entry/codec.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { hasValue, isDueForRefresh, isFresh, isServedStale } from '../entry/lifetime.ts';
import type { Sighting } from '../lease.ts';
import { asManyLoader, LoadBatch } from '../loading/batch.ts';
import type { LoadOrder, Loads } from '../loading/loads.ts';
import { dependsOn, type Marks } from '../marks.ts';
import type { LocalTier } from '../tier/local-tier.ts';
import type { ReadRequest } from './request.ts';

/** No answer, as distinct from the answer "does not exist". */
export const NONE = Symbol('none');

/** Decides whether an entry answers a read, and turns it into the caller's own value. */
export class Answers {
  readonly #context: Context;
  readonly #marks: Marks;
  readonly #loads: Loads;
  readonly #tier: LocalTier | undefined;
  readonly #justReported = new Set<unknown>();

  constructor(context: Context, marks: Marks, loads: Loads, tier: LocalTier | undefined) {
    this.#context = context;
    this.#marks = marks;
    this.#loads = loads;
    this.#tier = tier;
  }

  /** Looks in the local tier. On a miss, the request gets the ticket for admitting what the fleet answers. */
  fromTier(request: ReadRequest): unknown {
    const { key, policy } = request;
    if (!this.#tier?.active || !policy.local) return NONE;
    const { clock, tally } = this.#context;
    const now = clock.now();
    const copy = this.#tier.get(key, now);
    // A refresh needs the entry's version, which only its node has.
    const isDue = copy && this.#isDue(request, copy, now);
    const value = copy && !isDue && dependsOn(copy, policy.requiredMarks) ? this.#decode(request, copy) : NONE;
    if (value === NONE) {
      tally.localMisses++;
      request.ticket = this.#tier.ticket(now);
    } else {
      tally.localHit(key);
    }
    return value;
  }

  /** The sighting, without its entry if a tag or `clear()` has invalidated that. Invalidated is not stale. */
  async verify({ policy }: ReadRequest, sighting: Sighting | undefined): Promise<Sighting | undefined> {
    const entry = sighting?.entry;
    if (!entry) return sighting;
    const isValid =
      dependsOn(entry, policy.requiredMarks) &&
      (entry.tokens.length === 0 || (await this.#marks.areCurrent(entry.tokens)));
    return isValid ? sighting : { ...sighting, entry: undefined };
  }

  /** Answers from a verified sighting if there is no need to wait, and starts a refresh if one is due. */
  fromSighting(request: ReadRequest, sighting: Sighting | undefined): unknown {
    const entry = sighting?.entry;
    if (!entry || request.cannotRead(entry)) return NONE;
    const { clock, tally } = this.#context;
    const now = clock.now();
    const fresh = isFresh(entry, now);
    if (!fresh && !(request.source && isServedStale(entry, now))) return NONE;
    const value = this.#decode(request, entry);
    if (value === NONE) return NONE;
    if (fresh) this.#admit(request, entry);
    else tally.staleServed++;
    if (this.#isDue(request, entry, now)) this.#refresh(request, sighting);
    return value;
  }

  fromLoad(request: ReadRequest, entry: Entry, stored: boolean): unknown {
    if (stored) this.#admit(request, entry);
    return entry.kind === Kind.absent ? undefined : decodeValue(entry, request.policy.codec);
  }

  /** The old value in place of a failed or slow load. It is read again, since it may have been invalidated meanwhile. */
  async fallback(request: ReadRequest): Promise<unknown> {
    const { finder, clock, tally } = this.#context;
    const entry = (await this.verify(request, await finder.look(request.key)))?.entry;
    const value = entry && hasValue(entry, clock.now()) ? this.#decode(request, entry) : NONE;
    if (value !== NONE) tally.staleServed++;
    return value;
  }

  orderFor(request: ReadRequest, sighting: Sighting | undefined, background: boolean): LoadOrder {
    const { key, name, scope, policy, source } = request;
    const batch =
      typeof source === 'function'
        ? new LoadBatch(this.#context, scope, policy, asManyLoader(source))
        : (source as LoadBatch);
    return { key, name, policy, batch, sighting, background };
  }

  /** Reports a load's failure that a stale value has hidden from every caller. */
  reportHidden({ name }: ReadRequest, cause: unknown): void {
    if (this.#context.shutdown.interrupted) return;
    // The callers who shared the load come here together, with the same error.
    if (this.#justReported.has(cause)) return;
    this.#justReported.add(cause);
    setImmediate(() => this.#justReported.delete(cause));
    const message = `Loading ${inspect(name, { maxStringLength: 200 })} failed, and its old value is served: ${messageOf(cause)}`;
    this.#context.events.report(new RingwayError('LOAD_FAILED', message, { cause }));
  }

  #isDue(request: ReadRequest, entry: Entry, now: number): boolean {
    const { refreshAhead } = request.policy;
    if (refreshAhead === 'auto') request.chance ??= this.#context.random();
    return request.source !== undefined && isDueForRefresh(entry, refreshAhead, now, request.chance ?? 0);
  }

  #refresh(request: ReadRequest, sighting: Sighting): void {
    const loads = this.#loads;
    if (this.#context.shutdown.closing || loads.isGathering(request.key) || loads.holding(sighting.entry as Entry))
      return;
    loads.attempt(this.orderFor(request, sighting, true)).catch((error: unknown) => this.reportHidden(request, error));
  }

  #admit({ key, ticket }: ReadRequest, entry: Entry): void {
    if (ticket) this.#tier?.admit(key, entry, ticket);
  }

  #decode(request: ReadRequest, entry: Entry): unknown {
    try {
      return entry.kind === Kind.absent ? undefined : decodeValue(entry, request.policy.codec);
    } catch (error) {
      request.unreadable = entry;
      this.#context.finder.reportUnreadable(undefined, request.key, messageOf(error));
      return NONE;
    }
  }
}
