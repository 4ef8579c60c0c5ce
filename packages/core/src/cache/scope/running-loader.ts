import { AsyncLocalStorage } from 'node:async_hooks';
import type { Dependencies } from '../tags/dependencies.ts';

/** A loader, or an update's function, as the reads made inside it see it. */
export interface RunningLoader {
  /** Set if its reads are tracked. */
  readonly dependencies: Dependencies | undefined;
  ended: boolean;
}

/** It costs nothing until a cache with a local tier, or a tracked read, first runs a loader in it. */
const loaders = new AsyncLocalStorage<RunningLoader>();

/** The loader that the caller is part of, if that was run by `runAsLoader`. */
export function runningLoader(): RunningLoader | undefined {
  const loader = loaders.getStore();
  return loader?.ended ? undefined : loader;
}

export async function runAsLoader<T>(
  dependencies: Dependencies | undefined,
  run: () => T | PromiseLike<T>,
): Promise<T> {
  const loader = { dependencies, ended: false };
  try {
    return await loaders.run(loader, async () => run());
  } finally {
    loader.ended = true;
    dependencies?.close();
  }
}
