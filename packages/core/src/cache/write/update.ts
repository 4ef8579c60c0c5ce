import { RingwayError } from '@ringway/contract';
import { closedError } from '../../refusals.ts';
import type { Plan } from '../../route/route.ts';
import type { Change, UpdateResult } from '../api.ts';
import type { Context } from '../context.ts';
import type { EntryBuilder } from '../entry/build.ts';
import { conform } from '../entry/conform.ts';
import { type Entry, Kind, type Token } from '../entry/entry.ts';
import { isNamed } from '../entry/keyspace.ts';
import { isFresh } from '../entry/lifetime.ts';
import { isChunked } from '../entry/manifest.ts';
import { checkTagCount, type Terms } from '../entry/terms.ts';
import { beforeRetry } from '../lease/backoff.ts';
import { copyOf, type Finder } from '../lease/entries.ts';
import { Hold, type Outcome } from '../lease/hold.ts';
import { BRIEF_LEASE_MS, createPlaceholder, type LeaseContext } from '../lease/lease.ts';
import type { Notices } from '../lease/notices.ts';
import { putWhole } from '../lease/put-whole.ts';
import { runAsLoader } from '../scope/running-loader.ts';
import type { Marks } from '../tags/marks.ts';
import { needsOfWrite, type Validity } from '../tags/validity.ts';
import type { LocalTier } from '../tier/local-tier.ts';
import { UpdateTurns } from './update-queue.ts';

/** The longest that the placeholder of a dead updater stays on its node. */
const MAX_PLACEHOLDER_LIFE_MS = 3_600_000;

export interface Update {
  readonly key: string;
  readonly change: Change<unknown>;
  readonly terms: Terms;
  readonly keepsTtl: boolean;
}

/** What an update starts from. The new value is made from the old, so it depends on the same tokens. */
interface Base {
  readonly value: unknown;
  readonly tokens: readonly Token[];
  readonly entry: Entry | undefined;
}

type Attempt = UpdateResult<unknown> | 'conflict';

export type UpdaterContext = LeaseContext &
  Pick<Context, 'random' | 'shutdown'> & {
    readonly builder: EntryBuilder;
    readonly finder: Finder;
    readonly marks: Marks;
    readonly validity: Validity;
    readonly notices: Notices;
    readonly tier: LocalTier | undefined;
    readonly maxWaiters: number;
  };

/** Changes a value by compare-and-swap on its owner. */
export class Updater {
  readonly #context: UpdaterContext;
  readonly #turns: UpdateTurns;

  constructor(context: UpdaterContext) {
    this.#context = context;
    this.#turns = new UpdateTurns(context);
  }

  async update(update: Update): Promise<UpdateResult<unknown>> {
    const { clock } = this.#context;
    const startedAt = clock.now();
    const first = await this.#attempt(update, true);
    if (first !== 'conflict') return first;
    const { key, terms } = update;
    const deadline = clock.now() + terms.loadTimeoutMs;
    return this.#turns.take(key, terms, clock.now() - startedAt, deadline, () => this.#retry(update, deadline));
  }

