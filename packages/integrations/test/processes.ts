import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/**
 * Two processes of an application for the enclosing `describe`. Each is given the fleet's URL and that of a stand-in
 * for its database, whose `queries` wait until the test ends them. It sends its own origin once it listens.
 */
export function useProcesses(file: string, fleet: { url: string }) {
  const queries = [];
  const database = createServer((_, response) => queries.push(response));
  const children = [];
  let origins = [];

  beforeAll(async () => {
    await once(database.listen(0, '127.0.0.1'), 'listening');
    const start = async () => {
      const args = [fleet.url, `http://127.0.0.1:${database.address().port}`];
      const child = fork(pathOf(file), args, { execArgv: ['--import', 'tsx'], cwd: pathOf('../../..') });
      children.push(child);
      return (await once(child, 'message'))[0];
    };
    origins = await Promise.all([start(), start()]);
  });
  afterAll(() => {
    for (const child of children) child.kill('SIGKILL');
    database.close().closeAllConnections();
  });
  beforeEach(() => void queries.splice(0));

  return {
    queries,
    request: (index, path, init?) => fetch(`${origins[index % 2]}/${path}`, init),
    untilQueries: (count) => expect.poll(() => queries.length).toBe(count),
  };
}
