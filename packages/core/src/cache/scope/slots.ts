import { AsyncLocalStorage } from 'node:async_hooks';
import { RingwayError } from '@ringway/contract';
import type { Shutdown } from '../../work/shutdown.ts';

/** One `maxConcurrentLoads` limit. */
export class Slots {
  readonly #limit: number;
  readonly #maxQueued: number;
  readonly #queued = new Set<() => void>();
  /** Loaders that are under way and want their slot back. They go first. */
  readonly #returning = new Set<() => void>();
  #taken = 0;

  constructor(limit: number, maxQueued: number) {
    this.#limit = limit;
    this.#maxQueued = maxQueued;
  }

  get isFree(): boolean {
    return this.#taken < this.#limit;
  }

  async take(shutdown: Shutdown, patienceMs: number): Promise<void> {
    if (this.#takeFree()) return;
    if (this.#queued.size >= this.#maxQueued) throw this.#overloaded(`${this.#maxQueued} more are waiting`);
    const overdue = (): Error => this.#overloaded(`this one waited its loadTimeout of ${patienceMs} ms`);
    let granted = false;
    await shutdown
      .within(patienceMs, overdue, ({ signal }) => {
        return new Promise<void>((resolve) => {
          const grant = (): void => {
            granted = true;
            resolve();
          };
          this.#queued.add(grant);
          signal.addEventListener('abort', () => this.#queued.delete(grant));
        });
      })
      .catch((error: unknown) => {
        if (granted) this.release();
        throw error;
      });
  }

  async takeBack(): Promise<void> {
    if (!this.#takeFree()) await new Promise<void>((grant) => this.#returning.add(grant));
  }

  release(): void {
    const line = this.#returning.size > 0 ? this.#returning : this.#queued;
    const [next] = line;
    if (next) {
      line.delete(next);
      next();
    } else {
      this.#taken--;
    }
  }

  #takeFree(): boolean {
    if (!this.isFree) return false;
    this.#taken++;
    return true;
  }

  #overloaded(detail: string): RingwayError {
    return new RingwayError('OVERLOADED', `${this.#limit} loads are running (maxConcurrentLoads), and ${detail}`);
  }
}

/** The slots of one running loader: one from each limit above it, always taken innermost first. */
class Seat {
  readonly #limits: readonly Slots[];
  #held = true;
  #borrowers = 0;
  #ended = false;

  constructor(limits: readonly Slots[]) {
    this.#limits = limits;
  }

  /** Gives the function that ends the loan. */
  lend(): () => Promise<void> {
    this.#borrowers++;
    this.#vacate();
    return async () => {
      if (--this.#borrowers === 0 && !this.#ended) await this.#retake();
    };
  }

  end(): void {
    this.#ended = true;
    this.#vacate();
  }

  async #retake(): Promise<void> {
    for (const limit of this.#limits) await limit.takeBack();
    if (this.#held || this.#ended || this.#borrowers > 0) releaseAll(this.#limits);
    else this.#held = true;
  }

  #vacate(): void {
    if (this.#held) releaseAll(this.#limits);
    this.#held = false;
  }
}

const currentSeat = new AsyncLocalStorage<Seat>();

function releaseAll(limits: readonly Slots[]): void {
  for (const limit of limits) limit.release();
}

/** Runs a loader once it has a slot under every limit. */
export function withSlots<T>(
  limits: readonly Slots[],
  shutdown: Shutdown,
  patienceMs: number,
  load: () => Promise<T>,
): Promise<T> {
  return limits.length === 0 ? load() : inSeat(limits, shutdown, patienceMs, load);
}

async function inSeat<T>(
  limits: readonly Slots[],
  shutdown: Shutdown,
  patienceMs: number,
  load: () => Promise<T>,
): Promise<T> {
  for (const [index, limit] of limits.entries()) {
    await limit.take(shutdown, patienceMs).catch((error: unknown) => {
      releaseAll(limits.slice(0, index));
      throw error;
    });
  }
  const seat = new Seat(limits);
  return currentSeat.run(seat, load).finally(() => seat.end());
}

/**
 * A loader gives up its slots while it waits for another load, which may be queued for the very slot that it holds.
 * If the caller is one, this gives the function that takes them back.
 */
export function lendSlots(): (() => Promise<void>) | undefined {
  return currentSeat.getStore()?.lend();
}
