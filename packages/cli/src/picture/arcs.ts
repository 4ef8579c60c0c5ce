import { createRing, DEFAULT_POINTS_PER_WEIGHT, type MovedRange, POSITIONS } from '@ringway/ring';
import type { Change, Member } from '../plan/change.ts';
import type { RingLayout } from '../plan/side.ts';

/** Listing the arcs of a larger ring would take hundreds of megabytes. */
const MAX_POINTS = 2 ** 20;
const CANDIDATE_SLICES = 100;

/** A stretch of a picture, from 0 to 1, with the ids of its servers before and after the change. */
export interface Arc {
  readonly start: number;
  readonly end: number;
  readonly from: string;
  readonly to: string;
}

/** The whole circle in order, cut wherever either ring changes owner; `undefined` if the rings share no circle. */
export async function trueArcs({ from, to, exact }: Change): Promise<Arc[] | undefined> {
  if (!exact || Math.max(pointsOf(from), pointsOf(to)) > MAX_POINTS) return undefined;
  const [before, after] = [await ownedRanges(from), await ownedRanges(to)];
  const arcs: Arc[] = [];
  for (let start = 0, i = 0, j = 0; start < POSITIONS; ) {
    const [old, next] = [before[i], after[j]] as [MovedRange<Member, unknown>, MovedRange<Member, unknown>];
    const end = Math.min(old.end, next.end) + 1;
    arcs.push({ start: start / POSITIONS, end: end / POSITIONS, from: old.from.id, to: next.from.id });
    if (old.end < end) i++;
    if (next.end < end) j++;
    start = end;
  }
  return arcs;
}

/** One arc for each flow, side by side, with each old owner's arcs together. */
export function groupedArcs({ flows, nodes }: Change): Arc[] {
  const ranks = new Map(Array.from(nodes.keys(), (id, rank) => [id, rank]));
  const rankOf = (id: string): number => ranks.get(id) ?? 0;
  const sorted = flows.toSorted(
    (a, b) =>
      rankOf(a.from) - rankOf(b.from) || Number(isMoving(a)) - Number(isMoving(b)) || rankOf(a.to) - rankOf(b.to),
  );
  const whole = flows.reduce((sum, { share }) => sum + share, 0);
  let end = 0;
  return sorted.map(({ from, to, share }) => {
    const start = end;
    end += share / whole;
    return { start, end, from, to };
  });
}

/** `count` equal arcs, each with the owners at its middle. */
export function sampleArcs(arcs: readonly Arc[], count: number): Arc[] {
  let at = 0;
  return Array.from({ length: count }, (_, index) => {
    while (at < arcs.length - 1 && (arcs[at] as Arc).end <= (index + 0.5) / count) at++;
    return { ...(arcs[at] as Arc), start: index / count, end: (index + 1) / count };
  });
}

/** `count` neighbouring arcs stretched to fill the picture: of the first few such slices, the one most like the whole. */
export function magnify(arcs: readonly Arc[], count: number): { start: number; end: number; arcs: Arc[] } {
  const firstMoving = Math.max(0, arcs.findIndex(isMoving));
  const first = Math.max(0, Math.min(firstMoving - count / 4, arcs.length - count - CANDIDATE_SLICES));
  const slices = Array.from({ length: CANDIDATE_SLICES }, (_, step) => arcs.slice(first + step, first + step + count));
  const whole = movingShare(arcs);
  // A slice in which nothing moves shows nothing, however typical it is.
  const oddness = (slice: readonly Arc[]): number => Math.abs((movingShare(slice) || 2) - whole);
  const slice = slices.reduce((best, next) => (oddness(next) < oddness(best) ? next : best));
  const [start, end] = [(slice[0] as Arc).start, (slice.at(-1) as Arc).end];
  const stretch = (position: number): number => (position - start) / (end - start);
  return { start, end, arcs: slice.map((arc) => ({ ...arc, start: stretch(arc.start), end: stretch(arc.end) })) };
}

function isMoving({ from, to }: Pick<Arc, 'from' | 'to'>): boolean {
  return from !== to;
}

function movingShare(arcs: readonly Arc[]): number {
  const lengthOf = (some: readonly Arc[]): number => some.reduce((sum, { start, end }) => sum + end - start, 0);
  return lengthOf(arcs.filter(isMoving)) / lengthOf(arcs);
}

function pointsOf({ spec }: RingLayout): number {
  const weight = spec.nodes.reduce((sum, node) => sum + node.weight, 0);
  return weight * (spec.ring.pointsPerWeight ?? DEFAULT_POINTS_PER_WEIGHT);
}

/** Against a ring of one stranger every range moves, which lists them all. No URL can give a node this host. */
async function ownedRanges({ ring }: RingLayout): Promise<MovedRange<Member, unknown>[]> {
  const stranger = await createRing([{ host: '\ud800', port: 1 }], { placement: ring.placement });
  return ring.movedRanges(stranger) as MovedRange<Member, unknown>[];
}
