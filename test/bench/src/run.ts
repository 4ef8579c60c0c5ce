import { messageOf } from '@ringway/contract';
import { type Case, nameOf, type Settings } from './case.ts';
import type { Outcome, Results } from './results.ts';
import { bundleWorker } from './rig/bundle.ts';
import { describeMachine } from './rig/machine.ts';
import { Rig } from './rig/rig.ts';

/** Runs the cases one by one. One that fails becomes a failure in the results, and the rest still run. */
export async function runCases(
  cases: readonly Case[],
  settings: Settings,
  onProgress?: (done: Case, soFar: Results) => unknown,
): Promise<Results> {
  const outcomes: Results['outcomes'][number][] = [];
  const results = { machine: describeMachine(), outcomes };
  const rig = new Rig(await bundleWorker());
  for (const each of cases) {
    const found = await each
      .run(rig, settings, each.inFlight ?? [])
      .catch((error: unknown): Outcome[] => [{ kind: 'failure', message: `${nameOf(each)}: ${messageOf(error)}` }]);
    await rig.stop();
    outcomes.push(...found.map((outcome) => ({ ...outcome, suite: each.suite })));
    await onProgress?.(each, results);
  }
  return results;
}
