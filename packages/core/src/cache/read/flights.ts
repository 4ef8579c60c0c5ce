import { TransientMap } from '../../work/transient-map.ts';
import type { Watchers } from '../../work/watchers.ts';
import type { Entry } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import type { Lease } from '../lease/lease.ts';
import { covers } from '../tags/validity.ts';
import type { Draft } from './draft.ts';
import type { Read } from './request.ts';

/**
 * What a flight does without a lease. A `refresh` gives up. A `miss` loads if no node can grant one, and otherwise
 * leaves the key to the winner. A `lastResort` has waited long enough, and loads in any case. A `private` one is made
 * inside a transaction, and is neither stored nor shared.
 */
export type Purpose = 'refresh' | 'miss' | 'lastResort' | 'private';

/** One key's load in this process, from the claim to the fill: what its callers share. */
export class Flight {
  /** The read that started it. */
  readonly read: Read;
  readonly purpose: Purpose;
  /** The marks whose tokens are read before the load. */
  readonly marks: readonly string[];
  /** Its place in the order of this process's loader calls. */
  call = Infinity;
  lease: Lease | undefined;
  /** Set if another process was first to claim the key. */
  isLost = false;
  /** If it gave way to a load without a lease: the end of that load. */
  behind: Promise<void> | undefined;
  /** What the loader gave or threw; `undefined` if it was not called. */
  result: Draft | { readonly error: unknown } | undefined;
  ended = false;
  #ending: Promise<void> | undefined;
  #onEnd: (() => void) | undefined;

  constructor(read: Read, purpose: Purpose, marks: readonly string[]) {
    this.read = read;
    this.purpose = purpose;
    this.marks = marks;
  }

  /** Made on first use, since most flights have no caller but their own. */
  get ending(): Promise<void> | undefined {
    if (this.ended) return undefined;
    this.#ending ??= new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    return this.#ending;
  }

  /** Whether its entry will have what the call asks of one. */
  serves({ marks, trackReads }: Terms): boolean {
    return (this.read.terms.trackReads || !trackReads) && (marks === this.marks || covers(this.marks, marks));
  }

  end(): void {
    this.ended = true;
    this.#onEnd?.();
  }
}

/**
 * The flights of this process. A caller may share one whose loader was called after it arrived. It may share an older
 * one only if it has seen that flight's lease on the node, because a delete in between has removed the lease:
 *
 *     first caller: lease, read the old row                               (returns the old row)
 *     writer:                               commit, delete
 *     late caller:                                         read: no lease, so load anew
 */
export class Flights {
  /** How many times a loader has been called. */
  calls = 0;
  /** By stored key, oldest first. */
  readonly #byKey = new TransientMap<string, Flight[]>();
  /** The end of each key's load that runs without a lease. */
  readonly #unleased = new Map<string, Promise<void>>();
  readonly #watchers: Watchers;

  constructor(watchers: Watchers) {
    this.#watchers = watchers;
  }

  /** The key's latest flight, if its loader was not among the first `calls` to be called. */
  newerThan(calls: number, key: string): Flight | undefined {
    const flight = this.#byKey.get(key)?.at(-1);
    return flight && flight.call > calls ? flight : undefined;
  }

  /** The flight that holds the lease in `entry`, if it runs in this process. */
  holding(key: string, entry: Entry): Flight | undefined {
    return this.#byKey.get(key)?.find(({ lease }) => lease?.isShownBy(entry));
  }

  add(flight: Flight): void {
    if (flight.purpose === 'private') return;
    const { key } = flight.read;
    if (!this.#byKey.get(key)?.push(flight)) this.#byKey.set(key, [flight]);
  }

  noteCall(flights: readonly Flight[]): void {
    this.calls++;
    for (const flight of flights) flight.call = this.calls;
  }

  end(flight: Flight): void {
    const { key } = flight.read;
    const running = this.#byKey.get(key);
    const place = running?.indexOf(flight) ?? -1;
    if (place >= 0) running?.splice(place, 1);
    if (running?.length === 0) this.#byKey.delete(key);
    flight.end();
  }

  /**
   * With no node to grant a lease, nothing tells a late caller whether a running load is still valid. So late callers
   * share the next load, and a key's loads go one at a time to spare the database. This puts each flight behind its
   * key's running load, if there is one, and gives the function that ends the wait for the others. This process's
   * write of a key or tag ends it too, since nobody need wait for a load that is outdated.
   */
  lineUp(flights: readonly Flight[]): () => void {
    for (const flight of flights) flight.behind = this.#unleased.get(flight.read.key);
    const first = flights.filter(({ behind }) => !behind);
    const keys = first.map(({ read }) => read.key);
    let resolve = (): void => {};
    const over = new Promise<void>((settle) => {
      resolve = settle;
    });
    const end = (): void => {
      unwatch();
      for (const key of keys) if (this.#unleased.get(key) === over) this.#unleased.delete(key);
      resolve();
    };
    const unwatch = this.#watchers.watch([...keys, ...marksOf(first).map(markKey)], end);
    for (const key of keys) this.#unleased.set(key, over);
    return end;
  }
}

export function marksOf(flights: readonly Flight[]): string[] {
  const marks = new Set<string>();
  for (const flight of flights) for (const mark of flight.marks) marks.add(mark);
  return [...marks];
}
