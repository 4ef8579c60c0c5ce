import { RingwayError } from '@ringway/contract';
import type { Node } from '../node/node.ts';
import type { Topology } from '../route/topology.ts';

/** Enough to meet a share of the keys as small as one node in a few hundred holds. */
const SAMPLE_KEYS = 4096;

/** The fleets that a router has read from, and the one that is proposed. */
export interface Succession {
  readonly past: readonly Topology[];
  /** Those that every write still reaches. */
  readonly inUse: readonly Topology[];
  readonly next: Topology;
}

/**
 * Rejects a change that gives a node back keys that it once held, unless the node is empty. No write has reached its
 * old values since, and a plain value has no stamp by which a reader could tell. `nodes` are those of `next`.
 */
export async function refuseLeftovers(succession: Succession, nodes: readonly Node[]): Promise<void> {
  const regaining = regainingIn(succession);
  const suspects = nodes.filter(({ id }) => regaining.has(id));
  const areEmpty = await Promise.all(suspects.map((node) => node.isEmpty().catch(() => false)));
  const names = suspects.filter((_, index) => !areEmpty[index]).map(({ name }) => name);
  if (names.length === 0) return;
  throw new RingwayError(
    'REFUSED',
    `The fleet stays as it is: ${names.join(', ')} would regain keys, and a router would serve their old values. ` +
      'Stop the writers and empty those nodes first (FLUSHDB on Redis, flush_all on memcached), or move to new nodes',
  );
}

function regainingIn({ past, inUse, next }: Succession): Set<string> {
  const regaining = new Set<string>();
  for (let index = 0; index < SAMPLE_KEYS && past.length > 0; index++) {
    const key = `${index}`;
    for (const { id } of next.holders(key)) {
      const holds = (topology: Topology): boolean => topology.holders(key).some((member) => member.id === id);
      if (!regaining.has(id) && !inUse.some(holds) && past.some(holds)) regaining.add(id);
    }
  }
  return regaining;
}
