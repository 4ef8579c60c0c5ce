import {
  type Copy,
  changesIn,
  DOWN,
  destination,
  digestOf,
  ejectedFrom,
  type FleetRecord,
  isUnsteady,
  type Note,
  newFleet,
  nodeId,
  oldFleet,
  type RecordReading,
  urlOfList,
  WISH,
} from '@ringway/core';
import { parseFleetUrl } from '@ringway/options';
import { nodeName } from '@ringway/ring';
import type { Terminal } from '../terminal/terminal.ts';

/** How one node's copy compares with the highest record. */
export type Standing = 'agrees' | 'differs' | 'missing' | 'silent' | NonNullable<Copy['objection']>;

/** The entries of `name` from up to `time` are ignored. */
export interface Floor {
  readonly of: 'fleet' | 'node' | 'namespace';
  readonly name: string | undefined;
  readonly time: string;
  readonly cause: string;
}

/** What a Redis node says about its server, if anything. */
export interface NodeNote {
  readonly node: string;
  readonly note: Note | undefined;
}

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
  /** The lists that running processes have in their URLs, for as long as any differs from the fleet. */
  readonly wishes: readonly { readonly url: string; readonly since: string }[];
  /** The nodes that processes cannot reach, and that may be ejected. */
  readonly down: readonly { readonly node: string; readonly since: string }[];
  readonly ejected: readonly string[];
  readonly floors: readonly Floor[];
  /** The Redis nodes whose return to older data would go unnoticed, and why. */
  readonly unwatched: readonly { readonly node: string; readonly cause: string }[];
  readonly copies: readonly { readonly node: string; readonly standing: Standing }[];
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

export function reportOf(
  key: string,
  { record, copies, votes }: RecordReading,
  notes: readonly NodeNote[],
): RecordReport {
  const previous = record && oldFleet(record);
  const nameOf = namesIn(record);
  const ejected = record ? ejectedFrom(newFleet(record)) : [];
  const live = votes.filter(({ until }) => until > Date.now()).sort((a, b) => a.since - b.since);
  const wishes = live.filter(({ subject }) => subject === WISH);
  const isContested = record && wishes.some(({ choice }) => choice !== urlOfList(destination(record)));
  return {
    key,
    found: record !== undefined,
    generation: record?.generation,
    epoch: record && changesIn(record),
    phase: record?.phase,
    fleet: record && urlOfList(newFleet(record)),
    previous: previous && urlOfList(previous),
    next: record?.next || record?.abandoned ? urlOfList(destination(record)) : undefined,
    viewLeaseMs: record?.leaseMs,
    wishes: (isContested ? wishes : []).map(({ choice, since }) => ({ url: choice, since: timeOf(since) })),
    down: live
      .filter(({ subject, choice }) => choice === DOWN && !ejected.includes(subject))
      .map(({ subject, since }) => ({ node: nameOf(subject), since: timeOf(since) })),
    ejected: ejected.map(nameOf),
    floors: floorsIn(record, notes, nameOf),
    unwatched: notes.flatMap(({ node, note }) => {
      if (!note) return { node, cause: 'no cache has noted its server yet' };
      return isUnsteady(note) ? { node, cause: 'its server shows no steady identity' } : [];
    }),
    copies: copies.map(({ node, copy }) => ({ node, standing: standingOf(copy, record) })),
  };
}

function floorsIn(
  record: FleetRecord | undefined,
  notes: readonly NodeNote[],
  nameOf: (id: string) => string,
): Floor[] {
  const floors: Floor[] = [];
  const add = (of: Floor['of'], name: string | undefined, time: number | undefined, cause: string): void => {
    if (time) floors.push({ of, name, time: timeOf(time), cause });
  };
  add('fleet', undefined, record?.floor, 'the record knows nothing of earlier changes');
  const returns = new Map(record?.links.flatMap((link) => link.returns ?? []).map(({ id, since }) => [id, since]));
  for (const [id, since] of returns) add('node', nameOf(id), since, 'it returned after an ejection');
  for (const { node, note } of notes) add('node', node, note?.floor, 'its server went back in time');
  for (const { path, since } of record?.cleared ?? [])
    add('namespace', `namespace ${path || '(the root)'}`, since, 'it was cleared');
  return floors;
}

/** Gives the name of the node that has an id. */
export function namesIn(record: FleetRecord | undefined): (id: string) => string {
  const nodes = record?.links.flatMap(({ url }) => parseFleetUrl(url).nodes);
  const names = new Map(nodes?.map((node) => [nodeId(node), nodeName(node)]));
  return (id) => names.get(id) ?? id;
}

/** Anyone who can write to a node can put a number there that is no date. */
function timeOf(time: number): string {
  return new Date(time).toJSON() ?? `${time}`;
}

function standingOf(copy: Copy | undefined, highest: FleetRecord | undefined): Standing {
  if (!copy) return 'silent';
  if (!copy.record || !highest) return copy.objection ?? 'missing';
  return digestOf(copy.record) === digestOf(highest) ? 'agrees' : 'differs';
}

/** What is wrong with each copy that does not agree. A fleet without any record lacks none. */
export function complaintsOf({ found, copies }: RecordReport): { node: string; complaint: string }[] {
  return copies.flatMap(({ node, standing }) =>
    standing === 'agrees' || (standing === 'missing' && !found) ? [] : { node, complaint: COMPLAINTS[standing] },
  );
}

/** The wishes, the nodes that are out and the floors, each as a label and a text. */
export function noticesOf({ wishes, down, ejected, floors }: RecordReport): [string, string][] {
  return [
    ...wishes.map(({ url, since }): [string, string] => ['Wanted', `${url} since ${since}`]),
    ...down.map(({ node, since }): [string, string] => ['Down', `${node} since ${since}`]),
    ...ejected.map((node): [string, string] => ['Ejected', `${node}; the others hold its keys until it returns`]),
    ...floors.map(({ name = 'every node', time, cause }): [string, string] => [
      'Floor',
      `${name}: entries up to ${time} are ignored, since ${cause}`,
    ]),
  ];
}

export function showRecord(report: RecordReport, terminal: Terminal): void {
  const { key, found, generation, epoch, phase, fleet, previous, next, unwatched } = report;
  terminal.line();
  if (found)
    terminal.line(`Record ${key}: generation ${generation}, epoch ${epoch}, ${phase ? `in ${phase}` : 'at rest'}`);
  else terminal.line(`No record can be read under ${key}. The first cache that opens makes one.`);
  const lists = Object.entries({ From: previous, [previous ? 'To' : 'Fleet']: fleet, Next: next });
  for (const [label, text] of [...lists, ...noticesOf(report)]) if (text) terminal.line(`  ${label.padEnd(9)}${text}`);
  const doubts = unwatched.map(({ node, cause }) => ({
    node,
    complaint: `keeps its old entries after a restart or a failover, since ${cause}`,
  }));
  for (const { node, complaint } of [...complaintsOf(report), ...doubts]) {
    terminal.line('  ', { text: node, style: 'yellow' }, ` ${complaint}`);
  }
}
