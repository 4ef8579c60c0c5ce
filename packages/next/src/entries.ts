import { createHash, randomUUID } from 'node:crypto';
import { type Clock, RingwayError } from '@ringway/contract';
import type { Cache } from '@ringway/core';
import type { NamespaceOptions } from '@ringway/options';
import type { Durations } from './contracts.ts';
import { Leases } from './leases.ts';
import { hashTag, type Positions, type State } from './part.ts';
import type { ProcessNotes } from './process-notes.ts';
import { type Source, sourcesOf, Table } from './table.ts';

/** A caller whose tags are revalidated during this many renders in a row renders for itself. */
const MAX_WAITS = 3;

/** Next.js decides what is fresh, so none of the cache's own defaults may serve, refresh or reshape a value. */
const PLAIN: NamespaceOptions = {
  local: false,
  ignoreTransactions: true,
  trackReads: false,
  schema: false,
  codec: 'msgpack',
  audit: 0,
  refreshAhead: false,
  jitter: 0,
  staleFor: 0,
  staleIfError: 0,
};

/** The result of a render. */
export interface Rendered<V> {
  readonly value: V;
  readonly tags: readonly string[];
  /** The time from which its age counts. */
  readonly time: number;
  /** The ages in seconds at which it is refreshed, and is no longer served. */
  readonly revalidate: number;
  readonly expire: number;
}

export interface Entry<V> extends Rendered<V> {
  readonly id: string;
  readonly positions: Positions;
}

export interface Reader {
  /** Tags that apply to this read, beside the entry's own. */
  readonly tags: readonly string[];
  /** Overrides the entry's. */
  readonly revalidate?: number | undefined;
  /** Whose renders a miss waits for. */
  readonly waitsFor: 'anyone' | 'other processes' | 'nobody';
  readonly refreshes: 'process' | 'caller';
}

export interface Found<V> {
  /** `refresh` and `stale` both serve an old value. With `stale`, another caller refreshes it. */
  readonly action: 'serve' | 'refresh' | 'stale' | 'render';
  readonly entry?: Entry<V> | undefined;
  /** The id of the entry that the read saw, or `''`. */
  readonly seen: string;
  readonly sources: readonly Source[];
}

/** What is known of the render that a write ends. */
export interface Origin {
  /** By this process's clock. */
  readonly startedAt: number;
  /** What the read before it saw. A write that follows no miss replaces any entry. */
  readonly seen: string | undefined;
  readonly readerTags: readonly string[];
  /** The cached values that it used. */
  readonly sources: readonly Source[];
}

export interface Settings {
  readonly namespace: string;
  readonly maxTtlMs: number;
  readonly clock: Clock;
  readonly notes: ProcessNotes;
}

/** What both handlers do: read an entry and judge it by the table, choose who renders, and store the result. */
export class Entries<V> {
  readonly #entries: Cache<Entry<V>>;
  readonly #table: Table;
  readonly #leases: Leases;
  readonly #settings: Settings;

  constructor(cache: Pick<Cache, 'namespace'>, settings: Settings) {
    const space = cache.namespace(settings.namespace, PLAIN);
    this.#entries = space.namespace('entries', { chunkBytes: 500_000 });
    this.#table = new Table(space.namespace('revalidations', { ttl: Infinity }), settings.clock);
    this.#leases = new Leases(space, settings.clock);
    this.#settings = settings;
  }

