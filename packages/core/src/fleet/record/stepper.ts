import { RingwayError } from '@ringway/contract';
import type { Directory } from './directory.ts';
import { routeAlike } from './lineage.ts';
import { allowsStep, hasMajority } from './quorum.ts';
import { type FleetRecord, isBoundFor, type Proposal } from './record.ts';
import type { Round } from './round.ts';
import { assert, begin } from './steps.ts';
import { strikeDead, Timetable } from './timetable.ts';
import { proposeList, type Upkeep } from './upkeep.ts';
import type { Moment, ViewLease } from './view-lease.ts';

/** What a process may add to a record in one round. */
export interface Intent {
  /** When the round began. */
  readonly sent: Moment;
  /** The record that the process's view lease is on. */
  readonly known: FleetRecord | undefined;
  readonly proposal: Proposal | undefined;
  readonly upkeep: Upkeep | undefined;
  readonly addNews: (record: FleetRecord, now: number) => FleetRecord;
}

/** Carries a record on: it takes each step that is due, and that enough nodes answer for. */
export class Stepper {
  readonly #lease: ViewLease;
  readonly #directory: Directory;
  readonly #timetable = new Timetable();

  constructor(lease: ViewLease, directory: Directory) {
    this.#lease = lease;
    this.#directory = directory;
  }

  /** When the next step is due, on the monotonic clock. */
  get dueAt(): number {
    return this.#timetable.dueAt;
  }

  /** Gives the last record that it has published, or `undefined` if another process wrote first. */
  async run(found: FleetRecord, round: Round, intent: Intent): Promise<FleetRecord | undefined> {
    let record = found;
    // Without a majority this round casts no vote, and an earlier round's deadline must not set the pace for ever.
    if (intent.upkeep) intent.upkeep.leftMs = Infinity;
    // A proposal may lead away from a fleet of which no node is left.
    while (intent.proposal || (await round.isHeld(record))) {
      const next = await this.#next(record, round, intent);
      if (next === record) break;
      if (!(await round.publish(record, next))) return undefined;
      // Nodes that are too full to take the next record still serve under this one.
      if (!(await round.isHeld(next))) break;
      record = next;
    }
    return record;
  }

  async #next(record: FleetRecord, round: Round, intent: Intent): Promise<FleetRecord> {
    const { sent, known, proposal, upkeep, addNews } = intent;
    const now = this.#lease.moment();
    // A process whose lease has not lapsed cannot have slept through a change.
    const isConfirmed = record.pending === 'restored' && this.#lease.isValid && known && routeAlike(record, known);
    if (record.pending === 'draft' || isConfirmed) return assert(record, record.assertedAt);
    const { answers } = round.copies;
    let wanted = record;
    if (proposal && !(await refusalOf(proposal, record, round))) {
      wanted = await proposeList(record, proposal, round, this.#directory);
    } else if (upkeep && (await allowsStep(round, record, answers))) {
      wanted = await upkeep.next(record, round);
    }
    if (await allowsStep(round, wanted, answers))
      wanted = addNews(await strikeDead(begin(wanted, now.wall), round), now.wall);
    return wanted === record ? this.#timetable.next(record, round, sent, now) : wanted;
  }
}

/** Refuses a proposal whose fleet could take no step. */
export async function refusalOf(
  proposal: Proposal,
  record: FleetRecord,
  round: Round,
): Promise<RingwayError | undefined> {
  const { answers, failure } = round.copies;
  if (isBoundFor(record, proposal) || (await hasMajority(round, record, proposal, answers))) return undefined;
  const message = `Nothing was changed, since no more than half of the nodes of ${proposal.url} answer`;
  return new RingwayError('UNAVAILABLE', message, { node: proposal.url, cause: failure });
}
