import { performance } from 'node:perf_hooks';

/** A point in time on two clocks: the monotonic one, and one that runs only while the event loop is idle. */
export interface Moment {
  readonly at: number;
  readonly idleAt: number;
}

export function thisMoment(): Moment {
  return { at: performance.now(), idleAt: performance.nodeTiming.idleTime };
}

/** A node that delivers less than this in a whole timeout is not being held back by its reader. */
const STEADY_BYTES = 16 * 1024;

/**
 * Decides how much longer to wait for a connection's oldest reply.
 *
 * A reply can be overdue because this process is too busy to read what the node has delivered. So an overdue
 * request times out only on evidence against the node, over one timeout: it was silent, or this process sat idle,
 * or it delivered next to nothing.
 */
export class Patience {
  readonly #timeoutMs: number;
  #heardAt = -Infinity;
  #sampledAt = -Infinity;
  #bytesSinceSample = 0;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  heard(byteCount: number, at: number): void {
    this.#heardAt = at;
    this.#bytesSinceSample += byteCount;
  }

  remainingMs(written: Moment, now: Moment): number {
    const dueAt = written.at + this.#timeoutMs;
    if (now.at < dueAt) return dueAt - now.at;
    if (now.at - this.#sampledAt >= this.#timeoutMs) {
      if (dueAt <= this.#sampledAt && this.#bytesSinceSample < STEADY_BYTES) return 0;
      this.#sampledAt = now.at;
      this.#bytesSinceSample = 0;
    }
    const silentMs = now.at - this.#heardAt;
    const idleMs = now.idleAt - written.idleAt;
    return this.#timeoutMs - Math.max(silentMs, idleMs);
  }
}
