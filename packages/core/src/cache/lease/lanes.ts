import type { Clock } from '@ringway/contract';
import { TransientMap } from '../../work/transient-map.ts';
import { waitAtMost } from '../../work/wait-at-most.ts';

/** The reads of a hot key that come within this share of a timeout wait on one timer. */
const SHARED_WAIT = 1 / 32;

type Write = () => Promise<boolean>;

interface Step {
  write: Write;
  /** Whether it has yet to start, and a later write may take its place. */
  yields: boolean;
  readonly result: Promise<boolean>;
  /** The end of the last write up to this one that may change the value. */
  changing: Promise<boolean> | undefined;
  /** The latest wait of reads for that, and when it began. */
  wait: Promise<void> | undefined;
  waitingSince: number;
}

/** Runs one process's writes of a key in the order of the calls. */
export class Lanes {
  /** The last step in each key's lane. */
  readonly #last = new TransientMap<string, Step>();
  readonly #clock: Clock;
  readonly #timeoutMs: number;

  constructor(clock: Clock, timeoutMs: number) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * For a set or a delete. Of those that wait next to each other only the last is sent, since it would undo the
   * others, and they all share its result.
   */
  run(key: string, write: Write): Promise<boolean> {
    const last = this.#last.get(key);
    if (!last?.yields) return this.#append(key, write, true);
    last.write = write;
    return last.result;
  }

  /** For a write that depends on what it finds: it stands in for no other, and none for it. */
  runAlone(key: string, write: Write): Promise<boolean> {
    return this.#append(key, write, false);
  }

  /** The same for a `touch`, which no read need wait for. */
  runUnseen(key: string, write: Write): Promise<boolean> {
    const changing = this.#last.get(key)?.changing;
    const result = this.#append(key, write, false);
    (this.#last.get(key) as Step).changing = changing;
    return result;
  }

  /** Resolves once the key's sets, replaces and deletes so far have ended. */
  settled(key: string): Promise<unknown> | undefined {
    return this.#last.size === 0 ? undefined : this.#last.get(key)?.changing?.catch(() => {});
  }

  /** The ends of all the writes so far. */
  all(): Promise<unknown>[] {
    return Array.from(this.#last.values(), ({ result }) => result.catch(() => {}));
  }

  /** A read follows this process's earlier writes of its key, awaited or not, but waits for one timeout at most. */
  beforeRead(key: string): Promise<void> | undefined {
    const step = this.#last.size === 0 ? undefined : this.#last.get(key);
    if (!step?.changing) return undefined;
    const now = this.#clock.now();
    if (!step.wait || Math.abs(now - step.waitingSince) > SHARED_WAIT * this.#timeoutMs) {
      step.wait = waitAtMost(this.#clock, this.#timeoutMs, step.changing);
      step.waitingSince = now;
    }
    return step.wait;
  }

  #append(key: string, write: Write, mayYield: boolean): Promise<boolean> {
    const before = this.#last.get(key)?.result;
    const start = (): Promise<boolean> => {
      step.yields = false;
      return step.write();
    };
    const step: Step = {
      write,
      yields: mayYield && before !== undefined,
      result: before ? before.then(start, start) : write(),
      changing: undefined,
      wait: undefined,
      waitingSince: 0,
    };
    step.changing = step.result;
    const leave = (): void => {
      if (this.#last.get(key) === step) this.#last.delete(key);
    };
    this.#last.set(key, step);
    step.result.then(leave, leave);
    return step.result;
  }
}
