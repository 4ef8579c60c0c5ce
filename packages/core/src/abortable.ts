/** One listener serves every call that shares a signal; Node warns of a leak from the eleventh. */
const waiting = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/** Rejects with the signal's reason as soon as it aborts. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  const rejects = waiting.get(signal) ?? listenTo(signal);
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    rejects.add(reject);
    work.then(resolve, reject).then(() => rejects.delete(reject));
  });
}

function listenTo(signal: AbortSignal): Set<(reason: unknown) => void> {
  const rejects = new Set<(reason: unknown) => void>();
  waiting.set(signal, rejects);
  signal.addEventListener('abort', () => {
    for (const reject of rejects) reject(signal.reason);
  });
  return rejects;
}
