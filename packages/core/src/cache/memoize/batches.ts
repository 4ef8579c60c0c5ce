import { afterReading, RingwayError } from '@ringway/contract';
import type { MemoizeSettings } from '@ringway/options';
import type { ManyLoader } from '../api.ts';
import type { Engine } from '../engine.ts';
import type { Terms } from '../entry/terms.ts';
import type { RunningReads } from '../read/read.ts';
import type { ReadTerms } from '../read/request.ts';
import { type RunningBatch, runAsBatch, runningBatch } from '../scope/running-batch.ts';
import type { Scope } from '../scope/scope.ts';
import { lendSlots } from '../scope/slots.ts';
import { valuesByKey } from './rows.ts';

/** Functions that call each other this deep have rows that need each other in a circle. */
const MAX_DEPTH = 100;

interface Call {
  readonly name: string;
  readonly terms: ReadTerms;
  resolve(value: unknown): void;
}

/** The calls of one turn of the event loop, in one transaction or outside all. */
class Batch implements RunningBatch {
  readonly calls: Call[] = [];
  /** By key. */
  readonly ids = new Map<string, unknown>();
  readonly waiting = new Set<unknown>();
  readonly load: ManyLoader<unknown>;
  depth = 0;
  runs = 0;

  constructor(run: (ids: unknown[]) => unknown, settings: MemoizeSettings) {
    this.load = async (names) => {
      // Loads are not shared inside a transaction, so there a key comes once for each call.
      const keys = [...new Set(names)];
      const answer = await runAsBatch(this, () => run(keys.map((key) => this.ids.get(key))));
      return valuesByKey(answer, keys, settings);
    };
    this.waiting.add(this.load);
  }
}

/** Gathers the calls of one `memoizeMany` function. Each stays its own caller's read, which is tracked by itself. */
export class Batches {
  readonly #engine: Engine;
  readonly #scope: Scope;
  readonly #run: (ids: unknown[]) => unknown;
  readonly #settings: MemoizeSettings;
  /** Those that still take calls, by transaction. A batch that crossed one's border would share uncommitted rows. */
  readonly #open = new Map<unknown, Batch>();
  readonly #reading = new Set<RunningReads>();

  constructor(engine: Engine, scope: Scope, run: (ids: unknown[]) => unknown, settings: MemoizeSettings) {
    this.#engine = engine;
    this.#scope = scope;
    this.#run = run;
    this.#settings = settings;
  }

  read(id: unknown, name: string, given: Terms): Promise<unknown> {
    const nestedIn = runningBatch();
    const here = this.#engine.reads.termsHere(this.#scope, given);
    const terms = nestedIn ? this.#nested(here, nestedIn) : here;
    const batch = this.#batchFor(terms.transaction, name);
    if (!batch.ids.has(name)) batch.ids.set(name, id);
    for (const load of nestedIn?.waiting ?? []) batch.waiting.add(load);
    if (nestedIn) batch.depth = Math.max(batch.depth, nestedIn.depth + 1);
    const takeSlotsBack = lendSlots();
    const read = new Promise((resolve) => batch.calls.push({ name, terms, resolve }));
    const value = takeSlotsBack ? read.finally(takeSlotsBack) : read;
    return terms.parent ? terms.parent.follow(value) : value;
  }

  /**
   * A call from inside a batch must not wait for good, since the lease may be held by a batch that waits for it:
   *
   *     first process:  lease users 1 and 3, read the manager of 1, who is 2
   *     second process: lease users 2 and 4, read the manager of 4, who is 3
   */
  #nested(terms: ReadTerms, { depth, waiting }: RunningBatch): ReadTerms {
    if (depth >= MAX_DEPTH) {
      throw new RingwayError(
        'LOAD_FAILED',
        `memoizeMany is nested ${MAX_DEPTH} deep, so its rows need each other in a circle`,
      );
    }
    return {
      ...terms,
      patience: { startedAt: this.#engine.context.clock.now(), waitMs: terms.leaseTtlMs, blocked: waiting },
    };
  }

  #batchFor(transaction: unknown, name: string): Batch {
    const open = this.#open.get(transaction);
    if (open && (open.ids.size < this.#settings.maxBatchSize || open.ids.has(name))) return open;
    const batch = new Batch(this.#run, this.#settings);
    this.#open.set(transaction, batch);
    void this.#engine.context.shutdown.track(this.#send(batch, transaction));
    return batch;
  }

  /** It goes on in the async context of the batch's first call, where a query may find its transaction's connection. */
  async #send(batch: Batch, transaction: unknown): Promise<void> {
    await new Promise<void>((resolve) => afterReading(resolve));
    if (this.#open.get(transaction) === batch) this.#open.delete(transaction);
    const calls = batch.calls.splice(0);
    const values = this.#engine.reads.readEach(this.#scope, calls, batch.load, [...this.#reading]);
    for (const [index, { resolve }] of calls.entries()) resolve(values.then((all) => all[index]));
    const reading = { names: batch.ids, ended: values.catch(() => {}) };
    this.#reading.add(reading);
    await reading.ended;
    this.#reading.delete(reading);
  }
}
