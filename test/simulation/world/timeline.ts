import type { CancelTimer, Clock } from 'ringway';

export const EPOCH_MS = Date.UTC(2025, 0, 1);
const BATCH_EVENTS = 64;

interface Event {
  readonly dueMs: number;
  task: (() => void) | undefined;
}

/** Simulated time, in milliseconds from the start of a run. Events of one moment keep their order. */
export class Timeline {
  nowMs = 0;
  /** How many of the timers that the caches have set are neither fired nor cancelled. */
  cacheTimers = 0;
  readonly lines: string[] = [];
  /** Set only when a schedule is wanted, so that `log?.()` otherwise costs nothing. */
  readonly log: ((actor: string, text: string) => void) | undefined;
  /** Latest first. */
  readonly #events: Event[] = [];

  constructor(logged: boolean) {
    if (logged)
      this.log = (actor, text) => this.lines.push(`${`${this.nowMs}`.padStart(6)}  ${actor.padEnd(5)} ${text}`);
  }

  at(dueMs: number, task: () => void): CancelTimer {
    const event: Event = { dueMs: Math.max(Math.ceil(dueMs), this.nowMs), task };
    const index = this.#events.findLastIndex((other) => other.dueMs > event.dueMs);
    this.#events.splice(index + 1, 0, event);
    return () => {
      event.task = undefined;
    };
  }

  after(delayMs: number, task: () => void): CancelTimer {
    return this.at(this.nowMs + delayMs, task);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** A clock for a cache, whose timers are counted. */
  clock(): Clock {
    return {
      now: () => EPOCH_MS + this.nowMs,
      setTimer: (delayMs, task) => {
        let pending = true;
        const end = () => {
          if (pending) this.cacheTimers--;
          pending = false;
          cancel();
        };
        const cancel = this.after(delayMs, () => {
          end();
          task();
        });
        this.cacheTimers++;
        return end;
      },
    };
  }

  /** Runs events, letting promises settle after each, until `work` ends. Says whether it did within `limitMs`. */
  async run(work: Promise<unknown>, limitMs: number): Promise<boolean> {
    const endMs = this.nowMs + limitMs;
    let state = 'running' as 'running' | 'ended' | 'stuck';
    const end = () => {
      state = 'ended';
    };
    const step = () => {
      if (state === 'running' && !this.#fireNext(endMs)) state = 'stuck';
    };
    work.then(end, end);
    while (state === 'running') {
      // Node settles promises between immediates, and a batch of them costs one turn of the event loop.
      for (let count = 0; count < BATCH_EVENTS; count++) setImmediate(step);
      await new Promise((resolve) => setImmediate(resolve));
    }
    if (state === 'ended') await work;
    return state === 'ended';
  }

  #fireNext(endMs: number): boolean {
    let event = this.#events.pop();
    while (event && !event.task) event = this.#events.pop();
    if (!event || event.dueMs > endMs) return false;
    this.nowMs = event.dueMs;
    event.task?.();
    return true;
  }
}
