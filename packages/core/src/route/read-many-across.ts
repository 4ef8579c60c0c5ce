import { FailedRead } from '@ringway/contract';
import type { Node } from '../node/node.ts';
import { failOver, type GiveUp, type Routed, readAcross, stillRoutes, type Use } from './read-across.ts';

/** The keys of a batch that have the same first reader, and their places in the batch. */
interface Share {
  readonly node: Node | undefined;
  readonly keys: string[];
  readonly places: number[];
}

/**
 * `readAcross` for a batch: one call for each node, after which only the keys that failed go on alone. Each key gets
 * one call of `use` or `giveUp`, with the subject at its place, even if that of another key throws. The results are in
 * the order of the keys. All keys are in flight at once, so a list of any length goes through `mapChunks`.
 */
export async function readManyAcross<T, S>(
  fleet: Routed,
  keys: readonly string[],
  use: Use<T, S>,
  giveUp: GiveUp<T, S>,
  subjects: readonly S[],
): Promise<T[]> {
  const { burst } = fleet;
  const isCheckedLater = burst?.holdsOrRenews() === false;
  if (!burst) for (let unready = fleet.unready(); unready; unready = fleet.unready()) await unready;
  const { route } = fleet;
  const results = new Array<T>(keys.length);

  const readShare = async (share: Share): Promise<unknown> => {
    const { node } = share;
    const readings = await node?.readMany(share.keys);
    const isVoid = isCheckedLater && !(await stillRoutes(fleet, route));
    const later: Promise<unknown>[] = [];
    for (let index = 0; index < share.places.length; index++) {
      const place = share.places[index] as number;
      const subject = subjects[place] as S;
      const reading = readings?.[index];
      try {
        let result: T | Promise<T>;
        if (isVoid) result = readAcross(fleet, keys[place] as string, use, giveUp, subject);
        else if (!node) result = giveUp(undefined, subject);
        else if (!(reading instanceof FailedRead)) result = use(reading, node, subject);
        else result = failOver(fleet, keys[place] as string, use, giveUp, subject, node, reading.error);
        if (result instanceof Promise) later.push(keep(result, results, place));
        else results[place] = result;
      } catch (error) {
        later.push(Promise.reject(error));
      }
    }
    return later.length > 0 ? Promise.all(later) : undefined;
  };

  await Promise.all(sharesOf(fleet, keys).map(readShare));
  return results;
}

function sharesOf({ route }: Routed, keys: readonly string[]): Share[] {
  const shares = new Map<Node | undefined, Share>();
  let share: Share | undefined;
  for (let place = 0; place < keys.length; place++) {
    const key = keys[place] as string;
    const node = route.reader(key);
    if (share?.node !== node) share = shares.get(node);
    if (!share) {
      share = { node, keys: [], places: [] };
      shares.set(node, share);
    }
    share.keys.push(key);
    share.places.push(place);
  }
  return [...shares.values()];
}

async function keep<T>(result: Promise<T>, results: T[], place: number): Promise<void> {
  results[place] = await result;
}
