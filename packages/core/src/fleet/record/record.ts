import type { Phase } from '@ringway/options';

/** A list of nodes with its ring settings, as the record spells it. */
export interface List {
  /** Its nodes, as a URL without logins or parameters. */
  readonly url: string;
  /** The ring settings that differ from the defaults, as a URL's query. */
  readonly ring: string;
}

/** A fleet as the record names it. Two sides with the same list and the same ejected nodes place every key alike. */
export interface Side extends List {
  /** The ids of the listed nodes whose keys the others have taken, in order. */
  readonly ejected?: readonly string[] | undefined;
  /** Shows that a process which has the fleet's login named these hosts. */
  readonly voucher?: string | undefined;
}

/** A side that may have lost nodes during a change. */
export interface SideInUse extends Side {
  readonly gone?: readonly string[];
}

/** A fleet that someone asks for, and the pace of the change to it. */
export interface Proposal extends Side {
  readonly announceForMs: number;
  readonly switchForMs: number;
  readonly discovered: boolean;
  /** Set if a wish, an ejection or a return led here, and not `reshard`, `setNodes` or discovery. */
  readonly automatic?: boolean | undefined;
  /** The wish that led here, if the fleet kept more than that asked for. */
  readonly wished?: List | undefined;
}

/** An ejected node's latest return. Its entries from before then are ignored. */
export interface Return {
  readonly id: string;
  readonly epoch: number;
  readonly since: number;
  /** How often it has returned in quick succession. */
  readonly count: number;
}

/** One fleet in a record's history. */
export interface Link extends Proposal {
  /** The epoch of the change that led here; 0 for the first fleet of a generation. */
  readonly epoch: number;
  /** When that change began. */
  readonly since: number;
  /** The ids of the nodes that were struck from it, and that no write waits for. */
  readonly gone: readonly string[];
  /** What remains of the ejections that began and ended on this fleet. */
  readonly returns?: readonly Return[] | undefined;
}

/** A namespace's latest `clear()`. Its entries from before then are ignored. */
export interface Cleared {
  readonly path: string;
  readonly epoch: number;
  readonly since: number;
}

/**
 * Why nobody may route by a record yet. A `draft` is a first record that not every node has. A `restored` one was put
 * back by a process that may have slept through a change. A `reset` starts a generation.
 */
export type Pending = 'draft' | 'restored' | 'reset';

/** What the nodes hold about their own fleet. Times are milliseconds since 1970. */
export interface FleetRecord {
  readonly generation: number;
  /** Orders two generations of one number. Empty in the first. */
  readonly id: string;
  /** Counts the changes that this generation has begun, and its `clears`. */
  readonly epoch: number;
  readonly clears?: number | undefined;
  /** Counts the records of this generation. */
  readonly revision: number;
  readonly leaseMs: number;
  /** The recent fleets, oldest first. During a change, the last two are its old and its new fleet. */
  readonly links: readonly Link[];
  readonly phase?: Phase | undefined;
  /** When the phase began. */
  readonly phaseSince: number;
  /** Set on an `announce` that will end on the old fleet. */
  readonly abandoned?: boolean | undefined;
  /** The ids of the nodes that nobody may read, but that writes still wait for. */
  readonly struck: readonly string[];
  /** The proposal that waits for this change to end. */
  readonly next?: Proposal | undefined;
  /** No entry from up to this time is trusted. */
  readonly floor: number;
  /** When a process last made this record, or put it back, with no copy to go by. */
  readonly assertedAt: number;
  /** The ring settings that the fleet has had. Release 0.2.0 follows a record only if its own are among them. */
  readonly rings: readonly string[];
  /** Set if dead nodes are ejected: none sooner than `afterMs`, or before `from`. View leases and steps then need a quorum. */
  readonly ejects?: { readonly afterMs: number; readonly from?: number } | undefined;
  /** Set once a router has followed the record. Its values have no stamps, so no fence keeps old ones out. */
  readonly routers?: boolean | undefined;
  /** The ids of the members from before a change by a process that knew none of them by these addresses. */
  readonly inherited?: readonly string[] | undefined;
  /** The lists that were replaced by command in earlier generations. */
  readonly replaced?: readonly List[] | undefined;
  readonly cleared?: readonly Cleared[] | undefined;
  /** The paths of the namespaces that some process has opened as clearable, and of those whose filter is in use. */
  readonly clearable?: readonly string[] | undefined;
  readonly filtered?: readonly string[] | undefined;
  /** When those three lists began to hold something that not every process has seen. */
  readonly newsSince?: number | undefined;
  /** The `newsSince` of the latest news that every process has seen, unless a rival record has been merged in since. */
  readonly newsEnded?: number | undefined;
  readonly pending?: Pending | undefined;
  /** In a reset: the other fleets in use, whose processes must hear of it. */
  readonly rivals?: readonly Side[] | undefined;
}

