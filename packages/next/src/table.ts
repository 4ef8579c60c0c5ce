import type { Clock } from '@ringway/contract';
import type { Cache } from '@ringway/core';
import {
  newPart,
  PART_COUNT,
  type Part,
  type Position,
  type Positions,
  partOf,
  revalidated,
  type State,
  stateOf,
} from './part.ts';

/** A render during which this process sees more changes of the table is made again. */
const MAX_HISTORY = 4096;
const EVERY_PART = Array.from({ length: PART_COUNT }, (_, index) => index);
const UNREAD: Position = [0, 0];

/** A value with this tag was made when the tag's part was at this position. */
export type Source = readonly [tag: number, position: Position];

/**
 * The fleet's table of revalidations, and what this process has read of it. Next.js names a value's tags only after
 * the render, so the value keeps the position of every part from before it. A read then compares those with the parts
 * of the value's tags, and of its own:
 *
 *     renderer:  read count 4, read the old row                                store with count 4
 *     writer:                                   commit, revalidate as count 5
 *     reader:                                                                                     5 > 4: render again
 */
export class Table {
  readonly #parts: Cache<Part>;
  readonly #clock: Clock;
  readonly #known: { readonly part: Part; readonly askedAt: number }[] = [];
  /** Each state of `#known`, oldest first. */
  readonly #history: { readonly since: number; readonly positions: Positions }[] = [];
  /** For each part, the end of this process's revalidations. */
  readonly #writes: Promise<unknown>[] = [];

  constructor(parts: Cache<Part>, clock: Clock) {
    this.#parts = parts;
    this.#clock = clock;
  }

  /** Reads the parts of these tags; or every part, before a render. */
  async read(tags?: readonly number[]): Promise<void> {
    const indexes = tags && this.#history.length > 0 ? [...new Set(tags.map(partOf))] : EVERY_PART;
    if (indexes.length === 0) return;
    // Next.js sends a route's response before its revalidations end, and the client's next request may come here.
    await Promise.all(indexes.map((index) => this.#writes[index]));
    const askedAt = this.#clock.now();
    // While its node is down, a part is new on each read, so no entry matches it.
    const parts = await this.#parts.getOrLoadMany(
      indexes.map(String),
      (missing) => new Map(missing.map((key) => [key, newPart()])),
    );
    let changed = false;
    for (const [key, part] of parts) {
      const known = this.#known[Number(key)];
      // Replies overtake each other. An older one must not undo what a later read has seen.
      if (known && (known.part.id === part.id ? part.count < known.part.count : askedAt < known.askedAt)) continue;
      changed ||= known?.part.id !== part.id || known.part.count !== part.count;
      this.#known[Number(key)] = { part, askedAt: Math.max(askedAt, known?.askedAt ?? 0) };
    }
    if (!changed) return;
    const positions = this.#known.map(({ part }): Position => [part.id, part.count]);
    if (this.#history.push({ since: this.#clock.now(), positions }) > MAX_HISTORY) this.#history.shift();
  }

  /** What this process had read before that time on its own clock. No two hosts' clocks are compared. */
  positionsBefore(time: number): Positions {
    return this.#history.findLast(({ since }) => since < time)?.positions ?? EVERY_PART.map(() => UNREAD);
  }

  /** The worst state that the parts, as last read, give any of the sources. */
  stateOf(sources: readonly Source[]): State {
    const now = this.#clock.now();
    const states = sources.map(([tag, position]) => {
      const known = this.#known[partOf(tag)];
      return known ? stateOf(known.part, tag, position, now) : 'expired';
    });
    return states.includes('expired') ? 'expired' : states.includes('stale') ? 'stale' : 'fresh';
  }

  /** A value's positions, moved back to those of any of its sources that has been revalidated since. */
  inherit(positions: Positions, sources: readonly Source[]): Positions {
    const inherited = [...positions];
    for (const source of sources) {
      const [tag, [id, count]] = source;
      const index = partOf(tag);
      const [ownId, ownCount] = inherited[index] ?? UNREAD;
      if (this.stateOf([source]) === 'fresh') continue;
      inherited[index] = id === ownId ? [id, Math.min(count, ownCount)] : UNREAD;
    }
    return inherited;
  }

  /**
   * Gives the ids of the parts that confirmed. Those that `earlier` gives have this revalidation already: counting it
   * twice would outdate a render that began in between.
   */
  revalidate(tags: readonly number[], deadline: number, earlier?: Promise<number[]>): Promise<number[]> {
    const writes = [...new Set(tags.map(partOf))].map((index) => {
      const own = new Set(tags.filter((tag) => partOf(tag) === index));
      const write = this.#write(index, own, deadline, earlier);
      this.#writes[index] = Promise.all([this.#writes[index], write]).then(() => {});
      return write;
    });
    return Promise.all(writes).then((ids) => ids.flat());
  }

  async #write(index: number, tags: Set<number>, deadline: number, earlier?: Promise<number[]>): Promise<number[]> {
    const done = await earlier;
    try {
      const { value, confirmed } = await this.#parts.update<Part>(`${index}`, (part: Part = newPart()) =>
        done?.includes(part.id) ? part : revalidated(part, tags, deadline, this.#clock.now()),
      );
      return confirmed ? [value.id] : [];
    } catch {
      // Losing the part expires all its tags, and the cache keeps a delete until the node answers. Only a closed cache
      // rejects that.
      await this.#parts.delete(`${index}`).catch(() => {});
      return [];
    }
  }
}

/** What the positions say of each of these tags. */
export function sourcesOf(tags: readonly number[], positions: Positions): Source[] {
  return tags.map((tag) => [tag, positions[partOf(tag)] ?? UNREAD]);
}
