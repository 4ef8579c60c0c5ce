import type { Locator } from '../locator.ts';
import type { Member } from '../node.ts';

/** A string hash modulo the number of nodes. Replicas go to the nodes that follow in the list. */
export function memjs({ length }: readonly Member[]): Locator {
  const owner = (key: string): number => {
    let hash = 0;
    for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) | 0;
    return Math.abs(hash) % length;
  };
  return {
    owner,
    owners(key, count) {
      const first = owner(key);
      return Array.from({ length: count }, (_, step) => (first + step) % length);
    },
    shares: () => new Array<number>(length).fill(1 / length),
  };
}
