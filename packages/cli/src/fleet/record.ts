import type { NodeAddress } from '@ringway/contract';
import { type Copy, destination, digestOf, type FleetRecord, newFleet, oldFleet, type Side } from '@ringway/core';
import { Coordination, isCoordinated, openFleet } from '@ringway/wiring';
import type { Context } from '../command.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { type CacheConfiguration, environmentSecret } from './read-url.ts';
import type { Server } from './servers.ts';

/** How one node's copy compares with the highest record. */
export type Standing = 'agrees' | 'differs' | 'missing' | 'silent' | NonNullable<Copy['objection']>;

export interface RecordReport {
  /** The key under which the nodes hold it. */
  readonly key: string;
  readonly found: boolean;
  readonly generation: number | undefined;
  readonly epoch: number | undefined;
  readonly phase: string | undefined;
  /** The fleet, or the one that a change leads to. */
  readonly fleet: string | undefined;
  readonly previous: string | undefined;
  /** The fleet that a waiting proposal asks for. */
  readonly next: string | undefined;
  readonly viewLeaseMs: number | undefined;
  readonly copies: readonly { readonly node: string; readonly standing: Standing }[];
}

export interface OpenRecord {
  readonly coordination: Coordination;
  /** The nodes that the URL lists, or that its discovery finds. */
  readonly nodes: readonly NodeAddress[];
  /** Reads every copy, and writes nothing. */
  read(): Promise<{ record: FleetRecord | undefined; report: RecordReport }>;
  close(): Promise<void>;
}

const COMPLAINTS: Record<Exclude<Standing, 'agrees'>, string> = {
  differs: 'holds another record; the next process that takes a call repairs that',
  missing: 'has no copy; the next process that takes a call repairs that',
  silent: 'does not answer',
  signed: 'holds a signed record; set RINGWAY_FLEET_SECRET',
  unsigned: 'holds a record that is not signed, although a fleetSecret is given',
  'another secret': 'holds a record that is signed with another fleetSecret',
  'a later format': 'holds a record of a later version of Ringway',
};

export function urlOfSide({ url, ring }: Side): string {
  return ring === '' ? url : `${url}?${ring}`;
}

/** Connects to the fleet of `servers` as its processes would, but takes no part in it yet. */
export async function openRecord(
  configuration: CacheConfiguration,
  servers: readonly Server[],
  context: Pick<Context, 'env'>,
): Promise<OpenRecord> {
  const listed = servers.filter(({ role }) => role === 'fleet');
  const nodes = configuration.settings.discover ? listed.map(({ address }) => address) : configuration.nodes;
  const { timeoutMs, connectTimeoutMs, tls: firstTls } = (listed[0] as Server).settings;
  // Each node brings its own name.
  const { servername: _, ...tls } = firstTls ?? {};
  const settings = {
    ...configuration.settings,
    timeout: timeoutMs,
    connectTimeout: connectTimeoutMs,
    tls,
    fleetSecret: configuration.settings.fleetSecret ?? environmentSecret(context),
  };
  const still = { ...settings, discover: undefined, coordinate: false };
  const { fleet } = await openFleet({ ...configuration, nodes, settings: still }, 'router');
  // The report names each node that fails.
  fleet.events.on('error', () => {});
  fleet.events.open();
  const coordination = new Coordination(fleet, { ...configuration, nodes, settings }, nodes);
  async function read(): Promise<{ record: FleetRecord | undefined; report: RecordReport }> {
    const { record, copies } = await coordination.coordinator.inspect();
    const standings = copies.map(({ node, copy }) => ({ node, standing: standingOf(copy, record) }));
    return { record, report: reportOf(coordination.key, record, standings) };
  }
  return { coordination, nodes, read, close: () => fleet.close() };
}

function standingOf(copy: Copy | undefined, highest: FleetRecord | undefined): Standing {
  if (!copy) return 'silent';
  if (!copy.record || !highest) return copy.objection ?? 'missing';
  return digestOf(copy.record) === digestOf(highest) ? 'agrees' : 'differs';
}

function reportOf(key: string, record: FleetRecord | undefined, copies: RecordReport['copies']): RecordReport {
  const previous = record && oldFleet(record);
  return {
    key,
    found: record !== undefined,
    generation: record?.generation,
    epoch: record?.epoch,
    phase: record?.phase,
    fleet: record && urlOfSide(newFleet(record)),
    previous: previous && urlOfSide(previous),
    next: record?.next || record?.abandoned ? urlOfSide(destination(record)) : undefined,
    viewLeaseMs: record?.leaseMs,
    copies,
  };
}

/** What is wrong with each copy that does not agree. A fleet without any record lacks none. */
export function complaintsOf({ found, copies }: RecordReport): { node: string; complaint: string }[] {
  return copies.flatMap(({ node, standing }) =>
    standing === 'agrees' || (standing === 'missing' && !found) ? [] : { node, complaint: COMPLAINTS[standing] },
  );
}

export function showRecord(report: RecordReport, terminal: Terminal): void {
  const { key, found, generation, epoch, phase, fleet, previous, next } = report;
  terminal.line();
  if (found)
    terminal.line(`Record ${key}: generation ${generation}, epoch ${epoch}, ${phase ? `in ${phase}` : 'at rest'}`);
  else terminal.line(`No record can be read under ${key}. The first process that coordinates makes one.`);
  for (const [label, url] of Object.entries({ From: previous, [previous ? 'To' : 'Fleet']: fleet, Next: next })) {
    if (url) terminal.line(`  ${label.padEnd(6)}${url}`);
  }
  for (const { node, complaint } of complaintsOf(report)) {
    terminal.line('  ', { text: node, style: 'yellow' }, ` ${complaint}`);
  }
}

/** The record of a URL that asks for one. */
export async function readRecord(
  configuration: CacheConfiguration,
  servers: readonly Server[],
  context: Context,
): Promise<RecordReport | undefined> {
  if (!isCoordinated(configuration.settings, 'cache')) return undefined;
  const open = await openRecord(configuration, servers, context);
  return (await open.read().finally(open.close)).report;
}
