import type { Clock } from '@ringway/contract';
import { markKey } from '../keyspace.ts';

interface Turn {
  readonly over: Promise<void>;
  readonly end: () => void;
  readonly marks: readonly string[];
}

/**
 * With no node to grant a lease, nothing tells a late caller whether a running load is still valid. So late
 * callers share the next load, and this keeps a key's loads in single file to spare the database.
 */
export class UnleasedTurns {
  readonly #turns = new Map<string, Turn>();

  /** Starts a turn, and gives the function that ends it. */
  begin(key: string, marks: readonly string[]): () => void {
    let end = (): void => {};
    const over = new Promise<void>((resolve) => {
      end = () => {
        if (this.#turns.get(key)?.over === over) this.#turns.delete(key);
        resolve();
      };
    });
    this.#turns.set(key, { over, end, marks });
    return end;
  }

  /** Waits for the key's running load, if there is one, for at most `patienceMs`. */
  wait(key: string, clock: Clock, patienceMs: number): Promise<void> | undefined {
    const turn = this.#turns.get(key);
    return turn?.over.then(clock.setTimer(patienceMs, turn.end));
  }

  /** Ends the turns of loads that these writes have outdated: there is no point in waiting for them. */
  overtake(keys: readonly string[]): void {
    if (this.#turns.size === 0) return;
    const written = new Set(keys);
    for (const [key, { end, marks }] of this.#turns) {
      if (written.has(key) || marks.some((mark) => written.has(markKey(mark)))) end();
    }
  }
}
