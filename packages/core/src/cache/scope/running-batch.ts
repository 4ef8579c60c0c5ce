import { AsyncLocalStorage } from 'node:async_hooks';

/** A batch of `memoizeMany`, as the calls made inside its function see it. */
export interface RunningBatch {
  /** The loaders that cannot end before this one: its own, and those of the batches that its calls were made in. */
  readonly waiting: ReadonlySet<unknown>;
  /** How many batches lie around it. */
  readonly depth: number;
  /** How many calls of its function are under way. */
  runs: number;
}

const batches = new AsyncLocalStorage<RunningBatch>();

export function runningBatch(): RunningBatch | undefined {
  const batch = batches.getStore();
  return batch?.runs ? batch : undefined;
}

export async function runAsBatch(batch: RunningBatch, run: () => unknown): Promise<unknown> {
  batch.runs++;
  try {
    return await batches.run(batch, async () => await run());
  } finally {
    batch.runs--;
  }
}
