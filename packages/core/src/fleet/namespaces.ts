import { type Clock, RingwayError } from '@ringway/contract';
import { type Origin, predates } from './fences.ts';
import { addNews, type Floor, hasRoom, type ListName, lists, type News, tells } from './record/namespaces.ts';
import type { FleetRecord } from './record/record.ts';

/** How many namespaces wait to be listed. Any more are listed when they are next opened, or first need it. */
const MAX_UNLISTED = 1024;

/** News that this process wants every other to have seen. */
interface Unseen extends News {
  /** Each is told whether that has happened, or for now will not. */
  readonly waiting: Set<(isSeen: boolean) => void>;
}

/**
 * What all of a fleet's processes know of its namespaces, by their paths: which have been cleared, and which are
 * clearable or have a filter. It travels in the record.
 */
export class Namespaces {
  /** Counts the changes to which namespaces are clearable or have a filter. */
  version = 0;
  /** The paths whose `clear()` reaches a stored key. */
  pathsOf: (key: string) => readonly string[] = () => [];
  /** Called when entries that were valid no longer are. */
  onCleared = (): void => {};
  readonly #clock: Clock;
  #record: FleetRecord | undefined;
  /** The latest record that every process is known to have seen. */
  #seen: FleetRecord | undefined;
  #floors: ReadonlyMap<string, Floor> = new Map();
  /** This process's own, which hold until the record's do. On private nodes they hold for good. */
  readonly #ownFloors = new Map<string, Floor>();
  /** Covers every floor, so that a newer entry need not be looked up. */
  #highest: Floor | undefined;
  /** By kind and path. Clears of one path that have been sent in different rounds each have their own. */
  readonly #unseen = new Map<string | Unseen, Unseen>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** How many clears have yet to be seen by every process. */
  get unseenClears(): number {
    return [...this.#unseen.values()].filter(({ kind }) => kind === 'cleared').length;
  }

  /** Whether a caller waits for news to be seen, or a clear has yet to be. */
  get isUrgent(): boolean {
    return [...this.#unseen.values()].some(({ kind, waiting }) => kind === 'cleared' || waiting.size > 0);
  }

  lists(list: ListName, path: string, exactly = false): boolean {
    return lists(this.#record?.[list], path, exactly);
  }

  /** Whether the entry is from before a `clear()` that reaches its key. */
  hasCleared(key: string, origin: Origin): boolean {
    if (!this.#highest || !predates(origin, this.#highest)) return false;
    const isBelow = (floor: Floor | undefined): boolean =>
      floor !== undefined && predates(origin, floor) && !floor.isPassedBy?.(origin);
    return this.pathsOf(key).some((path) => isBelow(this.#floors.get(path)) || isBelow(this.#ownFloors.get(path)));
  }

  /** Has the namespace listed in the next round. */
  list(list: ListName, path: string): void {
    if (this.#unseen.size < MAX_UNLISTED && !this.lists(list, path)) this.#enqueue(list, path);
  }

  /** Whether every process is known to have the namespace listed. */
  isSeen(kind: ListName, path: string): boolean {
    return this.lists(kind, path) && lists(this.#seen?.[kind], path);
  }

  checkRoomFor(path: string): void {
    const own = [...this.#ownFloors.keys()].map((each) => ({ path: each }));
    if (hasRoom([...(this.#record?.cleared ?? []), ...own], path)) return;
    const problem = "The fleet's record has no room for another cleared namespace";
    throw new RingwayError('INVALID_OPTION', `${problem}. Open this one with clearable: true, which needs none`);
  }

  /** Keeps out, in this process, the namespace's entries that have an earlier stamp or began by `since`. */
  clearHere(path: string, stamp: number, since: number): void {
    this.#ownFloors.set(path, { since, earlierStamps: [0, stamp] });
    this.#noteFloors();
  }

  /** Resolves with true once every process has seen the news. With false, a clear is still carried out later. */
  share(kind: News['kind'], path: string, limitMs: number): Promise<boolean> {
    const { waiting } = this.#enqueue(kind, path);
    return new Promise((resolve) => {
      const end = (isSeen: boolean): void => {
        cancel();
        waiting.delete(end);
        resolve(isSeen);
      };
      const cancel = this.#clock.setTimer(limitMs, () => end(false));
      waiting.add(end);
    });
  }

  /** Gives the step that adds this process's news to a record which is read from now on. */
  beginRound(): (record: FleetRecord, now: number) => FleetRecord {
    const queued = [...this.#unseen.values()];
    return (record, now) =>
      addNews(
        record,
        queued.filter((news) => this.#isQueued(news)),
        now,
      );
  }

  /** The process routes by this record from now on. */
  follow(record: FleetRecord, floors: ReadonlyMap<string, Floor>): void {
    const last = this.#record;
    const differs = (field: ListName | 'cleared'): boolean =>
      JSON.stringify(last?.[field]) !== JSON.stringify(record[field]);
    // Other news may follow in the same round. It may also have replaced the last record's as its rival, unseen.
    const hasEnded = last?.newsSince !== undefined && last.newsSince === record.newsEnded;
    if (record.newsSince === undefined) this.#seen = record;
    else if (hasEnded && last.newsSince !== record.newsSince) this.#seen = last;
    this.#record = record;
    this.#floors = floors;
    if (differs('clearable') || differs('filtered')) this.version++;
    if (differs('clearable') || differs('cleared') || last?.id !== record.id) this.#noteFloors();
  }

  /** Ends the waits that a round has settled. After one that has failed, nobody waits on. */
  endRound(hasFailed: boolean): void {
    const [record, seen] = [this.#record, this.#seen];
    for (const [id, news] of this.#unseen) {
      const isSeen = record !== undefined && seen !== undefined && tells(record, news) && tells(seen, news);
      const isFull = news.kind === 'cleared' && !hasRoom(record?.cleared ?? [], news.path);
      if (isSeen || isFull) this.#unseen.delete(id);
      if (isSeen && news.kind === 'cleared' && !this.#unseen.has(`cleared ${news.path}`))
        this.#ownFloors.delete(news.path);
      if (isSeen || isFull || hasFailed) for (const end of news.waiting) end(isSeen);
    }
  }

  #enqueue(kind: News['kind'], path: string): Unseen {
    const id = `${kind} ${path}`;
    const earlier = this.#unseen.get(id);
    if (earlier && kind !== 'cleared') return earlier;
    // A round that is under way may have read the record before this call, so its clear does not serve this one.
    const isSent = earlier?.after !== undefined && earlier.waiting.size > 0;
    if (earlier && isSent) this.#unseen.set(earlier, earlier);
    const news = { kind, path, waiting: (!isSent && earlier?.waiting) || new Set<(isSeen: boolean) => void>() };
    this.#unseen.set(id, news);
    return news;
  }

  #isQueued(news: Unseen): boolean {
    return this.#unseen.has(news) || this.#unseen.get(`${news.kind} ${news.path}`) === news;
  }

  #noteFloors(): void {
    const floors = [...this.#floors.values(), ...this.#ownFloors.values()];
    const since = Math.max(...floors.map((floor) => floor.since));
    const stamp = Math.max(...floors.map(({ earlierStamps }) => earlierStamps[1]));
    this.#highest = floors.length === 0 ? undefined : { since, earlierStamps: [0, stamp] };
    this.onCleared();
  }
}
