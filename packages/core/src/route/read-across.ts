import type { Item, RingwayError } from '@ringway/contract';
import type { Node } from '../node/node.ts';
import type { Burst } from './burst.ts';
import type { Route } from './route.ts';

/** What a read needs of the fleet. */
export interface Routed {
  readonly route: Route;
  /** Set while a read may be sent before the view lease is checked. */
  readonly burst: Burst | undefined;
  /** Gives what to wait for if the route cannot be trusted yet. */
  unready(): Promise<void> | undefined;
}

export type Use<T, S = void> = (item: Item | undefined, node: Node, subject: S) => T | Promise<T>;
/** Gets the first failure, or nothing if no node was serving. */
export type GiveUp<T, S> = (error: RingwayError | undefined, subject: S) => T | Promise<T>;

/**
 * Reads a key from the first of its readers that answers. Any failure moves on to the next, also one that leaves
 * the node healthy, such as a full queue. It takes continuations and a `subject` to hand them, which saves a hit one
 * promise and two closures.
 *
 * Under a view lease, a read is sent at once. If it overlaps another, or the lease has lapsed and is being renewed in
 * the same round trip, its answer counts only once the lease is seen to hold on the same route.
 */
export function readAcross<T, S>(
  fleet: Routed,
  key: string,
  use: Use<T, S>,
  giveUp: GiveUp<T, S>,
  subject: S,
): Promise<T> {
  const { burst, route } = fleet;
  const first = route.reader(key);
  const unready = first && burst ? undefined : fleet.unready();
  if (unready) return unready.then(() => readAcross(fleet, key, use, giveUp, subject));
  if (!first) return Promise.resolve().then(() => giveUp(undefined, subject));
  const isCheckedLater = burst !== undefined && (burst.size > 0 || !burst.holdsOrRenews());
  const checks = burst?.checks ?? 0;
  if (burst) burst.size++;
  return first.read(
    key,
    (item) => {
      if (burst) burst.size--;
      if (!isCheckedLater || (fleet.route === route && burst.hasHeldSince(checks))) return use(item, first, subject);
      return useIfRouted(fleet, key, use, giveUp, subject, route, first, item);
    },
    (error) => {
      if (burst) burst.size--;
      return failOver(fleet, key, use, giveUp, subject, first, error);
    },
  );
}

/** A function of its own, or every answer would pay for the closure. */
function useIfRouted<T, S>(
  fleet: Routed,
  key: string,
  use: Use<T, S>,
  giveUp: GiveUp<T, S>,
  subject: S,
  route: Route,
  node: Node,
  item: Item | undefined,
): Promise<T> {
  return stillRoutes(fleet, route).then((isSame) =>
    isSame ? use(item, node, subject) : readAcross(fleet, key, use, giveUp, subject),
  );
}

/** Waits until the fleet's route can be trusted, and says whether it is still `route`. */
export async function stillRoutes(fleet: Routed, route: Route): Promise<boolean> {
  for (let unready = fleet.unready(); unready; unready = fleet.unready()) await unready;
  return fleet.route === route;
}

/** Goes on to the other readers, after `first` has failed with `error`. */
export function failOver<T, S>(
  fleet: Routed,
  key: string,
  use: Use<T, S>,
  giveUp: GiveUp<T, S>,
  subject: S,
  first: Node,
  error: RingwayError,
): T | Promise<T> {
  return readFirst(
    fleet,
    () => fleet.route.readers(key),
    key,
    (item, node) => use(item, node, subject),
    () => giveUp(error, subject),
    [first],
  );
}

/** The same over any nodes. They are listed anew after each failure, which may have changed who is serving. */
export function readFirst<T>(
  fleet: Routed,
  readers: () => readonly Node[],
  key: string,
  use: Use<T>,
  giveUp: () => T | Promise<T>,
  tried: readonly Node[] = [],
): T | Promise<T> {
  const unready = fleet.unready();
  if (unready) return unready.then(() => readFirst(fleet, readers, key, use, giveUp, tried));
  const next = readers().find((node) => node.serving && !tried.includes(node));
  if (!next) return giveUp();
  return next.read(
    key,
    (item) => use(item, next),
    () => readFirst(fleet, readers, key, use, giveUp, [...tried, next]),
  );
}
