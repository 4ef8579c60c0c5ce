import type { Entrant, Race } from '../results.ts';
import { advantage, type Duel, duelsOf, medianOf, paceOf, ratioCell, targetCell } from './duel.ts';
import { type Row, section, table } from './markdown.ts';
import { formatNumber, formatRate } from './numbers.ts';

const HEAD = [
  'Work',
  'Best peer',
  "Peer's CPU over ours",
  'Target',
  'Our µs (server)',
  "Peer's µs (server)",
  'Operations a second',
];

function cpuCell(entrant: Entrant): string {
  return `${formatNumber(medianOf(entrant, 'cpuUs'))} (${formatNumber(medianOf(entrant, 'serverCpuUs'))})`;
}

function rowOf(duel: Duel): Row {
  const { comparison, ours, peer } = duel;
  const ratio = advantage(duel, 'cpuUs');
  const rates = [ours, peer].map((entrant) => formatRate(medianOf(entrant, 'perSecond'))).join(' vs ');
  return [
    comparison.title,
    peer.job.client,
    ratioCell(ratio),
    targetCell(duel, ratio),
    cpuCell(ours),
    cpuCell(peer),
    rates,
  ];
}

export function reportTargets(races: readonly Race[]): string[] {
  const note = `Default options, 100-byte values, 256 in flight and caches on Redis, unless stated; ${paceOf(races)}.
CPU is the client's and the server's for one operation, with the server's part in brackets. The best peer is the one that
needs least. Mixed work is 90% read-through, 7% sets and 3% deletes on Zipf-distributed keys.`;
  return section('## Targets', note, table(HEAD, races.flatMap((race) => duelsOf(race, 'cpuUs')).map(rowOf)));
}
