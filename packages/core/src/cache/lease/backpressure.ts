import { networkClock as clock, type RingwayError, sleep } from '@ringway/contract';
import type { Context } from '../context.ts';

const PAUSE_MS = 10;
const MAX_HELD = 1_000_000;

/**
 * Holds back the reads that this process's own queue for a node has refused, until that has room again. Their keys
 * may well be there, and a burst of hits must not turn into a burst of loads. A queue drains in real time, so
 * this ignores the cache's own clock.
 */
export class Backpressure {
  readonly #context: Context;
  #pause: Promise<void> | undefined;
  #held = 0;
  /** Since a held read last got through. Pauses are counted, not timed, since a burst may also stall the event loop. */
  #vainPauses = 0;
  #lastRefusalAt = -Infinity;

  constructor(context: Context) {
    this.#context = context;
  }

  /** What to wait for before the next try. There is none once the queue has taken no held read for a whole timeout. */
  after(error: RingwayError | undefined): Promise<void> | undefined {
    const { timeoutMs, shutdown } = this.#context;
    if (error?.code !== 'OVERLOADED') return undefined;
    const now = clock.now();
    if (!this.#pause && now - this.#lastRefusalAt > timeoutMs) this.#vainPauses = 0;
    this.#lastRefusalAt = now;
    if (this.#vainPauses * PAUSE_MS >= timeoutMs || this.#held >= MAX_HELD || shutdown.interrupted) return undefined;
    this.#held++;
    this.#pause ??= sleep(clock, PAUSE_MS).then(() => {
      this.#pause = undefined;
      this.#held = 0;
      this.#vainPauses++;
      this.#lastRefusalAt = clock.now();
    });
    return this.#pause;
  }

  gotThrough(): void {
    this.#vainPauses = 0;
  }
}
