import type { RingJob } from '../job.ts';
import { tightLoop } from './tight-loop.ts';
import { keyNames } from './values.ts';
import type { Workload } from './workload.ts';

/** More than the 5,000 answers that hashring remembers, so that both libraries look each key up. */
const KEYS = 20_000;

/** Names only: nothing connects to them. */
export function ringNodes(count: number): string[] {
  return Array.from({ length: count }, (_, number) => `cache-${number}.invalid:11211`);
}

async function buildRing({ client, nodes }: RingJob): Promise<(key: string) => string> {
  if (client === 'hashring') {
    const { default: HashRing } = await import('hashring');
    const ring = new HashRing(ringNodes(nodes));
    return (key) => ring.get(key);
  }
  const { createRing } = await import('ringway/ring');
  const ring = await createRing(ringNodes(nodes));
  return (key) => ring.owner(key);
}

export async function prepareRing(job: RingJob): Promise<Workload> {
  const ownerOf = await buildRing(job);
  const keys = keyNames('product', KEYS);
  const owners = keys.map(ownerOf);
  if (new Set(owners).size !== job.nodes) throw new Error('The keys did not spread over every node');
  return tightLoop((first, end) => {
    for (let i = first; i < end; i++) {
      if (ownerOf(keys[i] as string) !== owners[i]) throw new Error(`${keys[i]} changed its owner`);
    }
  }, KEYS);
}
