import { RingwayError } from '@ringway/contract';
import { Circle } from '../circle.ts';
import { loadHash, mix32 } from '../hash.ts';
import { type Member, nodeName } from '../node.ts';
import { byLabel, totalWeight } from './labels.ts';

export const DEFAULT_POINTS_PER_WEIGHT = 2048;
const MAX_POINTS = 2 ** 24;

/** The default placement, specified in docs/placement.md. Any change to it moves the keys of every fleet. */
export async function ringway(
  members: readonly Member[],
  pointsPerWeight: number = DEFAULT_POINTS_PER_WEIGHT,
): Promise<Circle> {
  const total = totalWeight(members);
  if (total * pointsPerWeight > MAX_POINTS) {
    throw new RingwayError(
      'INVALID_OPTION',
      `Too many points: a total weight of ${total} at ${pointsPerWeight} points each is over the limit of ` +
        `${MAX_POINTS}. Use smaller weights in the same proportion, or a lower pointsPerWeight`,
    );
  }
  const hash = await loadHash();
  // Drawing a node's points again is cheaper than keeping a second copy of the whole ring while it is sorted.
  const scratch = new Uint32Array(Math.max(...members.map(({ weight }) => weight)) * pointsPerWeight);
  const ranked = members
    .map((member, node) => ({ node, label: nodeName(member), weight: member.weight }))
    .sort(byLabel)
    .map(({ node, label, weight }) => ({
      node,
      count: weight * pointsPerWeight,
      draw: () => drawPoints(hash(label, 0) | 0, hash(label, 1) | 0, scratch.subarray(0, weight * pointsPerWeight)),
    }));
  return new Circle(hash, ranked);
}

/**
 * Expands two hashes of a name, which is far cheaper than hashing a string for each point. With `start` alone,
 * two names whose hashes lay close together would share most of their points; `mask` keeps them apart.
 */
function drawPoints(start: number, mask: number, points: Uint32Array): Uint32Array {
  for (let at = 0; at < points.length; at++) points[at] = mix32(mix32((start + at) | 0) ^ mask);
  return points;
}
