import type { Emitter } from '../../emitter.ts';
import type { Directory } from './directory.ts';
import { canEject, judgeNodes, settlesOnEjecting } from './ejection.ts';
import { leftoversIn } from './leftovers.ts';
import {
  destination,
  ejectedFrom,
  type FleetRecord,
  isBoundFor,
  isMoving,
  type List,
  newFleet,
  type Proposal,
  sidesOf,
  urlOfList,
  withEjected,
} from './record.ts';
import type { Round } from './round.ts';
import { propose, revise } from './steps.ts';
import { Wishes } from './wishes.ts';

export interface UpkeepSettings extends Pick<Proposal, 'announceForMs' | 'switchForMs'> {
  readonly settleForMs: number;
  readonly ejectAfterMs: number;
  /** Whether discovery supplies this process's list. */
  readonly discovers: boolean;
  readonly isRouter: boolean;
}

/** The changes that nobody orders: a deployment's, and the ejection and return of a node. */
export class Upkeep {
  readonly wishes: Wishes;
  readonly settings: UpkeepSettings;
  /** How soon a vote on a node may come to something. Until then even an idle process goes on with its rounds. */
  leftMs = Infinity;
  readonly #directory: Directory;
  readonly #events: Emitter;
  /** The wish that was last refused, and when to check it again. */
  #refused: { readonly url: string; readonly until: number } | undefined;

  constructor(directory: Directory, events: Emitter, settings: UpkeepSettings) {
    this.wishes = new Wishes(directory, events, settings.discovers);
    this.#directory = directory;
    this.#events = events;
    this.settings = settings;
  }

  /** Casts this process's votes, and gives the record that they lead to, which mostly is the same. */
  async next(record: FleetRecord, round: Round): Promise<FleetRecord> {
    const { announceForMs, switchForMs, settleForMs, isRouter } = this.settings;
    if (isRouter && !record.routers && !record.pending) return revise(record, { routers: true });
    // A node that returns would bring a router's old values back, which only a router may choose to risk.
    const ejectAfterMs = record.routers && !isRouter ? Infinity : this.settings.ejectAfterMs;
    const ejects = ejectAfterMs < Infinity;
    // A busy process votes once in half a lease, and must be heard within the period.
    const settleMs = Math.max(settleForMs, 2 * record.leaseMs);
    const { ejected, leftMs } = await judgeNodes(record, round, ejectAfterMs);
    this.leftMs = leftMs;
    const list = await this.wishes.next(record, round, settleMs);
    // What a command or discovery has asked for is not replaced.
    if (record.pending || record.next || record.abandoned) return record;

    if (record.ejects && ejectAfterMs < record.ejects.afterMs) {
      // A process that has just lost its view counts on the longer wait.
      const from = Math.max(record.ejects.from ?? 0, round.now() + record.ejects.afterMs);
      return revise(record, { ejects: { afterMs: ejectAfterMs, from } });
    }
    const pace = { announceForMs, switchForMs, discovered: false, automatic: true };
    if (list && !(await this.#isRefused(record, list, round, settleMs))) {
      return proposeList(record, { ...list, ...pace }, round, this.#directory);
    }
    const { url, ring, voucher } = destination(record);
    if (ejected) return propose(record, withEjected({ url, ring, voucher, ...pace, announceForMs: 0 }, ejected));
    if (await settlesOnEjecting(record, round, ejects, settleMs)) {
      return revise(record, { ejects: ejects ? { afterMs: ejectAfterMs } : undefined });
    }
    return (await round.members.idsOf(newFleet(record))).length > 1 ? this.#vouch(record) : record;
  }

  async #isRefused(record: FleetRecord, list: List, { members, now }: Round, pauseMs: number): Promise<boolean> {
    const url = urlOfList(list);
    const known = this.#refused?.url === url ? this.#refused : undefined;
    if (known && now() < known.until) return true;
    const refusal = await leftoversIn(record, list, members, this.#directory);
    this.#refused = refusal && { url, until: now() + pauseMs };
    if (refusal && !known) this.#events.alert(refusal);
    return refusal !== undefined;
  }

  /** Adds the voucher that a record lacks if it was made without this process's login. */
  #vouch(record: FleetRecord): FleetRecord {
    const fleet = newFleet(record);
    const voucher = isMoving(record) || fleet.voucher ? undefined : this.#directory.voucherFor(fleet);
    return voucher ? revise(record, { links: record.links.with(-1, { ...fleet, voucher }) }) : record;
  }
}

/** Every new list enters the record here. It leaves ejected nodes ejected, as far as it can do without them. */
export async function proposeList(
  record: FleetRecord,
  proposal: Proposal,
  round: Round,
  directory: Directory,
): Promise<FleetRecord> {
  if (isBoundFor(record, proposal)) return record;
  const listed = await round.members.idsOf(proposal);
  const ejected = ejectedFrom(destination(record)).filter((id) => listed.includes(id));
  const vouched = { ...proposal, voucher: directory.voucherFor(proposal) };
  const proposed = propose(record, withEjected(vouched, canEject(ejected.length, listed.length) ? ejected : []));
  if (proposed === record) return record;
  const inherited = directory.aliases.inheritedAfter(record, await round.members.idsOf(...sidesOf(record)), directory);
  return { ...proposed, inherited: inherited.length > 0 ? inherited : undefined };
}
