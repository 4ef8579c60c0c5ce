import { setImmediate as settle } from 'node:timers/promises';
import { type CancelTimer, type Clock, type Duration, parseDuration, RingwayError } from '@ringway/contract';

interface Timer {
  readonly dueMs: number;
  readonly task: () => void;
}

/** A clock that moves only when it is told to. */
export class ManualClock implements Clock {
  #nowMs: number;
  /** Latest first, so that the next one to fire is at the end. */
  readonly #timers: Timer[] = [];

  /** `startMs` is milliseconds since the Unix epoch. The default is fixed, so that runs repeat exactly. */
  constructor(startMs: number = Date.UTC(2025, 0, 1)) {
    this.#nowMs = startMs;
  }

  /** How many timers have neither fired nor been cancelled. */
  get pendingTimers(): number {
    return this.#timers.length;
  }

  now(): number {
    return this.#nowMs;
  }

  setTimer(delayMs: number, task: () => void, _options?: { readonly background?: boolean }): CancelTimer {
    const timer = { dueMs: this.#nowMs + Math.max(delayMs, 0), task };
    const firstNotLater = this.#timers.findIndex((other) => other.dueMs <= timer.dueMs);
    this.#timers.splice(firstNotLater === -1 ? this.#timers.length : firstNotLater, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index !== -1) this.#timers.splice(index, 1);
    };
  }

  /**
   * Moves time forward. Timers fire at their own times, ties in the order they were set. Promises settle before
   * the first timer and after each one, so a timer set by an `await` chain fires in the same call if it is due.
   */
  async advance(duration: Duration): Promise<void> {
    const targetMs = this.#nowMs + parseDuration(duration, 'The time to advance');
    if (targetMs === Infinity) throw new RingwayError('INVALID_OPTION', 'The time to advance must be finite');
    await settle();
    for (let next = this.#timers.at(-1); next && next.dueMs <= targetMs; next = this.#timers.at(-1)) {
      this.#timers.pop();
      this.#nowMs = Math.max(this.#nowMs, next.dueMs);
      next.task();
      await settle();
    }
    this.#nowMs = Math.max(this.#nowMs, targetMs);
  }
}
