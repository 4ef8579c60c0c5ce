import type { Clock, RingwayError } from '@ringway/contract';
import { LocalCache } from '@ringway/local';
import { hashTag } from './part.ts';
import type { Source } from './table.ts';

const LONGEST_RENDER_MS = 300_000;

/** What the handlers of one process share. A page is stored by one of them, and made from values of the other. */
export class ProcessNotes {
  readonly #clock: Clock;
  /** For each tag, the stale results of `fetch` that were lately passed off as fresh, by their position. */
  readonly #staleFetches = new LocalCache<number, Map<string, [Source, number]>>({ maxEntries: 10_000, policy: 'lru' });
  readonly #revalidations = new WeakMap<readonly string[], Promise<number[]>>();
  readonly #warned = new Set<string>();
  #lastRenderAt = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  noteRender(): void {
    this.#lastRenderAt = this.#clock.now();
  }

  hasRenderBegunSince(time: number): boolean {
    return this.#lastRenderAt > time;
  }

  /** Nothing tells which render uses the result of a `fetch`, so each that is under way and has its tag may have. */
  noteStaleFetch(sources: readonly Source[]): void {
    const now = this.#clock.now();
    for (const source of sources) {
      const served = this.#staleFetches.get(source[0]) ?? new Map<string, [Source, number]>();
      for (const [position, [, at]] of served) if (at < now - LONGEST_RENDER_MS) served.delete(position);
      this.#staleFetches.set(source[0], served.set(source[1].join(), [source, now]));
    }
  }

  staleFetches(tags: readonly string[], since: number): Source[] {
    return tags
      .flatMap((tag) => [...(this.#staleFetches.peek(hashTag(tag))?.values() ?? [])])
      .filter(([, at]) => at > since)
      .map(([source]) => source);
  }

  /** Next.js passes a revalidation to all handlers at once, as one array. Each is told what the one before wrote. */
  revalidate(tags: readonly string[], write: (earlier?: Promise<number[]>) => Promise<number[]>): Promise<unknown> {
    const written = write(this.#revalidations.get(tags));
    this.#revalidations.set(
      tags,
      written.catch(() => []),
    );
    queueMicrotask(() => this.#revalidations.delete(tags));
    return written;
  }

  warnOnce({ code, message }: RingwayError): void {
    if (this.#warned.has(code)) return;
    this.#warned.add(code);
    process.emitWarning(`Next.js went without the cache: ${message}`, { type: 'RingwayWarning', code });
  }
}
