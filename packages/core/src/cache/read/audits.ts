import { encodeValue, isSameValue } from '@ringway/codec';
import type { CancelTimer } from '@ringway/contract';
import { mapInChunks } from '../../batches.ts';
import type { Context } from '../context.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { isFresh } from '../entry/lifetime.ts';
import type { Entries } from '../lease/entries.ts';
import { withSlots } from '../scope/slots.ts';
import type { Hits } from './hits.ts';
import { callLoader } from './load.ts';
import type { Hit, Read } from './request.ts';

/** How many keys are under audit at once. A slow database thus gets fewer audits, not a longer queue. */
const MAX_KEYS = 1000;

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
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #hits: Hits;
  readonly #hasTier: boolean;
  readonly #keys = new Set<string>();
  readonly #timers = new Set<CancelTimer>();

  constructor(context: Context, entries: Entries, hits: Hits, hasTier: boolean) {
    this.#context = context;
    this.#entries = entries;
    this.#hits = hits;
    this.#hasTier = hasTier;
  }

  /** Draws for one hit. Those of a batch wait for `start`, so that they share a call of the loader. */
  consider(read: Read, entry: Entry): void {
    const { random, clock } = this.#context;
    const { audit, transaction } = read.terms;
    if (audit === 0 || !read.takesStale || transaction || random() >= audit || !isFresh(entry, clock.now())) return;
    if (read.batch) read.batch.audited.push({ read, entry });
    else this.start([{ read, entry }]);
  }

  /** The hits come from one call. */
  start(drawn: readonly Hit[]): void {
    if (drawn.length === 0) return;
    const hits = drawn.filter(({ read }) => !this.#keys.has(read.key)).slice(0, MAX_KEYS - this.#keys.size);
    for (const { read } of hits) this.#keys.add(read.key);
    // A loader that fails has been counted, and says nothing about the entry.
    void this.#audit(hits)
      .catch(() => {})
      .then(() => {
        for (const { read } of hits) this.#keys.delete(read.key);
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
    await this.#pause(suspects[0].read.terms.auditGraceMs);
    // The second load clears an entry that was newer than a lagging replica's row.
    const lasting = await this.#stillServed(await this.#compare(await this.#stillServed(suspects)));
    for (const { read, entry, cached, loaded } of lasting) {
      tally.mismatches++;
      const ageMs = clock.now() - entry.startedAt;
      events.emit('mismatch', { namespace: read.scope.keyspace.name, key: read.name, ageMs, cached, loaded });
    }
  }

  /** An audit takes a free slot or none, so it never stands in the queue before a caller's load. */
  async #compare(hits: readonly Hit[], onCompared?: (count: number) => void): Promise<Difference[]> {
    const { shutdown } = this.#context;
    const reads = hits.map(({ read }) => read);
    const limits = reads[0]?.scope.limits;
    if (!limits || shutdown.closing || !limits.every(({ isFree }) => isFree)) return [];
    const loaded = await withSlots(limits, shutdown, 0, () => callLoader(this.#context, reads, [], this.#hasTier));
    const compared = hits.map(({ read, entry }) => ({
      read,
      entry,
      cached: entry.decode(read.terms),
      loaded: this.#asCached(loaded.valueFor(read.name), read),
    }));
    onCompared?.(compared.length);
    return compared.filter(({ read, cached, loaded }) => !isSameValue(cached, loaded, read.terms));
  }

  /** What a hit would give, so that what the codec changes is no difference. */
  #asCached(value: unknown, { terms }: Read): unknown {
    if (value === undefined) return undefined;
    const payload = encodeValue(value, { ...terms, compressAbove: Infinity });
    return Entry.create({ kind: Kind.value, change: 0, startedAt: 0, expiresAt: 0, payload }).decode(terms);
  }

  async #stillServed(differences: readonly Difference[]): Promise<Difference[]> {
    const served = await mapInChunks(differences, async ({ read, entry }) => {
      const found = await this.#hits.screen(read, await this.#entries.find(read.key));
      return found?.entry?.nonce === entry.nonce;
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
