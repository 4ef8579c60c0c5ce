import type { Clock } from '@ringway/contract';

/** Bounds the queue's memory when keys are long. */
const MAX_MEAN_KEY_LENGTH = 256;

export interface QueueSettings {
  readonly clock: Clock;
  readonly maxDeferred: number;
  /** Called when an empty queue gets a key. */
  readonly onOwed: () => void;
}

/** The keys whose invalidation a node has not acknowledged: bounded, and without repeats. */
export class DeferredDeletes {
  /** When a delete was last given up. The node's entries from up to then cannot be trusted. */
  lostAt = -Infinity;
  /** How many deletes were given up. */
  lost = 0;
  /** Each key's latest turn. A replay settles a key only if it has not been deferred again meanwhile. */
  readonly #turns = new Map<string, number>();
  /** The keys whose old value a change of the fleet, now ended, may have copied from this node. */
  readonly #moved = new Set<string>();
  readonly #settings: QueueSettings;
  #turn = 0;
  #characters = 0;

  constructor(settings: QueueSettings) {
    this.#settings = settings;
  }

  get size(): number {
    return this.#turns.size;
  }

  has(key: string): boolean {
    return this.#turns.size > 0 && this.#turns.has(key);
  }

  add(key: string): void {
    const { maxDeferred, onOwed } = this.#settings;
    if (this.size === 0) onOwed();
    if (!this.#turns.has(key)) {
      if (this.size >= maxDeferred || this.#characters >= maxDeferred * MAX_MEAN_KEY_LENGTH) {
        this.giveUp();
        return;
      }
      this.#characters += key.length;
    }
    this.#turns.set(key, ++this.#turn);
  }

  giveUp(): void {
    this.lost++;
    this.lostAt = Math.max(this.lostAt, this.#settings.clock.now());
  }

  noteMove(): void {
    for (const key of this.#turns.keys()) this.#moved.add(key);
  }

  /** True once for each move. */
  takeMove(key: string): boolean {
    return this.#moved.delete(key);
  }

  /** Up to `count` keys with their turns, oldest first. They stay queued until they are settled. */
  peek(count: number): [key: string, turn: number][] {
    const oldest: [string, number][] = [];
    for (const waiting of this.#turns) {
      if (oldest.push(waiting) === count) break;
    }
    return oldest;
  }

  /** Sends a key to the back of the queue, so that one which the node cannot take holds up no other. */
  postpone(key: string): void {
    const turn = this.#turns.get(key);
    if (turn === undefined) return;
    this.#turns.delete(key);
    this.#turns.set(key, turn);
  }

  /** Leaves a key to another queue. */
  passOn(key: string, turn: number, heir: DeferredDeletes): void {
    heir.add(key);
    if (this.#moved.has(key) && heir.has(key)) heir.#moved.add(key);
    this.settle(key, turn);
  }

  settle(key: string, turn: number): void {
    if (this.#turns.get(key) !== turn) return;
    this.#turns.delete(key);
    this.#moved.delete(key);
    this.#characters -= key.length;
  }
}
