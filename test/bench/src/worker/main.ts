import * as tasks from './tasks.ts';

export interface Call {
  readonly task: keyof typeof tasks;
  readonly args: readonly unknown[];
}

export type Reply = { readonly result: unknown } | { readonly error: string };

async function answer({ task, args }: Call): Promise<Reply> {
  try {
    const run = Reflect.get(tasks, task) as (...args: readonly unknown[]) => unknown;
    return { result: await run(...args) };
  } catch (error) {
    return { error: String(error) };
  }
}

process.on('message', async (call: Call) => process.send?.(await answer(call)));
// Open connections would otherwise keep the worker alive after its parent has gone.
process.on('disconnect', () => process.exit());
