import { RingwayError } from '@ringway/contract';
import { closedError } from '../../refusals.ts';
import type { Plan } from '../../route/route.ts';
import type { Change, UpdateResult } from '../api.ts';
import type { Context } from '../context.ts';
import { buildEntry, encodeToStore } from '../entry/build.ts';
import { conform } from '../entry/conform.ts';
import { type Entry, Kind, type Token } from '../entry/entry.ts';
import { isNamed } from '../entry/keyspace.ts';
import { checkTagCount, type Terms } from '../entry/terms.ts';
import { copyOf, type Entries } from '../lease/entries.ts';
import { Hold, type Outcome } from '../lease/hold.ts';
import { BRIEF_LEASE_MS, createLingering } from '../lease/lease.ts';
import { enterLoader, runAsLoader } from '../scope/running-loader.ts';
import type { Marks } from '../tags/marks.ts';
import { holdsFreshValue } from '../tags/validity.ts';
import { UpdateQueue } from './update-queue.ts';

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

/** Changes a value by compare-and-swap on its owner. */
export class Updater {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #hasTier: boolean;
  readonly #queue: UpdateQueue;

  constructor(context: Context, entries: Entries, marks: Marks, hasTier: boolean) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#hasTier = hasTier;
    this.#queue = new UpdateQueue(context, entries);
  }

  async update(update: Update): Promise<UpdateResult<unknown>> {
    const { clock } = this.#context;
    const startedAt = clock.now();
    const first = await this.#attempt(update, true);
    if (first !== 'conflict') return first;
    const { key, terms } = update;
    const deadline = clock.now() + terms.loadTimeoutMs;
    return this.#queue.join(key, terms, clock.now() - startedAt, deadline, () => this.#retry(update, deadline));
  }

  async #retry(update: Update, deadline: number): Promise<UpdateResult<unknown>> {
    const { clock, fleet } = this.#context;
    for (let conflicts = 1; clock.now() <= deadline; conflicts++) {
      await this.#entries.beforeRetry(conflicts);
      const attempt = await this.#attempt(update, false);
      if (attempt !== 'conflict') return attempt;
    }
    const node = fleet.route.plan(update.key).owner.name;
    throw new RingwayError('CONTENDED', 'Other writers kept changing the key for the whole loadTimeout', { node });
  }

  /** One that `givesWay` counts another update's priority as a conflict. */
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
    const { fleet, chunks } = this.#entries;
    const { owner } = plan;
    const { era } = owner;
    const isBusy = givesWay && this.#queue.isBusy(key);
    const tokens = await this.#marks.acquireAll(terms);
    const placeholder = createLingering(fleet, BRIEF_LEASE_MS, terms.loadTimeoutMs);
    const hold = tokens && owner.serving ? await Hold.takeToWrite(this.#entries, owner, key, placeholder) : undefined;
    if (!tokens || !hold) {
      // An owner that has left the fleet meanwhile has not failed: the key has a new one.
      if (fleet.route.plan(key).owner !== owner) return 'conflict';
      // The caller's source of truth has probably changed, so the old value must not return with its node.
      await fleet.invalidate(key);
      if (!owner.serving) throw owner.unavailable();
      throw new RingwayError('UNAVAILABLE', 'The key or one of its tags could not be read; its value is dropped');
    }
    // The floor of a server that has just been found to have gone back in time would hide the new entry. And a version
    // that was taken after the caller left may come after another's confirmed write, so the next try rejects.
    if ((await isBusy) || owner.era !== era || terms.signal?.aborted) {
      if (hold.ours) await hold.remove();
      return 'conflict';
    }
    const found = hold.admitted;
    if (plan.oldHolders.length > 0 && !plan.oldHolders.includes(owner) && (!found || found.kind === Kind.placeholder)) {
      // The value moves first. Otherwise a rival could find both the owner and, after our delete, the old holder empty.
      const old = await this.#entries.findOld(key);
      const isReady = old?.entry && (await this.#orDrop(key, chunks.copy(old.node, key, old.entry, [owner])));
      if (old?.entry && isReady && (await hold.put(copyOf(old.entry, placeholder))) !== 'failed') return 'conflict';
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

  async #baseIn(hold: Hold, { key, terms }: Update): Promise<Base> {
    const { node, entry } = hold;
    if (entry && (await holdsFreshValue(this.#marks, hold, terms, this.#context.clock.now()))) {
      const whole = await this.#orDrop(key, Promise.resolve(this.#entries.chunks.get(node, key, entry)));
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
    const { fleet, shutdown } = this.#context;
    const overdue = (): Error => new RingwayError('LOAD_TIMEOUT', "update's function outlasted loadTimeout");
    const running = enterLoader(undefined, this.#hasTier);
    const value = await shutdown
      .within(terms.loadTimeoutMs, overdue, () => runAsLoader(running, () => change(base.value)))
      .finally(() => running?.end());
    const { tokens } = base;
    const payload =
      value === undefined
        ? undefined
        : encodeToStore(
            this.#context,
            key,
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
    const entry =
      payload && buildEntry(this.#context, terms, { payload, tokens, origin, capMs: Infinity, complete, lifetime });
    const result = entry && (await conform(entry.decode(terms), terms.schema));
    if (entry && (await this.#marks.outlive(entry.tokens, entry.expiresAt)).length > 0) {
      if (hold.ours) await hold.remove();
      return 'conflict';
    }
    let conflict = false;
    const confirmed = await fleet.sweep(plan.waves, async (node) => {
      if (node !== hold.node) return node.invalidate(key);
      const filling = { key, nodes: [node], fill: (stored: Entry): Promise<Outcome> => hold.put(stored) };
      const swapped = entry ? this.#entries.chunks.put(filling, entry, terms) : hold.remove();
      const outcome = (await swapped) ?? 'failed';
      conflict = outcome === 'gone' || outcome === 'replaced';
      if (outcome === 'failed') await node.invalidate(key);
      return outcome === 'done';
    });
    return conflict ? 'conflict' : { value: result, confirmed };
  }
}
