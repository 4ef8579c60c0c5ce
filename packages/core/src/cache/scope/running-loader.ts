import { AsyncLocalStorage } from 'node:async_hooks';
import type { Dependencies } from '../tags/dependencies.ts';

/** A loader, an update's function or that of `untracked`, as the calls made inside it see it. */
export class RunningLoader {
  /** Set if its reads are tracked. */
  dependencies: Dependencies | undefined;
  /** The loader that it runs in. */
  outer: RunningLoader | undefined;
  #ended = false;

  constructor(dependencies: Dependencies | undefined, outer: RunningLoader | undefined) {
    this.dependencies = dependencies;
    this.outer = outer;
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** Work that it has left running is no part of it from now on, and must keep nothing of it in memory. */
  end(): void {
    this.#ended = true;
    this.dependencies = undefined;
    this.outer = undefined;
  }
}

/** It lasts as long as the loader around it. */
class Untracked extends RunningLoader {
  override get ended(): boolean {
    return this.outer?.ended === true;
  }
}

const loaders = new AsyncLocalStorage<RunningLoader>();

export function runningLoader(): RunningLoader | undefined {
  const loader = loaders.getStore();
  return loader?.ended ? undefined : loader;
}

/** `undefined` if no read need know that it is inside, which spares the process the cost of async context. */
export function enterLoader(dependencies: Dependencies | undefined, hasTier: boolean): RunningLoader | undefined {
  const outer = runningLoader();
  return dependencies || hasTier || outer ? new RunningLoader(dependencies, outer) : undefined;
}

/** A lazy thenable, such as a query builder, starts only when it is awaited, so that too happens inside the loader. */
export function runAsLoader<T>(loader: RunningLoader | undefined, run: () => T | PromiseLike<T>): T | PromiseLike<T> {
  return loader ? loaders.run(loader, () => Promise.resolve(run())) : run();
}

/** The reads that `work` makes are no dependencies. They still bypass the local tier, as all reads in a loader do. */
export function untracked<T>(work: () => T): T {
  const outer = runningLoader();
  if (!outer) return work();
  return loaders.run(new Untracked(undefined, outer), () => {
    const result = work();
    const isLazy = !(result instanceof Promise) && typeof (result as PromiseLike<unknown>)?.then === 'function';
    return isLazy ? (Promise.resolve(result) as T) : result;
  });
}

/** The dependencies, in the cache of `owner`, of each tracked loader that the caller is part of, innermost first. */
export function trackingAround(owner: object): Dependencies[] | undefined {
  let all: Dependencies[] | undefined;
  for (let loader = runningLoader(); loader; loader = loader.outer) {
    if (loader.dependencies?.owner === owner) all = [...(all ?? []), loader.dependencies];
  }
  return all;
}
