import type { Case } from '../case.ts';
import type { PageJob, PageName } from '../job.ts';
import { raceCase } from '../race.ts';

export const PAGE_ROWS = 50;

/** At least as many as are ever in flight, so that no two hits share a request. */
const PAGE_COUNT = 256;

export function pageJob(client: PageName): PageJob {
  return { kind: 'pages', client, pages: PAGE_COUNT, rows: PAGE_ROWS };
}

function pageCase(word: string, inFlight: readonly number[], titles: Partial<Record<PageName, string>>): Case {
  const rivals = Object.keys(titles) as PageName[];
  return raceCase({
    suite: 'pages',
    words: [word],
    backend: 'redis',
    jobs: ['Ringway plain' as const, ...rivals].map(pageJob),
    comparisons: Object.entries(titles).map(([ours, title]) => ({ title, ours, peers: ['Ringway plain'] })),
    inFlight,
    rounds: 15,
    durationMs: 500,
  });
}

export const PAGES: readonly Case[] = [
  pageCase('dependencies', [32, 1], {
    'Ringway tracked page': `A \`trackReads\` page of ${PAGE_ROWS} rows`,
    'Ringway tagged page': `A page with ${PAGE_ROWS} named tags`,
  }),
  pageCase('context', [256, 1], { 'Ringway beside tracking': 'A plain key, with async context on' }),
];
