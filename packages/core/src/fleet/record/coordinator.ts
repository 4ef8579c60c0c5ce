import { type CancelTimer, detached, messageOf, RingwayError, systemClock } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { closedError } from '../../refusals.ts';
import type { Fleet } from '../fleet.ts';
import type { RecordStats, View } from '../view.ts';
import { agree } from './agreement.ts';
import type { Lesson } from './aliases.ts';
import { Arranger } from './arrangement.ts';
import type { Copies } from './copies.ts';
import type { Directory } from './directory.ts';
import { RecordFormat } from './format.ts';
import { leftoversIn } from './leftovers.ts';
import { Members } from './members.ts';
import { grantsLease, LEAST_TO_EJECT, noQuorum } from './quorum.ts';
import {
  changesIn,
  destination,
  ejectedFrom,
  type FleetRecord,
  isBoundFor,
  isMoving,
  isSameList,
  newFleet,
  type Proposal,
  progressTo,
  readFleet,
  type Side,
  sidesOf,
} from './record.ts';
import { type Inspection, Round, type RoundTools } from './round.ts';
import { refusalOf, Stepper } from './stepper.ts';
import type { Upkeep } from './upkeep.ts';
import { type Moment, ViewLease } from './view-lease.ts';

/** How often a renewal starts again because another process wrote first. */
const MAX_ROUNDS = 16;
/** How many rounds may outlast the lease that they were to bring, as when the process stalls. */
const MAX_SLOW_ROUNDS = 4;
/** How much less often to try again while each try costs requests. */
const RETRIES_APART = 5;

export interface CoordinatorSettings {
  readonly key: string;
  readonly secret: string | undefined;
  /** The view lease of a record that this process makes. */
  readonly leaseMs: number;
  /** How soon to try again while no node answers. */
  readonly retryMs: number;
  readonly directory: Directory;
}

/** Keeps a fleet routed by its record, under a lease, and carries on whatever change the record is in. */
export class Coordinator implements View {
  /** The last record that every answering node held. */
  record: FleetRecord | undefined;
  /** Set in an application's process. A command has none, so it casts no vote and makes no record. */
  upkeep: Upkeep | undefined;
  readonly #fleet: Fleet;
  readonly #settings: CoordinatorSettings;
  readonly #members: Members;
  readonly #arranger: Arranger;
  readonly #tools: RoundTools;
  readonly #lease: ViewLease;
  readonly #stepper: Stepper;
  /** Are called after each renewal. */
  readonly #listeners = new Set<() => void>();
  #proposal: Proposal | undefined;
  #turns: Promise<unknown> = Promise.resolve();
  #renewal: Promise<void> | undefined;
  #failure: RingwayError | undefined;
  /** What this process routes by while there is no record and it can make none. */
  #unrecorded: FleetRecord | undefined;
  /** The nodes that answered in the last round. */
  #answering: readonly Node[] = [];
  /** The nodes that were silent or voted on in the round that gave the last view lease. */
  #doubted: readonly Node[] = [];
  /** Whether the fleet of that view ejects, and has enough members for it. */
  #mayEject = false;
  /** The first failure of a node in the last round. Nodes report their own failures. */
  #nodeFailure: RingwayError | undefined;
  /** Whether the next call renews the lease. */
  #isRenewalDue = false;
  #cancelTimer: CancelTimer | undefined;
  #closed = false;

