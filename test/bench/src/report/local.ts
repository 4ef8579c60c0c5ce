import type { LocalJob } from '../job.ts';
import type { Entrant, Race } from '../results.ts';
import { advantage, duelsOf, medianOf, paceOf, ratioCell } from './duel.ts';
import { type Row, section, table } from './markdown.ts';
import { formatCount, formatNumber } from './numbers.ts';
import { throughputTable } from './throughput.ts';

const WORKS = { get: 'Get', set: 'Evicting set', mixed: 'Mixed' };

function rowOf(race: Race): Row {
  const { work, entries, expiring } = (race.entrants[0] as Entrant).job as LocalJob;
  const each = (figure: (entrant: Entrant) => number): string =>
    race.entrants.map((entrant) => formatNumber(figure(entrant))).join(' / ');
  return [
    `${WORKS[work]}${expiring ? ', with TTL' : ''}`,
    formatCount(entries),
    ...duelsOf(race).map((duel) => {
      const ratio = advantage(duel);
      return `${ratioCell(ratio)}${ratio.median < (duel.comparison.target ?? 0) ? ' **missed**' : ''}`;
    }),
    each((entrant) => 1e9 / medianOf(entrant, 'perSecond')),
    each((entrant) => medianOf(entrant, 'bytesPerEntry')),
  ];
}

export function reportLocal(races: readonly Race[]): string[] {
  const isBare = (race: Race): boolean => race.entrants[0]?.job.kind === 'local';
  const bare = races.filter(isBare);
  const ratios = bare[0]?.comparisons.map(({ title, target }) => `${title} (target ${target}×)`) ?? [];
  const note = `\`LocalCache\` against lru-cache; ${paceOf(races)}. Figures in threes are \`lru\` / the default policy /
lru-cache. Mixed work reads skewed keys, three times as many as fit, and sets each miss. Bytes leave out the keys and
values. In the local-tier case, both libraries were checked to keep one caller's edits from the next.`;
  return section('## In the process', note, [
    ...table(['Work', 'Entries', ...ratios, 'ns per operation', 'Bytes per entry'], bare.map(rowOf)),
    ...throughputTable(races.filter((race) => !isBare(race))),
  ]);
}
