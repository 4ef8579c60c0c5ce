import { createHash } from 'node:crypto';
import { Circle, type KeyHash } from '../circle.ts';
import type { Member } from '../node.ts';
import { byLabel, type Labelled, labelNodes, totalWeight } from './labels.ts';

/** How many digests a node gets. The clients mean 40 on average, and each rounds its own way. */
type DigestCount = (weight: number, totalWeight: number, nodeCount: number) => number;

const { floor, fround } = Math;

const singlePrecisionCount: DigestCount = (weight, total, nodeCount) => {
  const points = fround(fround(fround(weight) / fround(total)) * 160);
  return floor(fround(fround(points / 4) * nodeCount));
};

const doublePrecisionCount: DigestCount = (weight, total, nodeCount) => floor((weight / total) * 40 * nodeCount);

export function libmemcached(members: readonly Member[]): Circle {
  return ketama(labelNodes(members, 'dropped'), singlePrecisionCount, md5KeyHash);
}

export function nodeMemcached(members: readonly Member[]): Circle {
  return ketama(labelNodes(members, 'dropped'), doublePrecisionCount, md5KeyHash);
}

export function spymemcached(members: readonly Member[]): Circle {
  const hasWeightMap = members.some(({ weight }) => weight !== 1);
  return ketama(labelNodes(members, 'kept').reverse(), hasWeightMap ? singlePrecisionCount : () => 40, md5KeyHash);
}

export function twemproxyMd5(members: readonly Member[]): Circle {
  return twemproxy(members, md5KeyHash);
}

export function twemproxyFnv1a64(members: readonly Member[]): Circle {
  return twemproxy(members, fnvKeyHash);
}

function twemproxy(members: readonly Member[], keyHash: KeyHash): Circle {
  const shortestFirst = labelNodes(members, 'dropped').sort(
    (a, b) => Buffer.byteLength(a.label) - Buffer.byteLength(b.label) || byLabel(a, b),
  );
  return ketama(shortestFirst, singlePrecisionCount, keyHash);
}

/** Each MD5 digest gives four points. A point that nodes share goes to the first of them in `ranked`. */
function ketama(ranked: readonly Labelled[], digestCount: DigestCount, keyHash: KeyHash): Circle {
  const total = totalWeight(ranked);
  const nodePoints = ranked.map(({ node, label, weight }) => {
    const count = digestCount(weight, total, ranked.length);
    const digests = Buffer.concat(Array.from({ length: count }, (_, at) => md5(`${label}-${at}`)));
    const points = Uint32Array.from({ length: count * 4 }, (_, at) => digests.readUInt32LE(at * 4));
    return { node, count: points.length, draw: () => points };
  });
  return new Circle(keyHash, nodePoints);
}

function md5(text: string): Buffer {
  return createHash('md5').update(text).digest();
}

function md5KeyHash(key: string): number {
  return md5(key).readUInt32LE(0);
}

/** twemproxy's fnv1a_64 keeps only 32 bits, and on x86 it reads the key's bytes as signed. */
function fnvKeyHash(key: string): number {
  let hash = 0x84222325;
  for (const byte of Buffer.from(key)) hash = Math.imul(hash ^ ((byte << 24) >> 24), 0x1b3);
  return hash >>> 0;
}
