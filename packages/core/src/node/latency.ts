import { performance } from 'node:perf_hooks';
import { RingwayError } from '@ringway/contract';

/** The least time between two samples. */
const SAMPLE_EVERY_MS = 10;
/** A busy node reads the clock only once in so many requests, to see whether a sample is due. */
const BUSY_STRIDE = 16;
const WINDOW_MS = 10_000;
const FORGET_AFTER_MS = 60_000;

/** The durations of a sample of one node's requests. It keeps real time, as servers do. */
export class Latency {
  /** In the order of their ends. */
  readonly #samples: { readonly endedAt: number; readonly durationMs: number }[] = [];
  #skip = 0;
  #sampledAt = -Infinity;

  /** Gives the same promise, so that a request which is timed takes the same path as any other. */
  watch<T>(reply: Promise<T>): Promise<T> {
    const note = --this.#skip < 0 ? this.#sampleIfDue() : undefined;
    if (note) Promise.resolve(reply).then(() => note(), note);
    return reply;
  }

  /** `watch` and `then` in one, so that a sample costs no promise. */
  follow<T, R>(
    reply: Promise<T>,
    use: (result: T) => R | Promise<R>,
    fail: (error: unknown) => R | Promise<R>,
  ): Promise<R> {
    const note = --this.#skip < 0 ? this.#sampleIfDue() : undefined;
    if (!note) return reply.then(use, fail);
    return reply.then(
      (result) => {
        note();
        return use(result);
      },
      (error: unknown) => {
        note(error);
        return fail(error);
      },
    );
  }

  recent(): { p50: number; p99: number } | undefined {
    if (performance.now() - (this.#samples.at(-1)?.endedAt ?? -Infinity) > FORGET_AFTER_MS) return undefined;
    const sorted = this.#samples.map(({ durationMs }) => durationMs).sort((a, b) => a - b);
    const at = (share: number): number => Number(sorted[Math.ceil(share * sorted.length) - 1]?.toFixed(3));
    return { p50: at(0.5), p99: at(0.99) };
  }

  #sampleIfDue(): ((error?: unknown) => void) | undefined {
    const startedAt = performance.now();
    const isDue = startedAt - this.#sampledAt >= SAMPLE_EVERY_MS;
    this.#skip = isDue ? 0 : BUSY_STRIDE;
    if (!isDue) return undefined;
    this.#sampledAt = startedAt;
    return (error) => {
      // Other failures are quick, and would make a dead node look fast.
      if (error !== undefined && !(error instanceof RingwayError && error.code === 'TIMEOUT')) return;
      const samples = this.#samples;
      const endedAt = performance.now();
      samples.push({ endedAt, durationMs: endedAt - startedAt });
      while (endedAt - (samples[0]?.endedAt ?? endedAt) > WINDOW_MS) samples.shift();
    };
  }
}
