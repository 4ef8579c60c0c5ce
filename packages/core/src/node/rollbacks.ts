import { createHash } from 'node:crypto';
import { type Clock, RingwayError, type ServerFacts, type ServerWatcher } from '@ringway/contract';
import type { Emitter } from '../emitter.ts';
import { type Note, parseNote, reachOf, withClock } from './server-note.ts';

/** A server that changes its identity so often in a row, with no restart or promotion to explain it, has no steady one. */
const MAX_ODD_CHANGES = 3;
/** Redis gives its uptime in whole seconds. */
const UPTIME_STEP_MS = 1000;
/** A floor that lies further ahead than this is worth telling. */
const NOTICEABLE_MS = 1000;

export interface RollbackSettings {
  readonly clock: Clock;
  readonly events: Emitter;
  readonly trustRestarts?: boolean | undefined;
}

/**
 * Notices that a node's server has gone back in time. The node's note names the server process that wrote it, and
 * travels with the data into snapshots and replicas. Whoever finds it on another process writes a floor into it:
 *
 *     server:     snapshot          killed, restarts from the snapshot
 *     a process:           delete                                       finds the old note, notes a floor
 *     a later one:                                                                                        reads the floor
 */
export class Rollbacks {
  /** The node's entries from up to this time may have been deleted once. It never falls. */
  floor = -Infinity;
  era = 0;
  readonly #node: string;
  readonly #settings: RollbackSettings;
  /** The note as this process last wanted it. It stands in for one that is flushed, evicted or cannot be written. */
  #known: Note | undefined;

  constructor(node: string, settings: RollbackSettings) {
    this.#node = node;
    this.#settings = settings;
  }

  readonly watch: ServerWatcher = (facts) => {
    // Rewriting the note without a floor would hide the restart from processes that do not trust it.
    if (this.#settings.trustRestarts) return undefined;
    const found = parseNote(facts.note);
    const note = withClock(this.#noteFor(facts, found), facts);
    const floor = Math.max(note.floor ?? -Infinity, this.floor);
    const era = note.era ?? this.era;
    if (floor > this.floor) this.#tell(floor, era !== this.era && (this.#known !== undefined || era !== found?.era));
    this.floor = floor;
    this.era = era;
    this.#known = era === 0 ? note : { ...note, floor, era };
    const text = JSON.stringify(this.#known);
    return text === facts.note ? undefined : text;
  };

  #noteFor(facts: ServerFacts, found: Note | undefined): Note {
    const current = [found, this.#known].find((note) => note && isSameServer(note, facts));
    if (current) return current;
    const { process, promotion, time } = facts;
    const last = found ?? (facts.isEmpty ? undefined : this.#known);
    const note = { ...last, process, promotion, since: time, oddChanges: 0 };
    if (!last) return note;
    const isPromoted = promotion !== '' && promotion !== last.promotion;
    if (facts.isDurable && !isPromoted) return note;
    const hasRestarted = facts.uptimeMs < time - last.since + UPTIME_STEP_MS;
    const oddChanges = isPromoted || hasRestarted ? 0 : Math.min(last.oddChanges + 1, MAX_ODD_CHANGES);
    if (oddChanges === MAX_ODD_CHANGES) return { ...note, oddChanges };
    // An entry from this very millisecond is newer than the rollback, which took longer than that.
    const floor = Math.max(Math.max(this.#settings.clock.now(), reachOf(last, time)) - 1, last.floor ?? -Infinity);
    const era = createHash('sha256').update(process).update(promotion).digest().readUInt32LE() || 1;
    return { ...note, oddChanges, floor, era };
  }

  /** `isNews` is false for a process that starts later, and only reads the floor. */
  #tell(floor: number, isNews: boolean): void {
    const aheadMs = floor - this.#settings.clock.now();
    if (!isNews && aheadMs < NOTICEABLE_MS) return;
    const wait = `. Some host's clock is ahead of this one's, which caches nothing there for ${Math.ceil(aheadMs / 1000)} s`;
    const message =
      `${this.#node} has restarted from a snapshot or is a promoted replica. Deleted entries may have returned, so its ` +
      `older ones are ignored${aheadMs < NOTICEABLE_MS ? '' : wait}. To keep them over a restart, give Redis ` +
      'appendonly yes; to keep them whatever has happened, set trustRestarts';
    this.#settings.events.alert(new RingwayError('ROLLED_BACK', message, { node: this.#node }));
  }
}

/** One process can be demoted, copy a primary that lags, and be promoted again. After a while it forgets its promotion. */
function isSameServer(note: Note, { process, promotion }: ServerFacts): boolean {
  return note.process === process && (promotion === '' || promotion === note.promotion);
}

/** Whether the server changes its identity so often that a change no longer sets a floor. */
export function isUnsteady({ oddChanges }: Note): boolean {
  return oddChanges >= MAX_ODD_CHANGES;
}
