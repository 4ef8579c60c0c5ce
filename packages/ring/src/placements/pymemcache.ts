import { mix32 } from '../hash.ts';
import type { Locator } from '../locator.ts';
import type { Member } from '../node.ts';
import { byLabel, labelNodes } from './labels.ts';

/** Rendezvous hashing: every node scores the key, and the highest score wins, then the greatest label. */
export function pymemcache(members: readonly Member[]): Locator {
  const ranked = labelNodes(members, 'kept')
    .sort((a, b) => byLabel(b, a))
    .map(({ node, label }) => ({ node, prefix: codePointBytes(`${label}-`) }));

  const scores = (key: string): { node: number; score: number }[] => {
    const bytes = codePointBytes(key);
    return ranked.map(({ node, prefix }) => ({ node, score: murmur3(prefix, bytes) }));
  };
  return {
    owner: (key) => scores(key).reduce((best, next) => (next.score > best.score ? next : best)).node,
    owners: (key, count) =>
      scores(key)
        .sort((a, b) => b.score - a.score)
        .slice(0, count)
        .map(({ node }) => node),
    shares: () => members.map(() => 1 / members.length),
  };
}

/** pymemcache hashes the low 8 bits of each code point, not UTF-8. */
function codePointBytes(text: string): Uint8Array {
  return Uint8Array.from(text, (character) => character.codePointAt(0) as number);
}

/** 32-bit MurmurHash3, with seed 0, of `head` followed by `tail`. */
function murmur3(head: Uint8Array, tail: Uint8Array): number {
  const length = head.length + tail.length;
  let hash = 0;
  let block = 0;
  for (let at = 0; at < length; at++) {
    block |= ((at < head.length ? head[at] : tail[at - head.length]) as number) << (8 * (at % 4));
    if (at % 4 === 3) {
      hash = (Math.imul(rotateLeft(hash ^ scramble(block), 13), 5) + 0xe6546b64) | 0;
      block = 0;
    }
  }
  return mix32(hash ^ scramble(block) ^ length) >>> 0;
}

function scramble(block: number): number {
  return Math.imul(rotateLeft(Math.imul(block, 0xcc9e2d51), 15), 0x1b873593);
}

function rotateLeft(bits: number, by: number): number {
  return (bits << by) | (bits >>> (32 - by));
}
