// Runs before each test file that shares its process with others, so that it starts with the source's state afresh.
import { AsyncLocalStorage } from 'node:async_hooks';
import { afterAll, vi } from 'vitest';

vi.resetModules();

// Each storage that a file left enabled would slow every promise of the files after it.
const used = new Set<AsyncLocalStorage<unknown>>();
const { run } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.run = function (...parameters) {
  used.add(this);
  return run.apply(this, parameters);
};
afterAll(() => {
  AsyncLocalStorage.prototype.run = run;
  for (const storage of used) storage.disable();
});