  async read(name: string, reader: Reader): Promise<Found<V>> {
    const found = await this.#find(keyOf(name), reader).catch((error: unknown): Found<V> => {
      this.#warn(error);
      return { action: 'render', seen: '', sources: [] };
    });
    if (found.action === 'render' || found.action === 'refresh') this.#settings.notes.noteRender();
    return found;
  }

  /** Gives the result's sources, for whatever is made from it. */
  async write(name: string, rendered: Rendered<V>, origin: Origin): Promise<Source[]> {
    const { clock, maxTtlMs } = this.#settings;
    const key = keyOf(name);
    const positions = this.#table.inherit(this.#table.positionsBefore(origin.startedAt), origin.sources);
    const ttl = Math.min(rendered.time + rendered.expire * 1000 - clock.now(), maxTtlMs);
    let stored: string | undefined;
    if (ttl > 0) {
      const entry = { ...rendered, id: randomUUID(), positions };
      stored = await this.#store(key, entry, ttl, origin).catch((error: unknown) => this.#warn(error));
    }
    await this.#leases.finish(key, stored);
    return sourcesOf([...rendered.tags, ...origin.readerTags].map(hashTag), positions);
  }

  /** Ends a render that threw. */
  async abandon(name: string, seen: string | undefined): Promise<void> {
    const key = keyOf(name);
    await this.#leases.release(key);
    if (seen) await this.#leases.pauseRefresh(key, seen).catch((error: unknown) => this.#warn(error));
  }

  revalidate(
    tags: readonly string[],
    durations: Durations | undefined,
    earlier?: Promise<number[]>,
  ): Promise<number[]> {
    const deadline = durations ? this.#settings.clock.now() + (durations.expire ?? Infinity) * 1000 : 0;
    return this.#table.revalidate(tags.map(hashTag), deadline, earlier);
  }

  async #find(key: string, reader: Reader): Promise<Found<V>> {
    let after = '';
    for (let waits = 0; ; waits++) {
      const entry = await this.#entries.get(key);
      const seen = entry?.id ?? '';
      if (entry) {
        const sources = sourcesFor(entry, reader.tags);
        await this.#table.read(sources.map(([tag]) => tag));
        const state = this.#stateOf(entry, sources, reader.revalidate);
        if (state === 'fresh') return { action: 'serve', entry, seen, sources };
        if (state === 'stale') {
          const refreshes = await this.#leases.claimRefresh(key, entry.id, reader.refreshes);
          if (refreshes) await this.#table.read();
          return { action: refreshes ? 'refresh' : 'stale', entry, seen, sources };
        }
      }
      const { waitsFor } = reader;
      const skips = waitsFor === 'nobody' || (waitsFor === 'other processes' && this.#leases.isRendering(key));
      after = seen || after;
      const stored = skips || waits === MAX_WAITS ? undefined : await this.#leases.awaitRender(key, after);
      if (stored === undefined || stored === after) {
        // A miss that waits for nobody is mostly never stored, so it makes do with what the process has read so far.
        await this.#table.read(waitsFor === 'nobody' ? [] : undefined);
        return { action: 'render', seen, sources: [] };
      }
      after = stored;
    }
  }

  #stateOf(entry: Entry<V>, sources: readonly Source[], revalidate = entry.revalidate): State {
    const ageSeconds = (this.#settings.clock.now() - entry.time) / 1000;
    const state = ageSeconds > entry.expire ? 'expired' : this.#table.stateOf(sources);
    return state === 'fresh' && ageSeconds > revalidate ? 'stale' : state;
  }

  /** A slow render leaves alone a fresh entry that came meanwhile, such as a page that was revalidated on demand. */
  async #store(key: string, entry: Entry<V>, ttl: number, { seen, readerTags }: Origin): Promise<string> {
    const isNewer = (current: Entry<V>): boolean =>
      current.id !== seen && this.#stateOf(current, sourcesFor(current, readerTags)) === 'fresh';
    if (seen !== undefined) {
      try {
        const keep = (current: Entry<V> | undefined): Entry<V> => (current && isNewer(current) ? current : entry);
        return (await this.#entries.update<Entry<V>>(key, keep, { ttl })).value.id;
      } catch (error) {
        // `update` needs the key's owner, and `set` makes do with a replica.
        if (!(error instanceof RingwayError) || error.code !== 'UNAVAILABLE') throw error;
      }
    }
    await this.#entries.set(key, entry, { ttl });
    return entry.id;
  }

  /** A cache that fails must not fail the page. */
  #warn(error: unknown): undefined {
    if (!(error instanceof RingwayError)) throw error;
    this.#settings.notes.warnOnce(error);
  }
}

/** The key of a `"use cache"` function holds all its arguments, so it can be of any length, and any text. */
function keyOf(name: string): string {
  return createHash('sha256').update(name, 'utf16le').digest('base64url');
}

function sourcesFor(entry: Entry<unknown>, readerTags: readonly string[]): Source[] {
  return sourcesOf([...entry.tags, ...readerTags].map(hashTag), entry.positions);
}
