import { createHash } from 'node:crypto';
import zlib from 'node:zlib';
import { Circle } from '../circle.ts';
import type { Member } from '../node.ts';
import { labelNodes, totalWeight } from './labels.ts';

/** Dalli takes the point at or before a key. Inverting the bits of points and keys makes that the one at or after. */
export function dalli(members: readonly Member[]): Circle {
  const total = totalWeight(members);
  const latestFirst = labelNodes(members, 'kept').reverse();
  const nodePoints = latestFirst.map(({ node, label, weight }) => {
    const length = Math.floor((members.length * 160 * weight) / total);
    const points = Uint32Array.from({ length }, (_, at) => ~sha1Word(`${label}:${at}`));
    return { node, count: length, draw: () => points };
  });
  return new Circle(invertedCrc32, nodePoints);
}

function sha1Word(text: string): number {
  return createHash('sha1').update(text).digest().readUInt32BE(0);
}

function invertedCrc32(key: string): number {
  return ~zlib.crc32(key) >>> 0;
}
