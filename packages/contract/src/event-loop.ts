import { AsyncResource } from 'node:async_hooks';
import { clearTimeout, setTimeout } from 'node:timers';
import { scheduler } from 'node:timers/promises';

/** The context of the moment when Ringway was loaded. */
const loadContext = new AsyncResource('Ringway');
// So that no test runner lists it as left open. Under Bun the call gives nothing back.
loadContext.emitDestroy();

/** Runs `task` outside its caller's async context. A socket or timer keeps the context that it was made in alive. */
export function detached<T>(task: () => T): T {
  return loadContext.runInAsyncScope(task);
}

/** Sets a timer, and gives the way to stop it. Only one that is `held` keeps the process alive. */
export type StartTimer = (delayMs: number, task: () => void, held: boolean) => () => void;

type Timers = Pick<typeof globalThis, 'setTimeout' | 'clearTimeout'>;

/** Uses whatever functions `timers` has at the time. */
export function timersOf(timers: Timers): StartTimer {
  return (delayMs, task, held) => {
    const { setTimeout, clearTimeout } = timers;
    const timer = setTimeout(task, delayMs);
    if (!held) timer.unref();
    return () => clearTimeout(timer);
  };
}

/** No test runner fakes the methods of the scheduler's class. But stopping such a timer costs an error. */
const startSchedulerTimer: StartTimer = (delayMs, task, held) => {
  const stop = new AbortController();
  const { wait } = Object.getPrototypeOf(scheduler) as typeof scheduler;
  const options = { signal: stop.signal, ref: held };
  wait.call(scheduler, delayMs, options).then(task, () => {});
  return () => stop.abort();
};

/** Runs in real time under a test's fake timers, whether they were put in place before Ringway was loaded or after. */
export const startRealTimer: StartTimer =
  setTimeout.name === 'setTimeout' ? timersOf({ setTimeout, clearTimeout }) : startSchedulerTimer;

/** Calls `task` when this turn of the event loop has read its sockets, as `setImmediate` does. No test runner fakes it. */
export function afterReading(task: () => void): void {
  void scheduler.yield().then(task);
}
