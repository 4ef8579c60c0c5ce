import { RingwayError } from '@ringway/contract';
import type { Emitter } from '../../emitter.ts';
import type { Node } from '../../node/node.ts';
import type { Directory } from './directory.ts';
import {
  destination,
  ejectedFrom,
  type FleetRecord,
  isSameList,
  type List,
  replacedIn,
  type Side,
  urlOfList,
} from './record.ts';
import type { Round } from './round.ts';

export const WISH = 'list';
/** Two lists that have both been wanted for this many times `settleFor` are no rolling deployment. */
const LASTING_PERIODS = 10;

/** Lets a deployment change the fleet: the list that is the only one wanted for long enough is taken. */
export class Wishes {
  readonly #directory: Directory;
  readonly #events: Emitter;
  /** Set where discovery supplies the list. The process then wants whatever the fleet has. */
  readonly #isContent: boolean;
  #warnedOf: string | undefined;
  #reportedSince: number | undefined;

  constructor(directory: Directory, events: Emitter, isContent: boolean) {
    this.#directory = directory;
    this.#events = events;
    this.#isContent = isContent;
  }

  /** The list that this process wants, unless a command has replaced it. */
  wantedIn(record: FleetRecord): Side | undefined {
    const own = this.#isContent ? destination(record) : this.#directory.own();
    if (!own || isSameList(own, destination(record))) return own;
    return replacedIn(record).some((list) => isSameList(list, own)) ? undefined : own;
  }

  /** Votes, and gives the list that the fleet should change to now, with the wish behind it if that differs. */
  async next(record: FleetRecord, round: Round, settleMs: number): Promise<(List & { wished?: List }) | undefined> {
    const [wish, current] = [this.wantedIn(record), destination(record)];
    if (!wish) return undefined;
    const isSettled = round.votes.settles(WISH, urlOfList(wish), isSameList(wish, current), settleMs);
    this.#reportLasting(urlOfList(wish), round, settleMs);
    if (!isSettled) return undefined;

    const { members, copies } = round;
    const isEjected = (id: string): boolean => ejectedFrom(current).includes(id);
    const wanted = await members.nodesOf(wish);
    await round.read(wanted);
    if (wanted.some((node) => !copies.on(node) && !isEjected(node.id))) return undefined;
    // Processes that are idle say nothing, so the others' wish cannot drop a node that answers.
    const listed = await members.nodesOf(current);
    const lacking = listed.filter((node) => !wanted.includes(node));
    // A member that this process may not contact is never down. It leaves if the wish has a node in its place.
    const foreign = lacking.filter(({ id }) => members.isForeign(id));
    const replaced = wanted.filter((node) => !listed.includes(node)).length >= foreign.length ? foreign : [];
    // One request that fails makes a node only suspect.
    const isDown = (node: Node): boolean => copies.isDown(node) && node.stats().state === 'down';
    const leaves = (node: Node): boolean => isDown(node) || isEjected(node.id) || replaced.includes(node);
    const kept = lacking.filter((node) => !leaves(node)).map(({ id }) => id);
    const list = this.#directory.merge(wish, current, kept);
    // Another change cuts the copying of the one under way short, which only a dead node is worth.
    const mustWait = record.phase && kept.length === lacking.length;
    if (!isSameList(list, wish)) this.#warn(wish, list);
    if (mustWait || isSameList(list, current)) return undefined;
    round.votes.close(WISH, urlOfList(wish));
    return isSameList(list, wish) ? list : { ...list, wished: { url: wish.url, ring: wish.ring } };
  }

  #warn(wish: List, list: List): void {
    const [wanted, kept] = [urlOfList(wish), urlOfList(list)];
    if (this.#warnedOf === wanted) return;
    this.#warnedOf = wanted;
    const problem = `This process's URL asks for ${wanted}, but the fleet keeps ${kept}`;
    const remedy = 'To drop a node that answers, or to lower replicas, run ringway reshard';
    process.emitWarning(`${problem}. ${remedy}`, 'RingwayWarning');
  }

  #reportLasting(choice: string, { votes, now }: Round, settleMs: number): void {
    const own = votes.find(WISH, choice);
    const lasts = ({ since }: { since: number }): boolean => now() - since >= LASTING_PERIODS * settleMs;
    const rival = own && lasts(own) ? votes.rivalsOf(own).find((vote) => lasts(vote) && vote.until > now()) : undefined;
    if (!rival || this.#reportedSince === own?.since) return;
    this.#reportedSince = own?.since;
    const problem = `Processes have long disagreed about the fleet: this one wants ${choice}, and another ${JSON.stringify(rival.choice)}`;
    const remedy = 'If they are different applications, give each its own name in coordinate';
    this.#events.report(new RingwayError('MISCONFIGURED', `${problem}. ${remedy}`), 'disagreement');
  }
}
