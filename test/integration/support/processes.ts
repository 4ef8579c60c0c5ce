import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterAll, onTestFinished } from 'vitest';
import { openChannel } from './channel.ts';
import { PATIENT } from './clients.ts';

/** How to run a TypeScript file that imports `ringway`. */
export const TSX = { execArgv: ['--import', 'tsx'], cwd: fileURLToPath(new URL('../../..', import.meta.url)) };

function startWorker() {
  const child = fork(fileURLToPath(new URL('worker.ts', import.meta.url)), { ...TSX, serialization: 'advanced' });
  const exited = once(child, 'exit');
  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }
  return { child, call: openChannel(child), kill };
}

/**
 * Child processes for the whole file, since each is slow to start. The result opens a cache in each of the first
 * `count`. Such a cache has the usual calls, all asynchronous, and three more: `stampede(callers, name, ...args)`
 * makes one call many times at once, `addToFilter` is `filter.add`, and `crash` kills the process.
 * `stop` and `resume` freeze and thaw it. With the option `isRouter`, it is a router.
 */
export function shareProcesses() {
  const workers = [];
  afterAll(() => Promise.all(workers.map((worker) => worker.kill())));

  async function openIn(slot, url, options = {}) {
    if (!workers[slot]?.child.connected) workers[slot] = startWorker();
    const { child, call, kill } = workers[slot];
    const index = await call('open', url, {
      ...(options.isRouter ? { timeout: PATIENT.timeout } : PATIENT),
      ...options,
    });
    onTestFinished(() => child.connected && call('call', index, 'close'));
    const own = { crash: kill, stop: () => child.kill('SIGSTOP'), resume: () => child.kill('SIGCONT') };
    // A proxy with a `then` would be taken for a promise.
    const get = (_, method) =>
      own[method] ?? (method !== 'then' && ((...args) => call('call', index, method, ...args)));
    return new Proxy({}, { get });
  }

  const open = (count, url, options = {}) =>
    Promise.all(Array.from({ length: count }, (_, slot) => openIn(slot, url, options)));
  return Object.assign(open, { openIn });
}
