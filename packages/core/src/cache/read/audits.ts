import { isDeepStrictEqual } from 'node:util';
import type { CancelTimer } from '@ringway/contract';
import { mapInChunks } from '../../batches.ts';
import type { Context } from '../context.ts';
import type { EntryBuilder } from '../entry/build.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { isFresh } from '../entry/lifetime.ts';
import type { Finder } from '../lease/entries.ts';
import { withSlots } from '../scope/slots.ts';
import type { Validity } from '../tags/validity.ts';
import { type CallerContext, callLoader } from './load.ts';
import type { Hit, ReadRequest } from './request.ts';

/** How many keys are under audit at once. A slow database thus gets fewer audits, not a longer queue. */
const MAX_KEYS = 1000;

type AuditsContext = CallerContext &
  Pick<Context, 'clock' | 'random'> & {
    readonly builder: EntryBuilder;
    readonly finder: Finder;
    readonly validity: Validity;
  };

interface Difference extends Hit {
  readonly cached: unknown;
  readonly loaded: unknown;
}

/**
 * Compares a share of the hits with what their loaders give now. A difference is no fault at first, since every
 * write makes one:
 *
 *     writer: commit                          delete
 *     audit:          hit, load the new row           (the entry has gone)
 */
export class Audits {
  readonly #context: AuditsContext;
  readonly #keys = new Set<string>();
  readonly #timers = new Set<CancelTimer>();

  constructor(context: AuditsContext) {
    this.#context = context;
  }

  /** Draws for one hit. Those of a batch wait for `start`, so that they share a call of the loader. */
  consider(request: ReadRequest, entry: Entry): void {
    const { random, clock } = this.#context;
    const { audit, transaction } = request.terms;
    if (!request.takesStale || transaction || random() >= audit || !isFresh(entry, clock.now())) return;
    if (request.batch) request.batch.audited.push({ request, entry });
    else this.start([{ request, entry }]);
  }

  /** The hits come from one call. */
  start(drawn: readonly Hit[]): void {
    if (drawn.length === 0) return;
    const hits = drawn.filter(({ request }) => !this.#keys.has(request.key)).slice(0, MAX_KEYS - this.#keys.size);
    for (const { request } of hits) this.#keys.add(request.key);
    // A loader that fails has been counted, and says nothing about the entry.
    void this.#audit(hits)
      .catch(() => {})
      .then(() => {
        for (const { request } of hits) this.#keys.delete(request.key);
      });
  }

  stop(): void {
    for (const cancel of this.#timers) cancel();
  }

  async #audit(hits: readonly Hit[]): Promise<void> {
    const { tally, events, clock } = this.#context;
    // The caller is answered first.
    await this.#pause(0);
    const suspects = await this.#compare(hits, (count) => {
      tally.audits += count;
    });
    if (!suspects[0]) return;
    await this.#pause(suspects[0].request.terms.auditGraceMs);
    // The second load clears an entry that was newer than a lagging replica's row.
    const lasting = await this.#stillServed(await this.#compare(await this.#stillServed(suspects)));
    for (const { request, entry, cached, loaded } of lasting) {
      tally.mismatches++;
      const ageMs = clock.now() - entry.startedAt;
      events.emit('mismatch', { namespace: request.scope.keyspace.name, key: request.name, ageMs, cached, loaded });
    }
  }

  /** An audit takes a free slot or none, so it never stands in the queue before a caller's load. */
  async #compare(hits: readonly Hit[], onCompared?: (count: number) => void): Promise<Difference[]> {
    const { shutdown } = this.#context;
    const source = hits[0]?.request.source();
    if (!source || shutdown.closing || !source.limits.every(({ isFree }) => isFree)) return [];
    const names = hits.map(({ request }) => request.name);
    const { valueFor } = await withSlots(source.limits, shutdown, 0, () => callLoader(this.#context, source, names));
    const compared = hits.map(({ request, entry }) => ({
      request,
      entry,
      cached: entry.decode(request.terms),
      loaded: this.#asCached(valueFor(request.name), request),
    }));
    onCompared?.(compared.length);
    return compared.filter(({ cached, loaded }) => !isDeepStrictEqual(cached, loaded));
  }

  /** What a hit would give, so that what the codec changes is no difference. */
  #asCached(value: unknown, { terms }: ReadRequest): unknown {
    if (value === undefined) return undefined;
    const payload = this.#context.builder.encode(value, { ...terms, compressAbove: Infinity });
    return Entry.create({ kind: Kind.value, change: 0, startedAt: 0, expiresAt: 0, payload }).decode(terms);
  }

  async #stillServed(differences: readonly Difference[]): Promise<Difference[]> {
    const { finder, validity } = this.#context;
    const served = await mapInChunks(differences, async ({ request: { key, terms }, entry }) => {
      const found = await validity.screen(key, await finder.find(key), terms);
      return found?.entry !== undefined && isSameWrite(found.entry, entry);
    });
    return differences.filter((_, index) => served[index]);
  }

  /** It keeps no process alive, and never ends once the cache is closing. */
  #pause(ms: number): Promise<void> {
    const { clock, shutdown } = this.#context;
    return new Promise((resolve) => {
      if (shutdown.closing) return;
      const end = (): void => {
        this.#timers.delete(cancel);
        resolve();
      };
      const cancel = clock.setTimer(ms, end, { background: true });
      this.#timers.add(cancel);
    });
  }
}

/** A `touch` gives an entry another nonce, and nothing else that is new but its lifetime. */
function isSameWrite(one: Entry, other: Entry): boolean {
  return one.nonce === other.nonce || (one.startedAt === other.startedAt && one.payload.equals(other.payload));
}
