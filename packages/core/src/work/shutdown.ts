import { type Clock, networkClock } from '@ringway/contract';
import { closedError } from '../refusals.ts';
import { TransientMap } from './transient-map.ts';

/** Knows the work in progress, so that `close()` can wait for it and then cut it short. */
export class Shutdown {
  /** No new call is taken. */
  closing = false;
  /** The grace period is over, and whatever still waits must give up. */
  interrupted = false;
  readonly #clock: Clock;
  readonly #interrupts = new TransientMap<number, (reason: Error) => void>();
  #lastId = 0;
  #active = 0;
  #onIdle: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  enter(): void {
    this.#active++;
  }

  readonly leave = (): void => {
    if (--this.#active === 0) this.#onIdle?.();
  };

  track<T>(work: Promise<T>): Promise<T> {
    this.enter();
    work.then(this.leave, this.leave);
    return work;
  }

  /**
   * Runs work that may never end. At the deadline or on close it is aborted, and its result no longer awaited.
   * `finish` turns the result or the failure into what is returned or thrown, which saves a load two promises.
   */
  within<T, R = T>(
    limitMs: number,
    overdue: () => Error,
    work: (abort: AbortController) => T | PromiseLike<T>,
    finish: (hasThrown: boolean, outcome: unknown) => R = passOn,
  ): Promise<R> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      const abort = new AbortController();
      const end = (hasThrown: boolean, outcome: unknown): void => {
        if (!this.#interrupts.get(id)) return;
        this.#interrupts.delete(id);
        cancelTimer?.();
        try {
          resolve(finish(hasThrown, outcome));
        } catch (error) {
          reject(error);
        }
      };
      const stop = (reason: Error): void => {
        end(true, reason);
        abort.abort(reason);
      };
      const cancelTimer = limitMs === Infinity ? undefined : this.#clock.setTimer(limitMs, () => stop(overdue()));
      this.#interrupts.set(id, stop);
      try {
        if (this.interrupted) throw closedError();
        Promise.resolve(work(abort)).then(
          (result) => end(false, result),
          (error: unknown) => end(true, error),
        );
      } catch (error) {
        end(true, error);
      }
    });
  }

  /** Gives running work `graceMs` to end, then interrupts it and gives it `cleanUpMs` to release its leases. */
  async settle(graceMs: number, cleanUpMs: number): Promise<void> {
    this.closing = true;
    await this.#idle(graceMs);
    this.interrupted = true;
    for (const interrupt of this.#interrupts.values()) interrupt(closedError());
    await this.#idle(cleanUpMs);
  }

  /** Waits in real time, so that a cache on a manual clock closes too. */
  async #idle(limitMs: number): Promise<void> {
    if (this.#active === 0) return;
    await new Promise<void>((resolve) => {
      const cancel = networkClock.setTimer(limitMs, resolve);
      this.#onIdle = () => {
        cancel();
        resolve();
      };
    });
  }
}

function passOn<R>(hasThrown: boolean, outcome: unknown): R {
  if (hasThrown) throw outcome;
  return outcome as R;
}
