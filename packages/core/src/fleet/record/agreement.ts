import type { Node } from '../../node/node.ts';
import { digestOf } from './format.ts';
import { conflicts, outruns } from './lineage.ts';
import { mergeNews } from './namespaces.ts';
import { hasHalf, hasMajority, LEAST_TO_EJECT, noQuorum } from './quorum.ts';
import { ejectedFrom, type FleetRecord, readFleet, type Side, sidesOf } from './record.ts';
import type { Round } from './round.ts';
import { assert, draft, reset, restore } from './steps.ts';

/** What a process brings to a round. */
export interface Participant {
  /** The last record that it found on every node that answered. */
  readonly known: FleetRecord | undefined;
  /** Its own list: where else to look for a record, and the first fleet if there is none. */
  readonly own: Side | undefined;
  /** The settings of a record that it makes. */
  readonly leaseMs: number;
  readonly ejects: FleetRecord['ejects'];
  readonly makesRecord: boolean;
  /** Whether the others have had time to eject the node from that record's fleet while this process had no view. */
  mayHaveMissedEjection(record: FleetRecord, node: Node): boolean;
  isLeased(): boolean;
}

/**
 * Finds the highest record, mends it or makes the first, and puts it on every node that answers and takes it. Gives
 * `undefined` if the round must start again, as when another process wrote first.
 */
export async function agree(round: Round, participant: Participant): Promise<FleetRecord | undefined> {
  const records = await round.find(participant.known, participant.own);
  if (!records) return undefined;
  const [highest] = records;
  round.checkObjections(highest ? await round.nodesOf(highest) : round.copies.nodes);
  if (!highest) {
    const first = await draftFirst(round, participant);
    return participant.makesRecord ? round.publish(undefined, first) : first;
  }
  const mended = await mend(round, highest, records, participant);
  if (mended !== highest) {
    const published = await round.publish(highest, mended);
    // A process that cannot write follows the highest copy, unless that must not be used.
    if (!published || mended.pending || (await round.isHeld(mended))) return published;
  }
  return (await round.copies.repair(highest, await round.nodesOf(highest))) ? highest : undefined;
}

async function draftFirst(round: Round, { own, leaseMs, ejects }: Participant): Promise<FleetRecord> {
  if (!own || !round.answers(round.copies.nodes)) throw round.silence();
  // A short list has `ejects` too: once it has grown, a node that dies first would keep that from being set.
  const record = { ...draft(own, leaseMs, round.now()), ejects };
  // The silent nodes may hold a record, and a rival to it would cost the fleet its entries.
  if (!(await hasHalf(round, record, own, round.copies.answers))) throw noQuorum(round);
  return record;
}

/** What must replace the highest record before anyone routes by it. */
async function mend(
  round: Round,
  highest: FleetRecord,
  records: readonly FleetRecord[],
  participant: Participant,
): Promise<FleetRecord> {
  const { known, isLeased } = participant;
  const leased = isLeased() ? known : undefined;
  const rivals = records.filter((each) => conflicts(each, highest) || (each === leased && outruns(highest, each)));
  if (rivals.length > 0) return startGeneration(round, highest, rivals);
  if (highest.pending) return highest;
  if (!isLeased() && (await mayHideEjection(round, highest, participant))) return startGeneration(round, highest);
  const merged = mergeNews(highest, records, round.now());
  if (!isLeased() && (await isUnattested(round, highest))) {
    // A pause would make a test suite that flushes its one server bypass the cache after every idle moment.
    const hasOnlyHadOne = (await round.members.idsOf(...highest.links, ...sidesOf(highest))).length === 1;
    return hasOnlyHadOne ? assert(merged, round.now()) : restore(merged);
  }
  const assertedAt = Math.max(...records.map((record) => (record.pending ? 0 : record.assertedAt)));
  return assertedAt > highest.assertedAt ? assert(merged, assertedAt) : merged;
}

async function startGeneration(round: Round, highest: FleetRecord, rivals: FleetRecord[] = []): Promise<FleetRecord> {
  const { members } = round;
  const all = [highest, ...rivals];
  const sides = all.flatMap(sidesOf);
  const ids = await Promise.all(sides.map((side) => members.idsOf(side)));
  // A reset that named another environment's fleet would lead every process there.
  const inUse = sides.filter((_, index) => !ids[index]?.some((id) => members.isForeign(id)));
  return reset(await likeliest(round, all), all, inUse, digestOf(highest).slice(0, 8), round.now());
}

/**
 * Whether a majority may have ejected some node, and then forgotten. That node may be silent, or have lost its copy
 * too: once the record has been put back, nothing would keep its old entries out.
 *
 *     a, b:  eject c, confirm a delete, restart empty
 *     c:     cut off                                   returns with the old record and the old entry
 */
async function mayHideEjection(round: Round, record: FleetRecord, participant: Participant): Promise<boolean> {
  const { members, copies } = round;
  const fleet = readFleet(record);
  const nodes = await members.nodesOf(fleet);
  const isIn = (node: Node): boolean => !ejectedFrom(fleet).includes(node.id);
  const remembers = (node: Node): boolean => Boolean(copies.on(node)?.record && !copies.on(node)?.isRolledBack);
  const hasForgotten = (node: Node): boolean => copies.answers(node) && !remembers(node);
  if (!record.ejects || !nodes.some(hasForgotten)) return false;
  // A group is one member, however many of its shards hold the record.
  if ((await members.idsOf(fleet)).length < LEAST_TO_EJECT) return false;
  const mayHaveEjected = (node: Node): boolean => hasForgotten(node) || (!copies.answers(node) && isIn(node));
  for (const suspect of nodes.filter((node) => isIn(node) && participant.mayHaveMissedEjection(record, node))) {
    if (await hasMajority(round, record, fleet, (node) => node !== suspect && mayHaveEjected(node))) return true;
  }
  return false;
}

/** Whether the nodes that would know of a later record have forgotten: all of them, or most with the rest silent. */
async function isUnattested(round: Round, record: FleetRecord): Promise<boolean> {
  const copies = (await round.members.nodesOf(readFleet(record))).map((node) => round.copies.on(node));
  const held = copies.filter((copy) => copy?.record && copy.record.pending !== 'draft' && !copy.isRolledBack).length;
  const silent = copies.filter((copy) => !copy).length;
  return held + silent < copies.length && (held === 0 || (silent > 0 && 2 * held < copies.length));
}

/** Of rival records, the one whose fleet to keep: one that answers, was chosen last, or else was there first. */
async function likeliest(round: Round, records: readonly FleetRecord[]): Promise<FleetRecord> {
  const living: FleetRecord[] = [];
  for (const record of records) {
    const nodes = await round.members.nodesOf(readFleet(record));
    await round.read(nodes);
    if (round.answers(nodes)) living.push(record);
  }
  const chosenAt = (record: FleetRecord): number => (readFleet(record).epoch > 0 ? readFleet(record).since : 0);
  living.sort((a, b) => chosenAt(b) - chosenAt(a) || a.assertedAt - b.assertedAt);
  return living[0] ?? (records[0] as FleetRecord);
}
