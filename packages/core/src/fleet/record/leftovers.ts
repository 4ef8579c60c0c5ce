import { RingwayError } from '@ringway/contract';
import type { Topology } from '../../route/topology.ts';
import type { Directory } from './directory.ts';
import { type Members, SAMPLE_KEYS } from './members.ts';
import { type FleetRecord, isBoundFor, type List, readLinks } from './record.ts';

/**
 * In a fleet that routers use, gives the refusal of a list that hands a node keys which it once held, unless the node
 * is empty. No write has reached its old values since, and a plain value has no stamp by which a reader could tell.
 */
export async function leftoversIn(
  record: FleetRecord,
  list: List,
  members: Members,
  directory: Directory,
): Promise<RingwayError | undefined> {
  if (!record.routers || isBoundFor(record, list)) return undefined;
  const topologiesOf = (lists: readonly List[]): Promise<Topology[]> =>
    Promise.all(lists.map((each) => directory.topologyOf(each)));
  // Writes reach both sides of a change under way, and the next change follows it without a gap.
  const written = await topologiesOf(record.links.slice(record.phase ? -2 : -1));
  const regaining = regainingIn(await directory.topologyOf(list), await topologiesOf(readLinks(record)), written);
  const suspects = (await members.nodesOf(list)).filter(({ id }) => regaining.has(id));
  const areEmpty = await Promise.all(suspects.map((node) => node.isEmpty().catch(() => false)));
  const names = suspects.filter((_, index) => !areEmpty[index]).map(({ name }) => name);
  if (names.length === 0) return undefined;
  return new RingwayError(
    'REFUSED',
    `The fleet stays as it is: ${names.join(', ')} would regain keys, and a router would serve their old values. ` +
      'Stop the writers and empty those nodes first (FLUSHDB on Redis, flush_all on memcached), or move to new nodes',
  );
}

function regainingIn(next: Topology, past: readonly Topology[], written: readonly Topology[]): Set<string> {
  const regaining = new Set<string>();
  for (let index = 0; index < SAMPLE_KEYS; index++) {
    const key = `${index}`;
    for (const { id } of next.holders(key)) {
      const holds = (topology: Topology): boolean => topology.holders(key).some((member) => member.id === id);
      if (!regaining.has(id) && !written.some(holds) && past.some(holds)) regaining.add(id);
    }
  }
  return regaining;
}
