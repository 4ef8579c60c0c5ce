import { performance } from 'node:perf_hooks';
import {
  type CancelTimer,
  type GroupListener,
  type GroupSettings,
  type NodeAddress,
  networkClock,
  RingwayError,
} from '@ringway/contract';
import { CLUSTER } from './cluster.ts';
import { countRenamed, isSameGroup, majorityOf, namesOf } from './identity.ts';
import { Panel } from './panel.ts';
import { SENTINEL } from './sentinel.ts';
import type { GroupKind, GroupView, ListedReplica, ListedShard } from './view.ts';

const LOOK_EVERY_MS = 1000;
/** A process reads from a deposed primary until it hears of its successor. */
const DOUBTFUL_EVERY_MS = 100;
/** The least time between two looks, however many requests meet trouble. */
const LEAST_GAP_MS = 50;
/** For how long a view is believed when it says that a replica has failed. */
const FRESH_FOR_MS = 3 * LOOK_EVERY_MS;

export function kindOf({ group }: NodeAddress): GroupKind {
  return group?.kind === 'sentinel' ? SENTINEL : CLUSTER;
}

export interface LookoutListener extends Pick<GroupListener, 'onStranger'> {
  onView?(view: GroupView): void;
}

/**
 * Keeps asking a group who its primaries are. A deposed primary or a sentinel that is cut off goes on describing
 * the past, so several servers are asked, and the highest epoch wins. Another group's epochs say nothing about this one.
 */
export class Lookout {
  view: GroupView | undefined;
  /** Why the last look got no answer, if it got none. */
  failure: RingwayError | undefined;
  readonly #kind: GroupKind;
  readonly #panel: Panel;
  readonly #name: string;
  readonly #listener: LookoutListener;
  /** The servers whose last answer described another group, by name. */
  readonly #strangers = new Map<string, GroupView>();
  #viewedAt = -Infinity;
  #lookedAt = -Infinity;
  #looking: Promise<void> | undefined;
  #cancelTimer: CancelTimer | undefined;
  #dueAt = Infinity;
  #closed = false;

  /** It starts with the first `look`. */
  constructor(seeds: readonly NodeAddress[], settings: GroupSettings, listener: LookoutListener) {
    this.#kind = kindOf(seeds[0] as NodeAddress);
    this.#panel = new Panel(this.#kind, seeds, settings);
    this.#name = settings.name;
    this.#listener = listener;
  }

  get isFresh(): boolean {
    return performance.now() - this.#viewedAt < FRESH_FOR_MS;
  }

  /** Whether a server's view shows that it is no part of this group. */
  isForeign(view: GroupView): boolean {
    return this.view !== undefined && this.view.shards.length > 0 && !isSameGroup(this.view, view);
  }

