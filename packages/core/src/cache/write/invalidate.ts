import { RingwayError } from '@ringway/contract';
import { awaitEach, mapInChunks } from '../../batches.ts';
import { Watchers } from '../../work/watchers.ts';
import type { ReplaceResult, TouchResult, UpdateResult } from '../api.ts';
import { type Payload, storedBytes, type Token } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';
import { longestLifeMs } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import type { Spread } from '../lease/spread.ts';
import { type Invalidation, type InvalidationStep, stepsOf } from '../scope/invalidation.ts';
import type { Coherence } from '../tier/coherence.ts';
import { Lanes } from './lanes.ts';
import { OwedMarks } from './owed-marks.ts';
import { replace } from './replace.ts';
import { type MakeEntry, overwrite } from './store.ts';
import { touch } from './touch.ts';
import { type Update, Updater, type UpdaterContext } from './update.ts';

type WritesContext = UpdaterContext & {
  readonly watchers: Watchers;
  readonly coherence: Coherence | undefined;
};

type SetTokens = readonly Token[] | 'overtaken' | 'unreachable';

/** Sets, deletes and updates, by stored key. Each says whether every node that may hold the key acknowledged. */
export class Writes {
  readonly #context: WritesContext;
  readonly #lanes = new Lanes();
  readonly #updater: Updater;
  readonly #owedMarks: OwedMarks;
  /** The sets that are waiting for their tokens, by the keys of their marks. */
  readonly #acquiring = new Watchers();

  constructor(context: WritesContext) {
    this.#context = context;
    this.#updater = new Updater(context);
    this.#owedMarks = new OwedMarks(context.fleet);
  }

  /** Carries out the steps in their order. The last deletes every mark, so that each goes after every key. */
  invalidate(invalidations: readonly Invalidation[]): Promise<boolean> {
    const steps = stepsOf(invalidations);
    const allMarks = [...new Set(steps.flatMap(({ marks }) => marks))];
    return this.#announced([...allMarks, ...steps.flatMap(({ keys, blocks }) => [...keys, ...blocks])], async () => {
      let confirmed = true;
      for (const step of steps) {
        if (!(await this.#carryOut(step === steps.at(-1) ? { ...step, marks: allMarks } : step, allMarks)))
          confirmed = false;
      }
      return confirmed;
    });
  }

