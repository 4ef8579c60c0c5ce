import type { Fence, Origin } from '../fences.ts';
import type { Cleared, FleetRecord } from './record.ts';
import { revise } from './steps.ts';

/** Every process reads the record twice in each view lease, so its lists are bounded: in paths, and in their length. */
const MAX_CLEARED = 1024;
const MAX_CLEARED_CHARACTERS = 65_536;
const MAX_LISTED = 256;
const MAX_LISTED_CHARACTERS = 16_384;
/** Ends an item that stands for every path which starts with it. No path holds one. */
const AND_MORE = ':';

/** The lists of namespaces that have a `clearable` or a `filter` in some process. */
export type ListName = 'clearable' | 'filtered';
const LISTS: readonly ListName[] = ['clearable', 'filtered'];

/** Something about a namespace that every process must learn. */
export interface News {
  readonly kind: 'cleared' | ListName;
  readonly path: string;
  /** For `cleared`: the first record that was read after the call. Only a floor from a later epoch serves. */
  after?: Pick<FleetRecord, 'id' | 'epoch'> | undefined;
}

/** The fence around one cleared namespace. */
export interface Floor extends Omit<Fence, 'covers'> {
  /** Whether an entry's stamp shows that it came after the floor, whatever the time of the host that laid that. */
  readonly isPassedBy?: (origin: Origin) => boolean;
}

/** With `exactly`, an item that stands for many paths does not count. */
export function lists(items: readonly string[] | undefined, path: string, exactly = false): boolean {
  return (
    items?.some(
      (item) => item === path || (!exactly && item.endsWith(AND_MORE) && path.startsWith(item.slice(0, -1))),
    ) === true
  );
}

export function hasRoom(cleared: readonly Pick<Cleared, 'path'>[], path: string): boolean {
  const paths = [...new Set([...cleared.map((each) => each.path), path])];
  return cleared.some((each) => each.path === path) || fits(paths, MAX_CLEARED, MAX_CLEARED_CHARACTERS);
}

export function tells(record: FleetRecord, { kind, path, after }: News): boolean {
  if (kind !== 'cleared') return lists(record[kind], path);
  const floor = record.cleared?.find((each) => each.path === path);
  return after?.id === record.id && floor !== undefined && floor.epoch > after.epoch;
}

/**
 * Adds what the record does not tell yet. Each revision restarts the wait for every process to see the record, so news
 * is taken for one lease only, and then not until that wait has ended.
 */
export function addNews(record: FleetRecord, all: readonly News[], now: number): FleetRecord {
  if (record.pending) return record;
  for (const news of all) if (news.after?.id !== record.id) news.after = { id: record.id, epoch: record.epoch };
  const isOpen = record.newsSince === undefined || Math.abs(now - record.newsSince) < record.leaseMs;
  const untold = isOpen ? all.filter((news) => !tells(record, news)) : [];
  const taken: Pick<Cleared, 'path'>[] = [...(record.cleared ?? [])];
  return withNews(
    record,
    untold.filter(({ kind, path }) => kind !== 'cleared' || (hasRoom(taken, path) && taken.push({ path }))),
    now,
  );
}

/** Every process must have seen the record. */
export function endNews(record: FleetRecord): FleetRecord {
  const { newsSince } = record;
  return newsSince === undefined ? record : revise(record, { newsSince: undefined, newsEnded: newsSince });
}

/**
 * Adds to the highest record what only the others tell, as after two processes wrote different nodes at once. A floor
 * that either record lacks is laid anew, since that record may have stamped entries with the floor's epoch. Those of
 * another generation are not needed: a new one trusts no older entry.
 */
export function mergeNews(highest: FleetRecord, others: readonly FleetRecord[], now: number): FleetRecord {
  const missing: News[] = [];
  for (const other of new Set(others)) {
    if (other === highest) continue;
    for (const kind of LISTS) missing.push(...(other[kind] ?? []).map((path) => ({ kind, path })));
    if (other.id !== highest.id || other.generation !== highest.generation) continue;
    const overtaken = lackedBy(other, highest).filter(({ epoch }) => epoch <= other.epoch);
    for (const { path } of [...lackedBy(highest, other), ...overtaken]) missing.push({ kind: 'cleared', path });
  }
  const latest = Math.max(now, ...others.flatMap(({ cleared = [] }) => cleared.map(({ since }) => since)));
  const untold = missing.filter((news) => !tells(highest, news));
  return untold.length === 0 ? highest : { ...withNews(highest, untold, latest), newsEnded: undefined };
}

/** The floors of `other` that `record` does not have, or has lower. */
function lackedBy(record: FleetRecord, other: FleetRecord): Cleared[] {
  const floors = new Map(record.cleared?.map((floor) => [floor.path, floor]));
  return (other.cleared ?? []).filter(({ path, epoch, since }) => {
    const floor = floors.get(path);
    return !floor || floor.epoch < epoch || floor.since < since;
  });
}

function withNews(record: FleetRecord, news: readonly News[], now: number): FleetRecord {
  if (news.length === 0) return record;
  const pathsOf = (kind: News['kind']): string[] => news.filter((each) => each.kind === kind).map(({ path }) => path);
  const [clearable, filtered] = LISTS.map((list) => extended(record[list], pathsOf(list)));
  const told = revise(record, { clearable, filtered, newsSince: record.newsSince ?? now });
  const paths = new Set(pathsOf('cleared'));
  if (paths.size === 0) return told;
  // A new epoch gives the entries from now on another stamp, whatever their hosts' clocks say.
  const epoch = Math.max(record.epoch, ...news.map(({ after }) => after?.epoch ?? 0)) + 1;
  const floors = new Map(record.cleared?.map((floor) => [floor.path, floor]));
  for (const path of paths) floors.set(path, { path, epoch, since: Math.max(now, floors.get(path)?.since ?? 0) });
  return { ...told, epoch, clears: (record.clears ?? 0) + epoch - record.epoch, cleared: [...floors.values()] };
}

/** A list that has grown too long names paths by ever shorter beginnings. A namespace that is listed in vain only costs a request. */
function extended(list: readonly string[] | undefined, paths: readonly string[]): readonly string[] | undefined {
  if (paths.length === 0) return list;
  let items = [...new Set([...(list ?? []), ...paths])].sort();
  if (fits(items, MAX_LISTED, MAX_LISTED_CHARACTERS)) return items;
  for (let length = 128; !fits(items, MAX_LISTED / 2, MAX_LISTED_CHARACTERS / 2); length--) {
    const groups = new Map<string, string>();
    for (const item of items) {
      const start = item.replace(AND_MORE, '').slice(0, length);
      groups.set(start, groups.has(start) || item.length > 128 ? start + AND_MORE : item);
    }
    items = [...groups.values()];
  }
  return items;
}

function fits(paths: readonly string[], most: number, mostCharacters: number): boolean {
  return paths.length <= most && paths.reduce((sum, { length }) => sum + length, 0) <= mostCharacters;
}
