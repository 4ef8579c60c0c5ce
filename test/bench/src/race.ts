import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FleetBackend } from 'ringway/testing';
import { type Case, nameOf, type Settings } from './case.ts';
import { isRingway, type Job, type Sample } from './job.ts';
import type { Comparison, Profile, Race, Suite } from './results.ts';
import { startDelay } from './rig/delay.ts';
import { topCosts } from './rig/profile.ts';
import type { Rig } from './rig/rig.ts';
import { serverCpuUs } from './rig/server-cpu.ts';
import type { Worker } from './rig/worker.ts';
import { turnOrder } from './statistics.ts';
import type { Turn } from './worker/workload.ts';

export interface RacePlan {
  readonly suite: Suite;
  readonly words: readonly string[];
  readonly backend?: FleetBackend | 'redis+cluster' | undefined;
  /** Kills the server before the timing, so that a read which leaves the process fails the case. */
  readonly offline?: boolean;
  /** Added to each round trip. */
  readonly delayMs?: number | undefined;
  readonly jobs: readonly Job[];
  readonly comparisons: readonly Comparison[];
  /** The busiest first, since it warms the code up soonest. */
  readonly inFlight: readonly number[];
  readonly rounds: number;
  readonly durationMs: number;
  /** How long a new process warms up. By default for an eighth of its race, or two turns at least. */
  readonly warmUpMs?: number;
}

/** For a difference of a few percent. Short turns put both sides of a ratio under the same noise. */
export const CLOSE_PACE = { rounds: 200, durationMs: 50 } as const;

/** In mixed work V8 goes on compiling the rarer paths for seconds, which a server pays once and not for each call. */
export const LONG_WARM_UP = { warmUpMs: 6000 } as const;

const PROFILE_ROWS = 25;

export function raceCase(plan: RacePlan): Case {
  const { suite, words, inFlight } = plan;
  return {
    suite,
    words,
    inFlight,
    run: (rig, settings, chosen) => runRace({ ...plan, inFlight: chosen }, rig, settings),
  };
}

/** Gives each job a process. They warm up, and then take turns, so only one is ever at work. */
export async function runRace(plan: RacePlan, rig: Rig, settings: Settings): Promise<(Race | Profile)[]> {
  const { rounds = plan.rounds, durationMs = plan.durationMs, profileDirectory } = settings;
  const { backend } = plan;
  const fleet = backend && (await (backend === 'redis+cluster' ? rig.startCluster() : rig.startFleet(backend, 1)));
  const node = fleet?.nodes[0];
  const direct = node && { host: node.host, port: node.port };
  const reached = direct && plan.delayMs ? rig.own(await startDelay(direct, plan.delayMs)) : direct;
  const server = reached && { host: reached.host, port: reached.port };
  const runners = plan.jobs.map((job) => ({ job, worker: rig.startWorker(job.client) }));
  await Promise.all(runners.map(({ job, worker }) => worker.call('prepare', job, server)));
  if (plan.offline) await node?.kill();
  const readServers =
    fleet && !plan.offline ? () => serverCpuUs(backend === 'memcached' ? backend : 'redis', fleet.nodes) : undefined;

  const outcomes: (Race | Profile)[] = [];
  for (const inFlight of plan.inFlight) {
    // A warm process gets half a turn to settle.
    const warmUpMs = outcomes.length === 0 ? (plan.warmUpMs ?? Math.max(2, rounds / 8) * durationMs) : durationMs / 2;
    for (const { worker } of runners) await worker.call('takeTurn', { inFlight, durationMs: warmUpMs });
    const field = runners.map((runner) => ({ ...runner, samples: [] as Sample[] }));
    for (let round = 0; round < rounds; round++) {
      for (const { worker, samples } of turnOrder(field, round)) {
        samples.push(await timeTurn(worker, { inFlight, durationMs }, readServers));
      }
    }
    const entrants = field.map(({ job, samples }) => ({ job, samples }));
    outcomes.push({ kind: 'race', inFlight, durationMs, entrants, comparisons: plan.comparisons });

    if (profileDirectory === undefined) continue;
    for (const [i, { job, worker }] of runners.entries()) {
      if (!isRingway(job.client)) continue;
      const title = `${nameOf(plan)} ${inFlight}, worker ${i + 1}: ${job.client}`;
      outcomes.push(await profile(worker, { inFlight, durationMs: rounds * durationMs }, title, profileDirectory));
    }
  }
  return outcomes;
}

/** Only one worker is at work, so what the servers use during its turn is used for it. */
async function timeTurn(worker: Worker, turn: Turn, readServers?: () => Promise<number>): Promise<Sample> {
  if (!readServers) return worker.call('takeTurn', turn);
  const beforeUs = await readServers();
  const sample = await worker.call('takeTurn', turn);
  const serverUs = ((await readServers()) - beforeUs) / sample.operations;
  return { ...sample, cpuUs: sample.cpuUs + serverUs, serverCpuUs: serverUs };
}

/** A turn of its own, after the timed ones, which the profiler would slow. */
async function profile(worker: Worker, turn: Turn, title: string, directory: string): Promise<Profile> {
  const recording = await worker.call('profileTurn', turn);
  const file = join(directory, `${title.toLowerCase().replace(/\W+/g, '-')}.cpuprofile`);
  await mkdir(directory, { recursive: true });
  await writeFile(file, JSON.stringify(recording));
  return { kind: 'profile', title, file, costs: topCosts(recording, PROFILE_ROWS) };
}