  /** The value is encoded at once, so the caller may change it afterwards. It throws if that cannot be done. */
  set(key: string, value: unknown, terms: Terms): Promise<boolean> {
    const payload = this.#context.builder.encodeToStore(value, terms, terms.marks);
    if (payload instanceof RingwayError) return this.#refuse(key, payload);
    const tokens = terms.marks.length === 0 ? undefined : this.#tokensFor(terms);
    const spread = this.#spreadOf(key, payload, terms);
    const store = (): Promise<boolean> =>
      tokens
        ? this.#storeTagged(key, payload, spread, terms, tokens)
        : overwrite(this.#context, key, this.#maker(payload, spread, terms, []), spread);
    return this.#announced([key], () => this.#lanes.run(key, store));
  }

  async replace(key: string, value: unknown, terms: Terms): Promise<ReplaceResult> {
    const payload = this.#context.builder.encodeToStore(value, terms, terms.marks);
    if (payload instanceof RingwayError) return this.#refuse(key, payload);
    let replaced = false;
    const acquired = this.#tokensFor(terms);
    const store = async (): Promise<boolean> => {
      const tokens = await acquired;
      if (typeof tokens === 'string') return (await this.#context.fleet.invalidate(key)) && tokens === 'overtaken';
      const spread = this.#spreadOf(key, payload, terms);
      const makeEntry = this.#maker(payload, spread, terms, tokens);
      const result = await replace(this.#context, { key, terms, makeEntry, spread });
      replaced = result.replaced;
      return result.confirmed;
    };
    const confirmed = await this.#announced([key], () => this.#lanes.runAlone(key, store));
    return { replaced, confirmed };
  }

  update(update: Update): Promise<UpdateResult<unknown>> {
    return this.#announced([update.key], () => this.#updater.update(update));
  }

  async touch(key: string, terms: Terms): Promise<TouchResult> {
    const { touched, confirmed, shortened } = await touch(this.#context, key, terms);
    if (shortened) await this.changed([key]);
    return { touched, confirmed };
  }

  /** Until a deferred delete was carried out, other processes may have copied the old value into their tiers again. */
  async replayed(keys: readonly string[]): Promise<void> {
    const marks = this.#owedMarks.after(keys);
    if (marks.length > 0) await this.#delete(marks);
    void this.changed([...keys, ...marks]);
  }

  /** Tells whatever else in this process, or beyond it, must hear that keys have changed. */
  changed(keys: readonly string[]): Promise<void> | undefined {
    const { tier, watchers, coherence } = this.#context;
    tier?.drop(keys);
    watchers.notify(keys);
    return coherence?.announce(keys);
  }

  /** Deletes keys and adds them to filters, and only then deletes marks: see `OwedMarks` for the race. */
  async #carryOut(
    { invalidations, keys, blocks, marks }: InvalidationStep,
    allMarks: readonly string[],
  ): Promise<boolean> {
    if (keys.length + blocks.length === 0) return this.#delete(marks);
    const confirmed = !(await Promise.all([this.#delete(keys), ...invalidations.map(addToFilter)])).includes(false);
    if (!confirmed && allMarks.length > 0) this.#owedMarks.add([...keys, ...blocks], allMarks);
    if (marks.length === 0) return confirmed;
    return (await this.#delete(marks)) && confirmed;
  }

  /** Takes keys and marks alike. */
  async #delete(keys: readonly string[]): Promise<boolean> {
    const { fleet, marks, seen } = this.#context;
    this.#acquiring.notify(keys);
    marks.forget(keys);
    for (const key of keys) seen.forget(key);
    return !(await mapInChunks(keys, (key) => this.#lanes.run(key, () => fleet.invalidate(key)))).includes(false);
  }

  /** The caller meant to replace the old value, so it must not stay. */
  async #refuse(key: string, refusal: RingwayError): Promise<never> {
    await this.#announced([key], () => this.#delete([key]));
    throw refusal;
  }

  /**
   * A set takes its tokens after this process's earlier invalidations of its tags. A later one overtakes it, or the
   * value would outlive it under a new mark:
   *
   *     set:                       read the mark (missing), make it, store
   *     clear(): delete the mark
   */
  async #tokensFor(terms: Terms): Promise<SetTokens> {
    const keys = terms.marks.map(markKey);
    let isOvertaken = false;
    const unwatch = this.#acquiring.watch(keys, () => {
      isOvertaken = true;
    });
    await awaitEach(keys, (key) => this.#lanes.settled(key));
    const tokens = await this.#context.marks.acquireAll(terms);
    unwatch();
    return isOvertaken ? 'overtaken' : (tokens ?? 'unreachable');
  }

  /** If a tag is invalidated meanwhile, the entry is dead on arrival, but it still replaces the old one. */
  async #storeTagged(
    key: string,
    payload: Payload,
    spread: Spread | undefined,
    terms: Terms,
    acquired: Promise<SetTokens>,
  ): Promise<boolean> {
    const making = acquired.then((tokens) =>
      typeof tokens === 'string' ? undefined : this.#maker(payload, spread, terms, tokens),
    );
    return (await overwrite(this.#context, key, making, spread)) && (await acquired) !== 'unreachable';
  }

  #spreadOf(key: string, payload: Payload, terms: Terms): Spread | undefined {
    const { chunks } = this.#context;
    const isLarge = chunks.areNeededFor(storedBytes(terms.marks, payload.bytes.length), terms);
    return isLarge ? chunks.spread(key, payload, terms, () => longestLifeMs(terms)) : undefined;
  }

  #maker(payload: Payload, spread: Spread | undefined, terms: Terms, tokens: readonly Token[]): MakeEntry {
    return (origin, capMs) =>
      this.#context.builder.build(terms, {
        payload: spread?.payload ?? payload,
        tokens,
        origin,
        capMs,
        complete: true,
      });
  }

  #announced<T>(keys: readonly string[], write: () => Promise<T>): Promise<T> {
    this.#context.tier?.drop(keys);
    return write().then(
      (result) => this.changed(keys)?.then(() => result) ?? result,
      async (error: unknown) => {
        await this.changed(keys);
        throw error;
      },
    );
  }
}

async function addToFilter({ scope: { filter }, created = [] }: Invalidation): Promise<boolean> {
  return !filter || !(await mapInChunks(created, (name) => filter.add(name))).includes(false);
}
