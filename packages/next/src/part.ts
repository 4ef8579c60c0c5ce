import { createHash, randomBytes } from 'node:crypto';

export const PART_COUNT = 64;
const MAX_ROWS = 128;

/**
 * The part's count at the last revalidation that expired a tag, its count at the last that made the tag stale, and the
 * time at which stale turns into expired.
 */
type History = readonly [expired: number, stale: number, deadline: number];

type Row = readonly [tag: number, ...History];

/** The recent revalidations of the tags that hash to one part of the table. */
export interface Part {
  /** Random. A part that was lost comes back under another, since nobody knows what the old one held. */
  readonly id: number;
  /** How many times it has been changed. */
  readonly count: number;
  /** Oldest first. */
  readonly rows: readonly Row[];
  /** The rows that no longer fit, merged into one that applies to every tag of the part. */
  readonly dropped: History;
}

/** One state of one part. */
export type Position = readonly [id: number, count: number];

/** The position of every part, as it was read before a render began. */
export type Positions = readonly Position[];

export type State = 'fresh' | 'stale' | 'expired';

const NEVER: History = [0, 0, Infinity];

/**
 * Two tags that share a hash are revalidated together, which costs a render and is safe. Next.js joins a page's tags
 * with commas, so only a tag's text before its first comma is sure to be found among them.
 */
export function hashTag(tag: string): number {
  return createHash('sha256').update(tag.replace(/,.*/s, '')).digest().readUIntBE(0, 6);
}

export function partOf(tag: number): number {
  return tag % PART_COUNT;
}

export function newPart(): Part {
  return { id: randomBytes(6).readUIntBE(0, 6), count: 0, rows: [], dropped: NEVER };
}

/** The part after a revalidation whose old entries may be served until `deadline`. */
export function revalidated(part: Part, tags: ReadonlySet<number>, deadline: number, now: number): Part {
  const count = part.count + 1;
  const change: History = deadline <= now ? [count, 0, Infinity] : [0, count, deadline];
  const rows = part.rows.filter(([tag]) => !tags.has(tag));
  for (const tag of tags) rows.push([tag, ...merge(historyOf(part, tag), change, now)]);
  let { dropped } = part;
  for (const [, ...history] of rows.splice(0, rows.length - MAX_ROWS)) dropped = merge(dropped, history, now);
  return { id: part.id, count, rows, dropped };
}

/** What the part's revalidations make of a value that has the tag, and was made when the part was at `position`. */
export function stateOf(part: Part, tag: number, [id, count]: Position, now: number): State {
  if (id !== part.id) return 'expired';
  const [expired, stale] = merge(part.dropped, historyOf(part, tag), now);
  return expired > count ? 'expired' : stale > count ? 'stale' : 'fresh';
}

function historyOf(part: Part, tag: number): History {
  const row = part.rows.find(([own]) => own === tag);
  return row ? [row[1], row[2], row[3]] : NEVER;
}

/** The later counts and the earlier deadline, so that the result allows nothing that either forbids. */
function merge(one: History, other: History, now: number): History {
  const [a, b] = [settle(one, now), settle(other, now)];
  return [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2])];
}

function settle(history: History, now: number): History {
  const [expired, stale, deadline] = history;
  return deadline <= now ? [Math.max(expired, stale), 0, Infinity] : history;
}
