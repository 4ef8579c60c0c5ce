import { fork } from 'node:child_process';
import { once } from 'node:events';

/** What the relay's process notes, at some cost to its speed: when each key was confirmed, or its live heap. */
export type Watching = 'nothing' | 'keys' | 'heap';

export interface Reading {
  readonly confirmedAt: Readonly<Record<string, number>>;
  readonly peakHeapBytes: number;
}

export interface RelayProcess extends AsyncDisposable {
  read(): Promise<Reading>;
}

/** The same clock in every process of a host. */
export function nowMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export async function startRelayProcess(
  cacheUrl: string,
  databaseUrl: string,
  watching: Watching,
): Promise<RelayProcess> {
  const child = fork(new URL('relay-worker.ts', import.meta.url), [cacheUrl, databaseUrl, watching], {
    execArgv: [...process.execArgv, '--expose-gc'],
  });
  const exited = once(child, 'exit');
  async function nextMessage(): Promise<unknown> {
    const [message] = await Promise.race([once(child, 'message'), exited.then(() => [])]);
    if (message === undefined) throw new Error("The relay's process has ended");
    return message;
  }
  await nextMessage();
  return {
    read(): Promise<Reading> {
      child.send('read');
      return nextMessage() as Promise<Reading>;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
