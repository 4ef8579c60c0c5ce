import type { Clock } from '@ringway/contract';

/** One moment on both clocks. */
export interface Moment {
  readonly wall: number;
  readonly steady: number;
}

/**
 * The time for which one reading of the record is trusted. It ends when either clock says so: the wall clock can be
 * set back, and the monotonic one can stand still while a machine is suspended.
 */
export class ViewLease {
  /** When half of it has passed, on the wall clock. */
  halfAt = -Infinity;
  readonly #clock: Clock;
  #wallUntil = -Infinity;
  #steadyUntil = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isValid(): boolean {
    return this.#clock.now() < this.#wallUntil && this.steadyNow() < this.#steadyUntil;
  }

  /** For how long it has not been valid. */
  get lapsedMs(): number {
    return Math.max(this.#clock.now() - this.#wallUntil, this.steadyNow() - this.#steadyUntil);
  }

  steadyNow(): number {
    return this.#clock.monotonic ? this.#clock.monotonic() : this.#clock.now();
  }

  moment(): Moment {
    return { wall: this.#clock.now(), steady: this.steadyNow() };
  }

  /** `sent` is when the round's first read was sent, not when it was answered. */
  grant(sent: Moment, leaseMs: number): void {
    this.halfAt = sent.wall + leaseMs / 2;
    this.#wallUntil = sent.wall + leaseMs;
    this.#steadyUntil = sent.steady + leaseMs;
  }

  revoke(): void {
    this.halfAt = -Infinity;
    this.#wallUntil = -Infinity;
  }
}
