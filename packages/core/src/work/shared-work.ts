import { TransientMap } from './transient-map.ts';

/**
 * Lets callers share work that has not begun. Sharing a read that is already on its way would be wrong: it could
 * answer a caller with something that was deleted before that caller arrived.
 */
export class SharedWork<T> {
  readonly #waiting = new TransientMap<string, Promise<T>>();

  /** Joins the work that waits under `key`, or schedules it for after `wait`, by default the current microtasks. */
  next(key: string, work: () => Promise<T>, wait?: () => Promise<void>): Promise<T> {
    let shared = this.#waiting.get(key);
    if (!shared) {
      shared = Promise.resolve(wait?.()).then(() => {
        this.#waiting.delete(key);
        return work();
      });
      this.#waiting.set(key, shared);
    }
    return shared;
  }
}