  async #retry(update: Update, deadline: number): Promise<UpdateResult<unknown>> {
    const { clock, random, fleet } = this.#context;
    for (let conflicts = 1; clock.now() <= deadline; conflicts++) {
      await beforeRetry(clock, random, conflicts);
      const attempt = await this.#attempt(update, false);
      if (attempt !== 'conflict') return attempt;
    }
    const node = fleet.route.plan(update.key).owner.name;
    throw new RingwayError('CONTENDED', 'Other writers kept changing the key for the whole loadTimeout', { node });
  }

  /** One that `givesWay` counts another's turn as a conflict. */
  async #attempt(update: Update, givesWay: boolean): Promise<Attempt> {
    if (this.#context.shutdown.interrupted) throw closedError();
    update.terms.signal?.throwIfAborted();
    let attempt = 'conflict' as Attempt;
    const confirmed = await this.#context.fleet.write(update.key, async (plan) => {
      attempt = await this.#attemptOn(plan, update, givesWay);
      return attempt !== 'conflict' && attempt.confirmed;
    });
    return attempt === 'conflict' ? attempt : { value: attempt.value, confirmed };
  }

  async #attemptOn(plan: Plan, update: Update, givesWay: boolean): Promise<Attempt> {
    const { key, terms } = update;
    const { fleet, finder, marks, chunks } = this.#context;
    const { owner } = plan;
    const isTaken = givesWay && this.#turns.isTaken(key);
    const tokens = await marks.acquireAll(terms);
    const brief = createPlaceholder(fleet, BRIEF_LEASE_MS);
    const expiresAt = brief.startedAt + Math.min(terms.loadTimeoutMs, MAX_PLACEHOLDER_LIFE_MS);
    const placeholder = brief.revise({ expiresAt, leaseUntil: brief.leaseUntil });
    const hold = tokens && owner.serving ? await Hold.take(this.#context, owner, key, placeholder) : undefined;
    if (!tokens || !hold) {
      // An owner that has left the fleet meanwhile has not failed: the key has a new one.
      if (fleet.route.plan(key).owner !== owner) return 'conflict';
      // The caller's source of truth has probably changed, so the old value must not return with its node.
      await fleet.invalidate(key);
      if (!owner.serving) throw owner.unavailable();
      throw new RingwayError('UNAVAILABLE', 'The key or one of its tags could not be read; its value is dropped');
    }
    if (await isTaken) {
      if (hold.ours) await hold.remove();
      return 'conflict';
    }
    const found = hold.entry && fleet.fences.admits(owner, key, hold.entry) ? hold.entry : undefined;
    if (plan.oldHolders.length > 0 && !plan.oldHolders.includes(owner) && (!found || found.kind === Kind.placeholder)) {
      // The value moves first. Otherwise a rival could find both the owner and, after our delete, the old holder empty.
      const old = await finder.findOld(key);
      const isReady = old?.entry && (await this.#orDrop(key, chunks.copy(old.node, key, old.entry, [owner])));
      if (old?.entry && isReady && (await hold.replace(copyOf(old.entry, placeholder))) !== 'failed') return 'conflict';
    }
    try {
      const base = await this.#baseIn(hold, update);
      const own = tokens.filter(({ mark }) => !base.tokens.some((token) => token.mark === mark));
      checkTagCount(base.tokens.filter(({ mark }) => isNamed(mark)).length + own.length);
      return await this.#swap(plan, update, hold, placeholder, { ...base, tokens: [...base.tokens, ...own] });
    } catch (error) {
      if (hold.ours && hold.entry === placeholder) await hold.remove();
      throw error;
    }
  }

  async #baseIn({ node, entry }: Hold, { key, terms }: Update): Promise<Base> {
    const usable = entry?.kind === Kind.value && isFresh(entry, this.#context.clock.now());
    if (usable && (await this.#context.validity.allows(node, key, entry, needsOfWrite(terms)))) {
      const whole = isChunked(entry) ? await this.#orDrop(key, this.#context.chunks.gather(node, key, entry)) : entry;
      try {
        if (whole) return { value: await conform(whole.decode(terms), terms.schema), tokens: entry.tokens, entry };
      } catch {
        // What is unreadable or fails the schema is a miss here as in a read.
      }
    }
    return { value: undefined, tokens: [], entry: undefined };
  }

  /** A failed node is no reason to start from nothing. As when the key cannot be read, its value is dropped. */
  #orDrop<T>(key: string, transfer: Promise<T>): Promise<T> {
    return transfer.catch(async (cause: unknown) => {
      await this.#context.fleet.invalidate(key);
      throw new RingwayError('UNAVAILABLE', "The key's chunks could not be reached; its value is dropped", { cause });
    });
  }

  async #swap(
    plan: Plan,
    { key, change, terms, keepsTtl }: Update,
    hold: Hold,
    origin: Entry,
    base: Base,
  ): Promise<Attempt> {
    const { fleet, shutdown, builder, marks, tier } = this.#context;
    const overdue = (): Error => new RingwayError('LOAD_TIMEOUT', "update's function outlasted loadTimeout");
    const value = await shutdown.within(terms.loadTimeoutMs, overdue, () =>
      tier ? runAsLoader(undefined, () => change(base.value)) : change(base.value),
    );
    const { tokens } = base;
    const payload =
      value === undefined
        ? undefined
        : builder.encodeToStore(
            value,
            terms,
            tokens.map(({ mark }) => mark),
          );
    if (payload instanceof RingwayError) {
      await fleet.invalidate(key);
      throw payload;
    }
    const complete = base.entry?.complete ?? true;
    const lifetime = keepsTtl ? base.entry : undefined;
    const entry = payload && builder.build(terms, { payload, tokens, origin, capMs: Infinity, complete, lifetime });
    const result = entry && (await conform(entry.decode(terms), terms.schema));
    if (entry && (await marks.outlive(entry.tokens, entry.expiresAt)).length > 0) {
      if (hold.ours) await hold.remove();
      return 'conflict';
    }
    let conflict = false;
    const confirmed = await fleet.sweep(plan.waves, async (node) => {
      if (node !== hold.node) return node.invalidate(key);
      const filling = { key, nodes: [node], fill: (stored: Entry): Promise<Outcome> => hold.replace(stored) };
      const swapped = entry ? putWhole(this.#context, filling, entry, terms) : hold.remove();
      const outcome = (await swapped) ?? 'failed';
      conflict = outcome === 'gone' || outcome === 'replaced';
      if (outcome === 'failed') await node.invalidate(key);
      return outcome === 'done';
    });
    return conflict ? 'conflict' : { value: result, confirmed };
  }
}
