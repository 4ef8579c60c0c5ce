import { ejectedFrom, isSameList, isSameSide, type Link } from './record.ts';

/** A node that returns again within this time of its last return is flapping. */
const FLAPPING_WITHIN_MS = 3_600_000;

/** How often the node has returned in quick succession, up to `now`. */
export function recentReturns(links: readonly Link[], id: string, now: number): number {
  const last = links.flatMap(({ returns = [] }) => returns).findLast((each) => each.id === id);
  return last && now - last.since < FLAPPING_WITHIN_MS ? last.count : 0;
}

/**
 * If the last link has undone an ejection, replaces the links since then by a note of each node that has returned.
 * Otherwise a node that flaps would fill the history, and every entry older than the history would be ignored.
 *
 * No other fence is lost. A node that stood in has given those keys up again, and gets a new fence if it regains them.
 */
export function foldEjection(links: readonly Link[]): readonly Link[] {
  const start = startOfEjection(links);
  const [first, ...steps] = start === undefined ? [] : links.slice(start);
  if (!first) return links;
  const returns = new Map(first.returns?.map((each) => [each.id, each]));
  let before = first;
  for (const link of steps) {
    const { epoch, since } = link;
    for (const id of new Set([...ejectedFrom(before), ...before.gone])) {
      if (ejectedFrom(link).includes(id)) continue;
      returns.set(id, { id, epoch, since, count: recentReturns(links, id, since) + 1 });
    }
    for (const each of link.returns ?? []) returns.set(each.id, each);
    before = link;
  }
  return [...links.slice(0, start), { ...first, gone: before.gone, returns: [...returns.values()] }];
}

/** The place of the earlier link that routes as the last does, if only further ejections lie between them. */
function startOfEjection(links: readonly Link[]): number | undefined {
  const last = links.at(-1) as Link;
  for (let index = links.length - 2; index >= 0; index--) {
    const [link, next] = [links[index] as Link, links[index + 1] as Link];
    const staysOut = ejectedFrom(last).every((id) => ejectedFrom(link).includes(id));
    if (!next.automatic || !isSameList(link, next) || !staysOut) return undefined;
    if (isSameSide(link, last)) return index;
  }
  return undefined;
}
