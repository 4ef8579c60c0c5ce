import { AsyncLocalStorage } from 'node:async_hooks';
import type { Dependencies } from '../tags/dependencies.ts';

/** A loader, or an update's function, as the reads made inside it see it. */
export interface RunningLoader {
  /** Set if its reads are tracked. */
  readonly dependencies: Dependencies | undefined;
  /** Work that it has left running is no part of it from then on. */
  ended: boolean;
}

const loaders = new AsyncLocalStorage<RunningLoader>();

/** The loader that the caller is part of, if that was run by `runAsLoader`. */
export function runningLoader(): RunningLoader | undefined {
  const loader = loaders.getStore();
  return loader?.ended ? undefined : loader;
}

/** A lazy thenable, such as a query builder, starts only when it is awaited, so that too happens inside the loader. */
export function runAsLoader<T>(loader: RunningLoader | undefined, run: () => T | PromiseLike<T>): T | PromiseLike<T> {
  return loader ? loaders.run(loader, () => Promise.resolve(run())) : run();
}
