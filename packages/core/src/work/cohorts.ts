/** The work that began between two calls of `Cohorts.ended`. */
export class Cohort {
  size = 0;
  onEmpty: (() => void) | undefined;

  leave(): void {
    if (--this.size === 0) this.onEmpty?.();
  }
}

/** Counts running work, so that one can wait for what has begun so far while more goes on beginning. */
export class Cohorts {
  #open = new Cohort();
  #earlier: Promise<unknown> = Promise.resolve();

  enter(): Cohort {
    this.#open.size++;
    return this.#open;
  }

  ended(): Promise<unknown> {
    const last = this.#open;
    if (last.size === 0) return this.#earlier;
    this.#open = new Cohort();
    const emptied = new Promise<void>((resolve) => {
      last.onEmpty = resolve;
    });
    this.#earlier = this.#earlier.then(() => emptied);
    return this.#earlier;
  }
}
