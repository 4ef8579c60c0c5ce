import { setTimeout as sleep } from 'node:timers/promises';

const INTERVAL_MS = 5;
const PATIENCE_MS = 30_000;

/** Waits until `holds` says so. `what` completes the sentence "Gave up waiting for …". */
export async function poll(what: string, holds: () => Promise<boolean>): Promise<void> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (performance.now() > deadlineMs) throw new Error(`Gave up waiting for ${what} after ${PATIENCE_MS} ms`);
    await sleep(INTERVAL_MS);
  }
}
