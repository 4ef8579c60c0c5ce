/** Timers are this late on a loop that has not stalled at all. */
const TIMER_SLACK_MS = 5;
const MAX_DELAY_MS = 2 ** 31 - 1;

/**
 * One lazy timer for a deadline that keeps moving: it asks how much time is left only when it fires.
 *
 * It does not blame a node for a stall of this process. Timers run before sockets are read, so it decides only
 * after the next read; and if it finds itself late, it waits once more for as long, up to `maxGraceMs`.
 */
export class Deadline {
  readonly #remainingMs: () => number;
  readonly #expire: () => void;
  readonly #maxGraceMs: number;
  #timer: NodeJS.Timeout | undefined;
  #look: NodeJS.Immediate | undefined;

  /** `remainingMs` gives `Infinity` when nothing is awaited. */
  constructor(remainingMs: () => number, expire: () => void, maxGraceMs: number) {
    this.#remainingMs = remainingMs;
    this.#expire = expire;
    this.#maxGraceMs = maxGraceMs;
  }

  /** Looks after `delayMs`, unless a look is already due. */
  watch(delayMs: number): void {
    if (this.#timer === undefined) this.#arm(delayMs, false);
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#look);
    this.#timer = this.#look = undefined;
  }

  #arm(delayMs: number, inGrace: boolean): void {
    const dueAt = performance.now() + delayMs;
    const lookAfterReading = (): void => {
      this.#look = setImmediate(() => this.#decide(performance.now() - dueAt, inGrace));
    };
    this.#timer = setTimeout(lookAfterReading, Math.min(Math.ceil(delayMs), MAX_DELAY_MS));
  }

  #decide(lateMs: number, inGrace: boolean): void {
    this.#timer = this.#look = undefined;
    const remainingMs = this.#remainingMs();
    if (remainingMs === Infinity) return;
    if (remainingMs > 0) this.#arm(remainingMs, false);
    else if (lateMs > TIMER_SLACK_MS && !inGrace) this.#arm(Math.min(lateMs, this.#maxGraceMs), true);
    else this.#expire();
  }
}
