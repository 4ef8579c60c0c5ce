import { type NodeAddress, SERVER_NOTE_KEY } from '@ringway/contract';
import { type Fleet, type FleetRecord, parseNote } from '@ringway/core';
import { Coordination, isCoordinated, openFleet } from '@ringway/wiring';
import type { CacheConfiguration } from './read-url.ts';
import { type NodeNote, type RecordReport, reportOf } from './record-report.ts';
import type { Server } from './servers.ts';

export interface OpenRecord {
  readonly coordination: Coordination;
  /** The nodes that the URL lists, or that its discovery finds. */
  readonly nodes: readonly NodeAddress[];
  /** Reads every copy, and writes nothing. */
  read(): Promise<{ record: FleetRecord | undefined; report: RecordReport }>;
  close(): Promise<void>;
}

/**
 * Connects to the fleet of `servers` as its processes would, but takes no part in it yet. A command that will write the
 * record must notice a server that has gone back in time, as a cache does, which writes to that server too.
 */
export async function openRecord(
  configuration: CacheConfiguration,
  servers: readonly Server[],
  willWrite = false,
): Promise<OpenRecord> {
  const { settings } = configuration;
  const listed = servers.filter(({ role }) => role === 'fleet');
  const nodes = settings.discover ? listed.map(({ address }) => address) : configuration.nodes;
  const still = { ...settings, discover: undefined, coordinate: false };
  const { fleet } = await openFleet({ ...configuration, nodes, settings: still }, willWrite ? 'cache' : 'router');
  // The report names each node that fails.
  fleet.events.on('error', () => {});
  fleet.events.open();
  const coordination = new Coordination(fleet, { ...configuration, nodes }, nodes);
  async function read(): Promise<{ record: FleetRecord | undefined; report: RecordReport }> {
    const isWatched = !nodes[0]?.group && !settings.trustRestarts;
    const [inspection, notes] = await Promise.all([
      coordination.coordinator.inspect(),
      isWatched ? readNotes(fleet) : [],
    ]);
    return { record: inspection.record, report: reportOf(coordination.key, inspection, notes) };
  }
  return { coordination, nodes, read, close: () => fleet.close() };
}

/** Leaves out the nodes that do not answer. */
async function readNotes({ route }: Fleet): Promise<NodeNote[]> {
  const reads = route.nodes
    .filter(({ backend }) => backend === 'redis')
    .map(async (node) => ({ node: node.name, note: parseNote(`${(await node.get(SERVER_NOTE_KEY))?.bytes}`) }));
  return (await Promise.allSettled(reads)).flatMap((read) => (read.status === 'fulfilled' ? read.value : []));
}

/** The fleet's record, unless the fleet is fixed or lives inside each process. */
export async function readRecord(
  configuration: CacheConfiguration,
  servers: readonly Server[],
): Promise<RecordReport | undefined> {
  if (!isCoordinated(configuration.settings, 'cache') || configuration.nodes[0]?.backend === 'memory') return undefined;
  const open = await openRecord(configuration, servers);
  return (await open.read().finally(open.close)).report;
}
