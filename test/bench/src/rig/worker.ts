import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { Call, Reply } from '../worker/main.ts';
import type * as tasks from '../worker/tasks.ts';

type Tasks = typeof tasks;

const CALL_DEADLINE_MS = 300_000;

/** A process that runs one library, and takes one call at a time. */
export class Worker {
  readonly #name: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;

  constructor(program: string, name: string) {
    this.#name = name;
    this.#child = fork(program, {
      execArgv: ['--expose-gc'],
      env: { ...process.env, NODE_ENV: 'production' },
      serialization: 'advanced',
      // Standard output is the report's.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.#exited = once(this.#child, 'exit').catch((error: unknown) => [error]);
  }

  async call<T extends keyof Tasks>(task: T, ...args: Parameters<Tasks[T]>): Promise<Awaited<ReturnType<Tasks[T]>>> {
    this.#child.send({ task, args } satisfies Call);
    const reply = await Promise.race([
      once(this.#child, 'message', { signal: AbortSignal.timeout(CALL_DEADLINE_MS) }).then(
        ([message]) => message as Reply,
        (error: Error): Reply => ({ error: `no answer to ${task} (${error.cause ?? error})` }),
      ),
      this.#exited.then((): Reply => ({ error: `its process ended during ${task}` })),
    ]);
    if ('error' in reply) throw new Error(`${this.#name}: ${reply.error}`);
    return reply.result as Awaited<ReturnType<Tasks[T]>>;
  }

  async stop(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }
}
