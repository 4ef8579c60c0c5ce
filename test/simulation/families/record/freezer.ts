import type { CacheOptions, Clock, Store, StoreFactory } from 'ringway';
import type { Timeline } from '../../world/timeline.ts';

/** Stops one process: its requests do not leave, and its replies and timers wait. */
export class Freezer {
  readonly #timeline: Timeline;
  #thaw: Promise<void> | undefined;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  /** Set while the process is stopped. */
  get thaw(): Promise<void> | undefined {
    return this.#thaw;
  }

  freeze(forMs: number): void {
    this.#thaw ??= this.#timeline.sleep(forMs).then(() => {
      this.#thaw = undefined;
    });
  }

  /** The options with which a cache is subject to it. `onRead` sees each answer to a `get`, and `onPut` may refuse. */
  options(
    { clock, stores = {} }: CacheOptions,
    onRead: (server: string, key: string, isFound: boolean) => void,
    onPut: (server: string, key: string) => void,
  ): CacheOptions {
    const wrap =
      (connect: StoreFactory): StoreFactory =>
      (address, settings) => {
        const store = connect(address, settings);
        const get: Store['get'] = async (key) => {
          const item = await this.#send(() => store.get(key));
          onRead(address.host, key, item !== undefined);
          return item;
        };
        return {
          get,
          put: (key, ...rest) =>
            this.#send(async () => {
              onPut(address.host, key);
              return store.put(key, ...rest);
            }),
          delete: (...args) => this.#send(() => store.delete(...args)),
          touch: (...args) => this.#send(() => store.touch(...args)),
          increment: (...args) => this.#send(() => store.increment(...args)),
          close: () => store.close(),
        };
      };
    return {
      clock: this.#clockLike(clock as Clock),
      stores: Object.fromEntries(Object.entries(stores).map(([scheme, connect]) => [scheme, wrap(connect)])),
    };
  }

  /** A request leaves at the end of its moment, so a stop can catch it after the cache has made it. */
  async #send<T>(request: () => Promise<T>): Promise<T> {
    await this.#timeline.sleep(0);
    await this.#thaw;
    return request().finally(() => this.#thaw);
  }

  #clockLike(clock: Clock): Clock {
    return {
      now: () => clock.now(),
      setTimer: (delayMs, task) => {
        let isCancelled = false;
        const cancel = clock.setTimer(delayMs, () =>
          this.#thaw ? this.#thaw.then(() => isCancelled || task()) : task(),
        );
        return () => {
          isCancelled = true;
          cancel();
        };
      },
    };
  }
}