/** How many changes of the fleet the generation has begun. */
export function changesIn({ epoch, clears = 0 }: FleetRecord): number {
  return epoch - clears;
}

export function isSameList(one: List, other: List): boolean {
  return one.url === other.url && one.ring === other.ring;
}

export function isSameSide(one: Side, other: Side): boolean {
  return isSameList(one, other) && ejectedFrom(one).join() === ejectedFrom(other).join();
}

export function ejectedFrom({ ejected = [] }: Side): readonly string[] {
  return ejected;
}

export function withEjected<S extends Side>(side: S, ids: readonly string[]): S {
  return { ...side, ejected: ids.length > 0 ? ids.toSorted() : undefined };
}

export function urlOfList({ url, ring }: List): string {
  return ring === '' ? url : `${url}?${ring}`;
}

/** When the latest change began that led to the link, or back to it. */
export function lastChangedAt({ since, returns = [] }: Link): number {
  return Math.max(since, ...returns.map((each) => each.since));
}

/** The fleet, or during a change the new one. */
export function newFleet({ links }: FleetRecord): Link {
  return links.at(-1) as Link;
}

export function oldFleet({ links, phase }: FleetRecord): Link | undefined {
  return phase && links.at(-2);
}

/** The fleets that reads have used. One that is only announced may yet be dropped. */
export function readLinks({ links, phase }: FleetRecord): readonly Link[] {
  return phase === 'announce' ? links.slice(0, -1) : links;
}

export function readFleet(record: FleetRecord): Link {
  return readLinks(record).at(-1) as Link;
}

/** The newest list: the fleet that the record ends on if nothing more is proposed. */
export function destination(record: FleetRecord): Proposal & SideInUse {
  return record.next ?? (record.abandoned ? readFleet(record) : newFleet(record));
}

export function isBoundFor(record: FleetRecord, list: List): boolean {
  const end = destination(record);
  return isSameList(end, list) && !end.gone?.length;
}

/** The lists that `reshard` or `setNodes` has replaced. A process that still has one in its URL wishes for nothing. */
export function replacedIn({ links, next, replaced = [] }: FleetRecord): List[] {
  const all: Proposal[] = next ? [...links, next] : [...links];
  const last = all.findLastIndex(({ automatic, discovered }) => !automatic && !discovered);
  const commanded = all[last];
  if (!commanded) return [...replaced];
  const earlier = all.slice(0, last).flatMap(({ url, ring, wished }) => [{ url, ring }, ...(wished ? [wished] : [])]);
  return [...replaced, ...earlier].filter((list) => !isSameList(list, commanded));
}

/** How far a proposal has come. `epoch` is that of the last link when the proposal had been recorded. */
export function progressTo(record: FleetRecord, side: List, epoch: number): 'waiting' | 'read' | 'replaced' {
  const isIt = (link: Link): boolean => isSameList(link, side) && link.epoch >= epoch;
  const read = readFleet(record);
  if (record.next && isSameList(record.next, side)) return 'waiting';
  const isRead = (isSameList(read, side) && read.gone.length === 0) || readLinks(record).some(isIt);
  if (isRead) return record.pending ? 'waiting' : 'read';
  return isIt(newFleet(record)) && !record.abandoned ? 'waiting' : 'replaced';
}

/** The fleets whose nodes hold a copy of the record. */
export function sidesOf(record: FleetRecord): SideInUse[] {
  const sides = [oldFleet(record), newFleet(record), record.next, ...(record.rivals ?? [])];
  return sides.filter((side) => side !== undefined);
}

/** Whether the record has a step left to take. */
export function isMoving({ phase, pending, next, struck }: FleetRecord): boolean {
  return phase !== undefined || pending !== undefined || next !== undefined || struck.length > 0;
}
