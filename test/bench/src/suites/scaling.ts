import { BLOCK_COUNT, sizeFilter } from '@ringway/options';
import type { FleetBackend } from 'ringway/testing';
import type { Case, Settings } from '../case.ts';
import type { ClientName } from '../job.ts';
import { formatCount, formatMicroseconds, formatNumber, formatRange } from '../report/numbers.ts';
import type { Figure } from '../results.ts';
import { startRelays } from '../rig/relays.ts';
import type { Rig } from '../rig/rig.ts';
import { median, pairedRatio, turnOrder } from '../statistics.ts';
import { GROWTH, SUBJECTS } from './growth.ts';

type Measure = (rig: Rig, settings: Settings) => Promise<Omit<Figure, 'kind'>[]>;

const MB = 1e6;
/** Over 9 million operations, this is less than a byte for every four. */
const FLAT_MB = 2;

function megabytes(bytes: number): string {
  return `${formatNumber(bytes / MB)} MB`;
}

/** From the given checkpoint, by which code and buffers have settled, to the highest one after it. */
function heapGrowth(title: string, heap: readonly number[], settled: number): Omit<Figure, 'kind'> {
  const base = heap[settled - 1] as number;
  const peak = Math.max(...heap.slice(settled));
  const detail = `${megabytes(base)} after ${(100 * settled) / heap.length}%, then at most ${megabytes(peak)}`;
  return { title, value: (peak - base) / MB, unit: ' MB', atMost: FLAT_MB, detail };
}

function endurance(client: ClientName, backend: FleetBackend): Measure {
  return async (rig, { scale }) => {
    const operations = Math.ceil(10_000 * scale) * 1000;
    const server = await rig.startServer(backend);
    const heap = await rig.startWorker(client).call('heapOverOperations', client, server, operations);
    return [heapGrowth(`${client}: heap growth over ${formatCount(operations)} operations`, heap, 1)];
  };
}

const frozenNode: Measure = async (rig, { scale }) => {
  const fleet = await rig.startFleet('memcached', 2);
  await fleet.nodes[0]?.freeze();
  const load = { url: fleet.url, perSecond: 5000, durationMs: Math.max(12_000 * scale, 3000) };
  const heap = await rig.startWorker('Ringway cache').call('heapUnderSteadyLoad', load);
  const pace = `${formatCount(load.perSecond)} calls a second for ${load.durationMs / 1000} s`;
  return [heapGrowth(`Ringway cache: heap growth with one of two nodes frozen, ${pace}`, heap, 3)];
};

const wideRouter: Measure = async (rig) => {
  const [nodes, reads] = [1000, 10];
  const relays = rig.own(await startRelays(nodes, await rig.startServer('memcached')));
  const url = `memcached://${relays.addresses.join()}`;
  const { elapsedMs, owners } = await rig.startWorker('Ringway memjs').call('startRouter', url, reads);
  const used = new Set(owners);
  if (!owners.every((owner) => relays.connections.includes(owner))) throw new Error('An owner was never connected to');
  const title = `Router over ${formatCount(nodes)} nodes`;
  return [
    { title: `${title}: start`, value: elapsedMs, unit: ' ms', atMost: 2000, detail: 'the import included' },
    {
      title: `${title}: connections to nodes that it does not use`,
      value: relays.connections.filter((address) => !used.has(address)).length,
      unit: '',
      atMost: 0,
      detail: `${relays.connections.length} in all, after reading keys of ${used.size} nodes`,
    },
  ];
};

const ringBuild: Measure = async (rig, { rounds = 5 }) => {
  const builds = [];
  while (builds.length < rounds) builds.push(await rig.startWorker('Ringway ring').call('buildRing', 100));
  const elapsedMs = median(builds.map((build) => build.elapsedMs));
  const bytes = median(builds.map((build) => build.bytes));
  return [
    { title: 'Ring of 100 nodes: build', value: elapsedMs, unit: ' ms', atMost: 100, detail: 'in a new process' },
    { title: 'Ring of 100 nodes: memory', value: bytes / MB, unit: ' MB', atMost: 4, detail: 'live after the build' },
  ];
};

const firstRead: Measure = async (rig, { rounds = 9 }) => {
  const server = await rig.startServer('redis');
  const cpuUs = { 'Ringway cache': [] as number[], ioredis: [] as number[] };
  const names = ['Ringway cache', 'ioredis'] as const;
  for (const name of names) await rig.startWorker(name).call('storeForFirstRead', name, server);
  for (let round = 0; round < rounds; round++) {
    for (const name of turnOrder(names, round)) {
      const worker = rig.startWorker(name);
      cpuUs[name].push(await worker.call('firstRead', name, server));
      await worker.stop();
    }
  }
  const ratio = pairedRatio(cpuUs['Ringway cache'], cpuUs.ioredis);
  const medians = names.map((name) => formatMicroseconds(median(cpuUs[name]))).join(' against ');
  const title = "A new process's CPU for the import and a first read on Redis, against ioredis alone";
  return [{ title, value: ratio.median, unit: '×', detail: `${formatRange(ratio)}; ${medians}` }];
};

const filterBuild: Measure = async (rig, { scale }) => {
  const [capacity, errorRate] = [Math.ceil(10_000_000 * scale), 0.01];
  const ownBytes = BLOCK_COUNT * sizeFilter(capacity, errorRate).blockBytes;
  const { url } = await rig.startServer('redis');
  const build = await rig.startWorker('Ringway cache').call('buildFilter', url, capacity, errorRate);
  const title = `Filter of ${formatCount(capacity)} keys`;
  return [
    {
      title: `${title}: peak live memory of a build, against its own size`,
      value: build.liveBytes / ownBytes,
      unit: '×',
      atMost: 2,
      detail: `${megabytes(build.liveBytes)} against ${megabytes(ownBytes)}`,
    },
    {
      title: `${title}: growth of the peak resident size`,
      value: build.residentBytes / MB,
      unit: ' MB',
      detail: 'garbage included',
    },
  ];
};

function scalingCase(words: readonly string[], measure: Measure): Case {
  return {
    suite: 'scaling',
    words,
    run: async (rig, settings) => (await measure(rig, settings)).map((figure) => ({ kind: 'figure', ...figure })),
  };
}

export const SCALING: readonly Case[] = [
  ...GROWTH,
  ...SUBJECTS.map(([word, client, backend]) => scalingCase(['heap', word], endurance(client, backend))),
  scalingCase(['frozen'], frozenNode),
  scalingCase(['nodes'], wideRouter),
  scalingCase(['ring'], ringBuild),
  scalingCase(['import'], firstRead),
  scalingCase(['filter'], filterBuild),
];
