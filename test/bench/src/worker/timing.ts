import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import type { Address, Job, Sample } from '../job.ts';
import { openSubject } from './clients/open.ts';
import { closedLoop } from './closed-loop.ts';
import { prepareLocal } from './local.ts';
import { preparePages } from './pages.ts';
import { prepareRequests } from './requests.ts';
import { prepareRing } from './ring.ts';
import type { Turn, Workload } from './workload.ts';

const SAMPLING_INTERVAL_US = 250;

let workload: Workload | undefined;
const inspector = new Session();

export async function prepare(job: Job, server: Address | undefined): Promise<void> {
  if (job.kind === 'ring') workload = await prepareRing(job);
  else if (job.kind === 'local') workload = await prepareLocal(job);
  else if (!server) throw new Error('Requests need a server');
  else if (job.kind === 'pages') workload = await preparePages(job, server);
  else workload = closedLoop(await prepareRequests(await openSubject(job.client, server, job), job));
}

export async function takeTurn(turn: Turn): Promise<Sample> {
  if (!workload) throw new Error('No job was prepared');
  return workload(turn);
}

/** Takes a turn under the CPU profiler. */
export async function profileTurn(turn: Turn): Promise<Profiler.Profile> {
  inspector.connect();
  await inspector.post('Profiler.enable');
  await inspector.post('Profiler.setSamplingInterval', { interval: SAMPLING_INTERVAL_US });
  await inspector.post('Profiler.start');
  await takeTurn(turn);
  const { profile } = await inspector.post('Profiler.stop');
  inspector.disconnect();
  return profile;
}
