import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '@ringway/contract';
import { invalidOption } from '@ringway/options';
import { launcherOf } from './container-server.ts';
import { connectEngine } from './engine.ts';
import { programOf, startProcess } from './process-server.ts';
import type { FleetBackend, FleetRuntime, Launcher } from './server.ts';

interface ChosenRuntime extends Launcher {
  readonly runtime: FleetRuntime;
}

/** Picks the first runtime that works, or rejects with what each of them lacks. */
export async function chooseRuntime(backend: FleetBackend, asked: FleetRuntime | undefined): Promise<ChosenRuntime> {
  const obstacles: string[] = [];
  for (const runtime of candidates(asked)) {
    try {
      return {
        runtime,
        ...(await (runtime === 'containers' ? connectEngine().then(launcherOf) : findProgram(backend))),
      };
    } catch (error) {
      obstacles.push(`- On ${runtime}: ${messageOf(error)}`);
    }
  }
  throw new Error([`Cannot start a ${backend} fleet.`, ...obstacles].join('\n'));
}

function candidates(asked: string | undefined): FleetRuntime[] {
  const forced = asked ?? process.env.RINGWAY_FLEET_RUNTIME?.trim().toLowerCase();
  if (!forced) return ['containers', 'processes'];
  if (forced === 'containers' || forced === 'processes') return [forced];
  throw invalidOption(asked ? 'runtime' : 'RINGWAY_FLEET_RUNTIME', "'containers' or 'processes'", forced);
}

async function findProgram(backend: FleetBackend): Promise<Launcher> {
  const program = programOf(backend);
  try {
    await promisify(execFile)(program, ['--version']);
    return { startServer: startProcess, openNetwork: async () => ({ startServer: startProcess, async close() {} }) };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    const debianName = backend === 'redis' ? 'redis-server' : backend;
    throw new Error(`${program} was not found. Run \`apt-get install ${debianName}\` or \`brew install ${backend}\`.`);
  }
}
