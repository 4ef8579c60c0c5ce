import type { Race } from '../results.ts';
import { paceOf } from './duel.ts';
import { section } from './markdown.ts';
import { throughputTable } from './throughput.ts';

export function reportCluster(races: readonly Race[]): string[] {
  const note = `Three shards with one replica each, and 100-byte values; ${paceOf(races)}. "Ringway without WAIT" has
\`confirm: 'primary'\`, so those rows show what it costs a write to wait for the replica.`;
  const titled = races.map((race) => ({
    ...race,
    comparisons: race.comparisons.map((each) => ({ ...each, title: `${each.title}, ${race.inFlight} in flight` })),
  }));
  return section('## Redis Cluster', note, throughputTable(titled));
}
