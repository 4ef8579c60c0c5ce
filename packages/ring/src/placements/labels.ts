import { checkDistinct, type Member } from '../node.ts';
import { isSocketPath } from '../node-text.ts';

/** A node, with the text that a placement hashes for it. */
export interface Labelled {
  readonly node: number;
  readonly label: string;
  readonly weight: number;
}

const MEMCACHED_PORT = 11_211;

/** Other clients hash the host exactly as typed, and differ on whether memcached's own port follows it. */
export function labelNodes(members: readonly Member[], defaultPort: 'kept' | 'dropped'): Labelled[] {
  const labelled = members.map(({ name, host, port, weight }, node) => {
    const actualPort = port || MEMCACHED_PORT;
    const isBare = isSocketPath(host) || (defaultPort === 'dropped' && actualPort === MEMCACHED_PORT);
    return { node, weight, label: name ?? (isBare ? host : `${host}:${actualPort}`) };
  });
  checkDistinct(labelled.map(({ label }) => label));
  return labelled;
}

/** Orders labels by their UTF-8 bytes, which is also the order of their code points. */
export function byLabel(a: Labelled, b: Labelled): number {
  return Buffer.compare(Buffer.from(a.label), Buffer.from(b.label));
}

export function totalWeight(nodes: readonly { readonly weight: number }[]): number {
  return nodes.reduce((sum, { weight }) => sum + weight, 0);
}