  constructor(fleet: Fleet, settings: CoordinatorSettings) {
    this.#fleet = fleet;
    this.#settings = settings;
    this.#members = new Members(fleet, settings.directory);
    this.#arranger = new Arranger(fleet, settings.directory);
    this.#tools = {
      key: settings.key,
      format: new RecordFormat(settings.key, settings.secret),
      members: this.#members,
      now: () => fleet.clock.now(),
      recognise: (copies) => this.#recognise(copies),
    };
    this.#lease = new ViewLease(fleet.clock);
    this.#stepper = new Stepper(this.#lease, settings.directory);
  }

  get checkAt(): number {
    return this.#lease.halfAt;
  }

  isCurrent(): boolean {
    if (this.#isRenewalDue) void this.renew();
    return this.#lease.isValid;
  }

  /** A renewal serves every caller, so it does not run in the async context of the one that starts it. */
  renew(): Promise<void> {
    this.#renewal ??= detached(() =>
      this.#renew().finally(() => {
        this.#renewal = undefined;
        this.#fleet.namespaces.endRound(this.#failure !== undefined || !this.record);
        for (const listener of this.#listeners) listener();
      }),
    );
    return this.#renewal;
  }

  stats(): RecordStats | undefined {
    if (!this.record) return undefined;
    const { generation, leaseMs } = this.record;
    const epoch = changesIn(this.record);
    const ejected = this.#fleet.namesOf(ejectedFrom(readFleet(this.record)));
    const problem = this.#fleet.suspension?.message;
    return { generation, epoch, viewLeaseMs: leaseMs, problem, ...(ejected.length > 0 && { ejected }) };
  }

  /** The nodes of `side` that do not answer. */
  async silentIn(side: Side): Promise<Node[]> {
    const { copies } = new Round(this.#tools);
    await copies.read(await this.#members.nodesOf(side));
    return copies.silent;
  }

  /** Whether `side` lists more nodes that answer than the record's newest list, or as many and fewer that do not. */
  async isBetter(side: Side): Promise<boolean> {
    const { url, ring } = destination(this.record as FleetRecord);
    const count = async (list: Side): Promise<{ silent: number; answering: number }> => {
      const silent = (await this.silentIn(list)).length;
      return { silent, answering: (await this.#members.nodesOf(list)).length - silent };
    };
    const [ours, theirs] = await Promise.all([count(side), count({ url, ring })]);
    return (ours.answering - theirs.answering || theirs.silent - ours.silent) > 0;
  }

  /** Finds the highest record from this process's own list, and writes nothing. */
  async inspect(): Promise<Inspection> {
    for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) {
      const inspection = await new Round(this.#tools).inspect(this.#settings.directory.own() as Side);
      if (inspection) return inspection;
    }
    throw contended();
  }

  /** Resolves once the record has the proposal as its newest list. This process's proposals take turns. */
  propose(proposal: Proposal): Promise<void> {
    const turn = this.#turns.then(async () => {
      // A fleet that cannot be built is the caller's error, and no reason to doubt the record.
      await this.#members.nodesOf(proposal);
      const refusal =
        this.record && (await leftoversIn(this.record, proposal, this.#members, this.#settings.directory));
      if (refusal) throw refusal;
      // A renewal that is under way may be past the point where it looks for a proposal.
      await this.#renewal;
      this.#proposal = proposal;
      await this.renew();
      const isRecorded = this.#proposal === undefined;
      this.#proposal = undefined;
      if (!isRecorded) throw this.#failure ?? closedError();
    });
    this.#turns = turn.catch(() => {});
    return turn;
  }

  /** Proposes, and resolves once reads use the proposed fleet. */
  async change(proposal: Proposal): Promise<void> {
    await this.propose(proposal);
    // The record's own epoch also counts clears, and so can be past that of the change.
    const { epoch } = newFleet(this.record as FleetRecord);
    await this.until((record) => {
      const progress = progressTo(record, proposal, epoch);
      if (progress !== 'replaced') return progress === 'read';
      throw new RingwayError('CONTENDED', 'A later proposal for the fleet has replaced this one');
    });
  }

  /** Resolves once `test` passes the record, and keeps the process alive until then. */
  until(test: (record: FleetRecord) => boolean): Promise<void> {
    const letGo = systemClock.setTimer(Infinity, () => {});
    let listener = (): void => {};
    return new Promise<void>((resolve, reject) => {
      listener = () => {
        try {
          if (this.#closed) throw closedError();
          if (this.#failure?.code === 'MISCONFIGURED') throw this.#failure;
          if (this.record && test(this.record)) resolve();
        } catch (error) {
          reject(error);
        }
      };
      this.#listeners.add(listener);
      listener();
    }).finally(() => {
      letGo();
      this.#listeners.delete(listener);
    });
  }

  close(): void {
    this.#closed = true;
    this.#cancelTimer?.();
    this.#fleet.namespaces.endRound(true);
    for (const listener of this.#listeners) listener();
  }

  async #renew(): Promise<void> {
    this.#cancelTimer?.();
    this.#isRenewalDue = false;
    let sent = this.#lease.moment();
    try {
      let slowRounds = 0;
      for (let rounds = 1; ; rounds++) {
        const isAgreed = await this.#playRound(sent);
        if (isAgreed && (this.#lease.isValid || this.record?.pending)) break;
        if (isAgreed && ++slowRounds === MAX_SLOW_ROUNDS)
          throw new RingwayError('TIMEOUT', "Reading the fleet's record took longer than viewLease");
        if (rounds === MAX_ROUNDS) throw contended();
        sent = this.#lease.moment();
      }
      this.#failure = undefined;
    } catch (thrown) {
      this.#fail(thrown);
    }
    this.#schedule(sent);
  }

  /** Says whether the nodes agree. A lease is taken only on a record that the answering nodes were found or made to hold. */
  async #playRound(sent: Moment): Promise<boolean> {
    if (this.#closed) throw closedError();
    const round = new Round(this.#tools);
    const proposal = this.#proposal;
    const addNews = this.#fleet.namespaces.beginRound();
    const afterMs = this.upkeep?.settings.ejectAfterMs ?? Infinity;
    let inUse: Node[] | undefined;
    try {
      if (proposal) await round.read(await this.#members.nodesOf(proposal));
      let record = await agree(round, {
        known: this.record,
        own: this.#ownList(),
        leaseMs: this.#settings.leaseMs,
        ejects: afterMs < Infinity ? { afterMs } : undefined,
        makesRecord: this.upkeep !== undefined,
        mayHaveMissedEjection: (highest, node) => this.#mayHaveMissedEjection(highest, node),
        isLeased: () => this.#lease.isValid,
      });
      record &&= await this.#stepper.run(record, round, {
        sent,
        known: this.record,
        proposal,
        upkeep: this.upkeep,
        addNews,
      });
      if (!record) return false;
      const isRecorded = proposal && isBoundFor(record, proposal) && (await round.isHeld(record));
      if (isRecorded && this.#proposal === proposal) this.#proposal = undefined;
      await this.#follow(record, round, sent);
      await round.votes.write(await round.nodesOf(record));
      const own = this.#ownList();
      inUse = await this.#members.nodesOf(...sidesOf(record), ...(own ? [own] : []));
      if (proposal && !isRecorded) throw (await refusalOf(proposal, record, round)) ?? round.silence();
      return true;
    } finally {
      this.#answering = round.copies.nodes.filter(round.copies.answers);
      this.#nodeFailure = round.copies.failure;
      this.#fleet.keep(inUse ?? round.copies.nodes);
    }
  }

  #mayHaveMissedEjection({ assertedAt, ejects }: FleetRecord, node: Node): boolean {
    // A vote that had begun may have been about to fall due, and a veto about to run out.
    if (this.#doubted.includes(node)) return true;
    // A record that has just been made may be on its way to the other nodes.
    return Math.min(this.#lease.lapsedMs, this.#fleet.clock.now() - assertedAt) >= (ejects?.afterMs ?? 0);
  }

  /** The hosts of a list that a command has replaced may be gone for good, so they are no longer asked. */
  #ownList(): Side | undefined {
    const { record, upkeep } = this;
    const isReplaced = record && !upkeep?.wishes.wantedIn(record);
    return isReplaced ? undefined : this.#settings.directory.own();
  }

  async #recognise(copies: Copies): Promise<Lesson> {
    const { directory } = this.#settings;
    const lesson = await directory.aliases.learn(copies, this.#members, directory);
    if (lesson !== 'another record') return lesson;
    // The new record knows nothing of the fences in the one that this process remembers.
    if (this.record?.epoch) this.#fleet.fences.distrustUpTo(this.#fleet.clock.now());
    this.record = undefined;
    this.#lease.revoke();
    return lesson;
  }

  async #follow(record: FleetRecord, round: Round, sent: Moment): Promise<void> {
    if (record.pending === 'draft' && !this.record && round.answers(round.copies.nodes)) {
      if (await round.isHeld(record)) throw round.silence();
      // No node has a record, and this process has made none. The next round looks again.
      const isKnown = this.#unrecorded && isSameList(readFleet(this.#unrecorded), readFleet(record));
      if (!isKnown) this.#unrecorded = record;
      return this.#route(this.#unrecorded as FleetRecord, sent);
    }
    if (!(await round.isHeld(record)) || record.pending === 'draft') throw round.silence();
    if (record.pending) {
      this.record = record;
      this.#lease.revoke();
      const cause = record.pending === 'reset' ? 'disagreed about the fleet' : "lost the fleet's record";
      this.#suspend(new RingwayError('UNAVAILABLE', `The nodes have ${cause}, so they are not used for one viewLease`));
      return;
    }
    if (!(await grantsLease(round, record))) {
      // After a command, this process goes on to take the steps that lead to a fleet with a quorum.
      if (isMoving(record) && !this.#lease.isValid) this.record = record;
      throw noQuorum(round);
    }
    const memberIds = await this.#members.idsOf(...sidesOf(record));
    this.#settings.directory.aliases.keepFor(memberIds);
    this.#mayEject = Boolean(record.ejects) && memberIds.length >= LEAST_TO_EJECT;
    const isVotedOn = ({ id }: Node): boolean => round.votes.all.some(({ subject }) => subject === id);
    this.#doubted = [...round.copies.silent, ...round.copies.nodes.filter(isVotedOn)];
    await this.#route(record, sent);
  }

  async #route(record: FleetRecord, sent: Moment): Promise<void> {
    const arrange = await this.#arranger.prepare(record);
    if (this.#closed) throw closedError();
    arrange();
    if (record !== this.#unrecorded) this.record = record;
    this.#lease.grant(sent, record.leaseMs);
    if (this.#lease.isValid) this.#fleet.resume();
  }

  #fail(thrown: unknown): void {
    const details = { cause: thrown };
    const isOurs = thrown instanceof RingwayError && !thrown.code.startsWith('INVALID');
    this.#failure = isOurs
      ? thrown
      : new RingwayError('MISCONFIGURED', `The fleet's record cannot be followed: ${messageOf(thrown)}`, details);
    if (this.#failure.code === 'MISCONFIGURED') this.#lease.revoke();
    if (!this.#lease.isValid) this.#suspend(this.#failure);
  }

  #suspend(cause: RingwayError): void {
    const isNews = cause.message !== this.#fleet.suspension?.message;
    this.#fleet.suspend(cause);
    const isOutage = cause === this.#failure && cause.code !== 'MISCONFIGURED' && (cause.node || !this.record);
    const isTold = isOutage || cause === this.#nodeFailure;
    if (isNews && !isTold && !this.#closed) this.#fleet.events.report(cause);
  }

  /** At rest the timer only lets the next call renew the lease, so that an idle process sends nothing. */
  #schedule(sent: Moment): void {
    const { record } = this;
    if (this.#closed) return;
    const now = this.#lease.steadyNow();
    const verdictAt = now + (this.upkeep?.leftMs ?? Infinity);
    const hasNews = record?.newsSince !== undefined || this.#fleet.namespaces.isUrgent;
    const isUnsettled = hasNews || this.#fleet.suspension || (record && isMoving(record)) || verdictAt < Infinity;
    const renewIfNeeded = (): void => {
      const hasLostNode = this.#mayEject && this.#answering.some((node) => !node.accepting);
      if (isUnsettled || hasLostNode) void this.renew();
      else this.#isRenewalDue = true;
    };
    const halfLeaseMs = (record?.leaseMs ?? this.#settings.leaseMs) / 2;
    const dueAt = Math.min(...[this.#stepper.dueAt, verdictAt].filter((at) => at > sent.steady));
    // While no node answers, a try costs no request.
    const isCheap = this.#failure?.code !== 'MISCONFIGURED' && (this.#answering.length === 0 || !record);
    const retryMs = Math.min(this.#settings.retryMs * (isCheap ? 1 : RETRIES_APART), halfLeaseMs);
    const delayMs = this.#failure ? retryMs : Math.min(sent.steady + halfLeaseMs, dueAt) - now;
    this.#cancelTimer = this.#fleet.clock.setTimer(Math.max(Math.ceil(delayMs), 1), renewIfNeeded, {
      background: true,
    });
  }
}

function contended(): RingwayError {
  return new RingwayError('CONTENDED', "Other processes kept changing the fleet's record");
}