  /** Looks now, or joins the look that is under way. It never rejects. */
  look(): Promise<void> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined;
      this.#lookWithin(this.view?.shards.some(mayFailOver) ? DOUBTFUL_EVERY_MS : LOOK_EVERY_MS);
    });
    return this.#looking;
  }

  /** Something suggests that the view is out of date. */
  readonly hurry = (): void => this.#lookWithin(Math.max(0, this.#lookedAt + LEAST_GAP_MS - performance.now()));

  close(): void {
    this.#closed = true;
    this.#cancelTimer?.();
    this.#panel.close();
  }

  #lookWithin(delayMs: number): void {
    const dueAt = performance.now() + delayMs;
    if (this.#closed || dueAt >= this.#dueAt) return;
    this.#cancelTimer?.();
    this.#dueAt = dueAt;
    const look = (): void => {
      this.#dueAt = Infinity;
      // A look that is under way may have asked before the reason for this one arose.
      void Promise.resolve(this.#looking).then(() => this.look());
    };
    this.#cancelTimer = networkClock.setTimer(delayMs, look, { background: true });
  }

  async #look(): Promise<void> {
    const askedAt = performance.now();
    this.#lookedAt = askedAt;
    const views = this.view?.shards.length ? await this.#survey(askedAt) : await this.#firstSurvey(askedAt);
    if (views.length === 0) return this.#followSeeds(askedAt);
    this.failure = undefined;
    const latest = latestOf(views, this.view);
    if (!this.view?.shards.length || latest.epoch >= this.view.epoch) this.#adopt(latest, askedAt);
  }

  /** A first view rests on no single server's word while there are others to ask, and is of the group that most describe. */
  async #firstSurvey(askedAt: number): Promise<GroupView[]> {
    const views = await this.#survey(askedAt);
    if (views.length < 2 || !majorityOf(views, views.length)) {
      if (views.length === 1) this.#panel.learn(views[0] as GroupView);
      const asked = views.length !== 1 ? this.#kind.panelSize : this.#kind === CLUSTER ? 1 : Infinity;
      if (this.#panel.candidateCount > asked) views.push(...(await this.#survey(askedAt)));
    }
    const withSlots = views.filter(({ shards }) => shards.length > 0);
    const chosen = withSlots.length > 0 ? majorityOf(withSlots, withSlots.length) : views;
    if (!chosen) this.failure = this.#conflict('its hosts belong to different groups of servers, so none is used');
    return chosen ?? [];
  }

  /** Gives the views of a majority, so that one frozen server delays nothing, or else of all that answer. */
  #survey(askedAt: number): Promise<GroupView[]> {
    const answers = this.#closed ? [] : this.#panel.ask();
    const views: GroupView[] = [];
    const isMajority = (): boolean =>
      this.view?.shards.length ? views.length > answers.length / 2 : majorityOf(views, answers.length) !== undefined;
    return new Promise((resolve) => {
      const heard = answers.map(async ([name, answering]) => {
        const answer = this.#screen(name, await answering);
        if (answer instanceof RingwayError) return answer;
        views.push(answer);
        if (this.view?.shards.length && answer.epoch > this.view.epoch) this.#adopt(answer, askedAt);
        if (isMajority()) resolve([...views]);
        return undefined;
      });
      void Promise.all(heard).then((failures) => {
        if (views.length === 0) this.failure = failures.find(namesCause) ?? failures[0];
        // Epochs start again when the group is set up anew. Only then does every answer lag behind an earlier view.
        const isOld = this.view?.shards.length && this.#viewedAt < askedAt - FRESH_FOR_MS;
        if (isOld && isMajority()) this.#adopt(latestOf(views, this.view), askedAt);
        resolve([...views]);
      });
    });
  }

  /** Turns the answer of another group's server into a failure, which is reported once. */
  #screen(name: string, answer: GroupView | RingwayError): GroupView | RingwayError {
    if (answer instanceof RingwayError || !this.isForeign(answer)) {
      this.#strangers.delete(name);
      return answer;
    }
    const error = this.#conflict(`${name} belongs to another group of servers, and is ignored`);
    if (!this.#strangers.has(name)) this.#listener.onStranger?.(error, false);
    this.#strangers.set(name, answer);
    this.#panel.unseat(name);
    return error;
  }

  /** The group is given up only once it is silent, and most hosts of the URL lead to one other, as they do for a new process. */
  #followSeeds(askedAt: number): void {
    if (this.isFresh && this.#strangers.size < this.#panel.candidateCount) return;
    const { seedNames } = this.#panel;
    const views = majorityOf(
      seedNames.flatMap((name) => this.#strangers.get(name) ?? []),
      seedNames.length,
    );
    if (!views || this.#closed) return;
    this.#strangers.clear();
    this.failure = undefined;
    this.#listener.onStranger?.(
      this.#conflict('its hosts now lead to another group of servers, which is used from now on'),
      true,
    );
    this.#adopt(latestOf(views, undefined), askedAt);
  }

  #adopt(view: GroupView, askedAt: number): void {
    if (this.#closed) return;
    this.view = view;
    this.#viewedAt = Math.max(this.#viewedAt, askedAt);
    this.#panel.learn(view);
    this.#listener.onView?.(view);
  }

  #conflict(problem: string): RingwayError {
    const message = `${this.#name}: ${problem}. Check that the URL lists the hosts of one group`;
    return new RingwayError('MISCONFIGURED', message, { node: this.#name });
  }
}

function mayFailOver({ isDoubted, replicas }: ListedShard): boolean {
  return isDoubted && replicas.some(({ failed }) => !failed);
}

function namesCause(error: RingwayError | undefined): boolean {
  return error?.code === 'MISCONFIGURED' || error?.code === 'AUTH_FAILED';
}

/**
 * The view with the highest epoch, in which a replica is failed or a bystander only if no view says otherwise. Among
 * equals, one that names the primaries as `known` does wins, since a new name would be taken for a failover.
 */
function latestOf(views: readonly GroupView[], known: GroupView | undefined): GroupView {
  const [latest] = views.toSorted((a, b) => b.epoch - a.epoch || countRenamed(known, a) - countRenamed(known, b)) as [
    GroupView,
  ];
  const replicas = views.flatMap(({ epoch, shards }) =>
    epoch < latest.epoch ? [] : shards.flatMap((s) => s.replicas),
  );
  const marksOf = (replica: ListedReplica): string[] => [replica.id || [], namesOf(replica)].flat();
  const alive = new Set(replicas.filter(({ failed }) => !failed).flatMap(marksOf));
  const promotable = new Set(replicas.filter(({ isBystander }) => !isBystander).flatMap(marksOf));
  const judged = (replica: ListedReplica): ListedReplica => ({
    ...replica,
    failed: !marksOf(replica).some((mark) => alive.has(mark)),
    isBystander: !marksOf(replica).some((mark) => promotable.has(mark)),
  });
  return { ...latest, shards: latest.shards.map((shard) => ({ ...shard, replicas: shard.replicas.map(judged) })) };
}
