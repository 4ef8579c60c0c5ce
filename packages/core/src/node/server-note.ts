import type { ServerFacts } from '@ringway/contract';

/** Clocks that differ by less count as one. */
const CLOCK_SLACK_MS = 50;
/** For how long a clock is reckoned with after it was noted. */
const LEAD_LASTS_MS = 600_000;
/** A clock that is further ahead is a test's. Noting it would keep the node cold for that long after a restart. */
const MAX_LEAD_MS = 24 * 3_600_000;

/** What a node keeps about its server. `floor` is on the application hosts' clocks, and other times on the server's. */
export interface Note {
  readonly process: string;
  readonly promotion: string;
  /** When that process was first seen. */
  readonly since: number;
  /** How many changes of `process` in a row had no restart or promotion to explain them. */
  readonly oddChanges: number;
  /** How far the fastest clock of any writer is ahead of the server's. */
  readonly leadMs?: number;
  /** Until when that writer may have gone on without noting it again. */
  readonly leadUntil?: number;
  readonly floor?: number;
  readonly era?: number;
}

/** Anything else under the key counts as no note. */
export function parseNote(text: string): Note | undefined {
  try {
    const note = JSON.parse(text) as Note;
    const { process, promotion, since, oddChanges, leadMs = 0, leadUntil = 0, floor = 0, era = 0 } = note;
    const hasNumbers = [since, oddChanges, leadMs, leadUntil, floor].every(Number.isFinite) && era === era >>> 0;
    return hasNumbers && typeof process === 'string' && typeof promotion === 'string' ? note : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The latest time that any writer can have put on an entry when the server's clock shows `time`. A floor by the
 * finder's own clock would let in the old entries of a host whose clock is ahead.
 */
export function reachOf({ leadMs = -Infinity, leadUntil = 0 }: Note, time: number): number {
  return Math.min(time, leadUntil) + leadMs;
}

/** The note, changed if that is needed for its reach to cover this process's clock. */
export function withClock(note: Note, { askedAt, time }: ServerFacts): Note {
  const { leadMs = -Infinity, leadUntil = 0 } = note;
  const reach = reachOf(note, time);
  const isRenewalDue = askedAt - time > leadMs - CLOCK_SLACK_MS && leadUntil - time < LEAD_LASTS_MS / 2;
  if ((askedAt <= reach + CLOCK_SLACK_MS && !isRenewalDue) || askedAt - time > MAX_LEAD_MS) return note;
  return { ...note, leadMs: Math.max(askedAt, reach) - time, leadUntil: time + LEAD_LASTS_MS };
}
