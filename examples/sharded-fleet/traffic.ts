import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cache } from 'ringway';

export const KEY_COUNT = 1000;
const CLIENTS = 16;
const READS_PER_WRITE = 101;
const MAX_READS = 500_000;

export interface Counts {
  reads: number;
  writes: number;
  queries: number;
}

/** Clients that read every key in turn and now and then change one. They check that no read is out of date. */
export class Traffic {
  cache: Cache<number>;
  /** The database: each row holds a number that only grows. */
  readonly #rows = new Map<string, number>();
  /** For each row, the last number whose write has resolved. */
  readonly #written = new Map<string, number>();
  #counts: Counts = { reads: 0, writes: 0, queries: 0 };
  #turn = 0;

  constructor(cache: Cache<number>) {
    this.cache = cache;
  }

  /** Runs while `event` does, and then until every key has been read twice more. Rejects if a call fails. */
  async during(event: () => Promise<unknown>): Promise<Counts> {
    this.#counts = { reads: 0, writes: 0, queries: 0 };
    let lastTurn = this.#turn + MAX_READS;
    const client = async (): Promise<void> => {
      while (this.#turn < lastTurn) await this.#takeTurn(this.#turn++);
    };
    const happened = event().finally(() => {
      lastTurn = this.#turn + 2 * KEY_COUNT;
    });
    await Promise.all([happened, ...Array.from({ length: CLIENTS }, client)]);
    return this.#counts;
  }

  async #takeTurn(turn: number): Promise<void> {
    const key = `row:${turn % KEY_COUNT}`;
    if (turn % READS_PER_WRITE === 0) {
      this.#counts.writes++;
      await this.cache.write(key, () => this.#rows.set(key, turn));
      this.#written.set(key, Math.max(turn, this.#written.get(key) ?? 0));
    }
    const atLeast = this.#written.get(key) ?? 0;
    const value = await this.cache.getOrLoad(key, () => {
      this.#counts.queries++;
      return this.#rows.get(key) ?? 0;
    });
    assert(value >= atLeast, `${key} was read as ${value} after ${atLeast} was written`);
    this.#counts.reads++;
    await sleep(2);
  }
}
