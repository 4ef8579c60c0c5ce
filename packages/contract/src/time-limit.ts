import type { Clock } from './clock.ts';

/** A controller that aborts after `limitMs`, or as soon as `parent` does. `lift` stops watching both. */
export function timeLimit(clock: Clock, limitMs: number, parent?: AbortSignal): AbortController & { lift(): void } {
  const controller = new AbortController();
  const cancel = (): void => controller.abort(new Error('it was cancelled'));
  const cancelTimer = clock.setTimer(limitMs, () => controller.abort(new Error(`no answer within ${limitMs} ms`)));
  if (parent?.aborted) cancel();
  parent?.addEventListener('abort', cancel);
  const lift = (): void => {
    cancelTimer();
    parent?.removeEventListener('abort', cancel);
  };
  return Object.assign(controller, { lift });
}
