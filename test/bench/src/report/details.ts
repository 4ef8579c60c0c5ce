import type { Race } from '../results.ts';
import { paceOf } from './duel.ts';
import { section } from './markdown.ts';
import { throughputTable } from './throughput.ts';

export function reportDetails(races: readonly Race[]): string[] {
  const note = `100-byte values, 256 in flight and caches on Redis, unless stated; ${paceOf(races)}. A target is for throughput.
For "1 ms away", a relay holds requests on a 1 ms timer. The ring looks up more keys than hashring's cache of answers holds.`;
  return section('## Details', note, throughputTable(races));
}
