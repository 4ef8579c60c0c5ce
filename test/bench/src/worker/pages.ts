import type { CallOptions } from 'ringway';
import type { Address, PageJob, PageName } from '../job.ts';
import { TTL_MS } from './clients/client.ts';
import { redisUrl } from './clients/redis-connections.ts';
import { closedLoop, forEachNumber } from './closed-loop.ts';
import { refuseLoad, wrongValue } from './requests.ts';
import { keyNames, OWNER, recordValues } from './values.ts';
import type { Workload } from './workload.ts';

const TRACKED: CallOptions = { trackReads: true };

const OPTIONS: Readonly<Record<PageName, (rows: string[]) => CallOptions | undefined>> = {
  'Ringway plain': () => undefined,
  'Ringway beside tracking': () => undefined,
  'Ringway tracked page': () => TRACKED,
  'Ringway tagged page': (rows) => ({ tags: rows }),
  'release 0.2.0': () => TRACKED,
};

/** Every page is a record of 100 bytes, so the kinds differ only in what a hit has to check. */
export async function preparePages(job: PageJob, server: Address): Promise<Workload> {
  const { createCache }: typeof import('ringway') = await import(job.entry ?? 'ringway');
  // A tracked load turns async context on for the whole process, which the plain hit is to be without.
  const trackReads = job.client === 'Ringway plain' ? false : undefined;
  const cache = await createCache(redisUrl(server), { ttl: TTL_MS, trackReads });
  const values = recordValues(100);
  const pages = keyNames(`page:${OWNER}`, job.pages).map((key) => {
    const rows = keyNames(`${key}:row`, job.rows);
    return { key, rows, options: OPTIONS[job.client](rows) };
  });
  const pageAt = (number: number) => pages[number % pages.length] as (typeof pages)[number];

  await forEachNumber(pages.length, 4, (number) => {
    const { key, rows, options } = pageAt(number);
    const render = async (): Promise<unknown> => {
      if (options === TRACKED) await cache.getOrLoadMany(rows, (missing) => new Map(missing.map((row) => [row, 1])));
      return values.at(number);
    };
    return cache.getOrLoad(key, render, options);
  });
  if (job.client === 'Ringway beside tracking') await cache.getOrLoad('tracked', () => 1, TRACKED);

  let hits = 0;
  const takeTurn = closedLoop({
    start(number) {
      const { key, options } = pageAt(number);
      hits++;
      return cache.getOrLoad<unknown>(key, refuseLoad, options);
    },
    check(result, number) {
      if (!values.resembles(result, number % pages.length)) throw wrongValue(pageAt(number).key);
    },
  });
  const countRequests = (): number => cache.stats().nodes.reduce((sum, node) => sum + node.requests, 0);
  return async (turn) => {
    const before = countRequests();
    hits = 0;
    const sample = await takeTurn(turn);
    return { ...sample, requests: (countRequests() - before) / hits };
  };
}
