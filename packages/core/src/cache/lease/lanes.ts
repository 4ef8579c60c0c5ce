import { TransientMap } from '../../work/transient-map.ts';

type Write = () => Promise<boolean>;

interface Step {
  write: Write;
  /** Whether it has yet to start, and a later write may take its place. */
  yields: boolean;
  readonly result: Promise<boolean>;
  /** The end of the last write up to this one that may change the value. */
  changing: Promise<boolean> | undefined;
}

/** Runs one process's writes of a key in the order of the calls. */
export class Lanes {
  /** The last step in each key's lane. */
  readonly #last = new TransientMap<string, Step>();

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

  allSettled(keys: readonly string[]): Promise<unknown>[] {
    return this.#last.size === 0 ? [] : keys.flatMap((key) => this.settled(key) ?? []);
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
