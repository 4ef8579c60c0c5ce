import { setTimeout as sleep } from 'node:timers/promises';
import { nowMs, startRelayProcess } from './relay-process.ts';
import { type Commit, createProducts, reprice, type Shop, untilDrained } from './shop.ts';

export const COMMITS_PER_SECOND = 200;
export const COMMITS = 3000;
const WARM_UP_COMMITS = 400;

/** The time from each end of a one-row commit to the confirmed delete of its key, sorted. Commits come at a steady rate. */
export async function measureLatency(shop: Shop): Promise<Record<keyof Commit, Float64Array>> {
  const rows = WARM_UP_COMMITS + COMMITS;
  await createProducts(shop, rows);
  await using relay = await startRelayProcess(shop.cacheUrl, shop.databaseUrl, 'keys');
  const startedAt = nowMs();
  const commits: Promise<Commit>[] = [];
  for (let id = 1; id <= rows; id++) {
    const earlyMs = startedAt + (id * 1000) / COMMITS_PER_SECOND - nowMs();
    if (earlyMs > 0) await sleep(earlyMs);
    commits.push(reprice(shop, id, id));
  }
  const made = await Promise.all(commits);
  await untilDrained(shop);
  const { confirmedAt } = await relay.read();
  const since = (moment: keyof Commit): Float64Array =>
    Float64Array.from(made, (commit, index) => (confirmedAt[`product:${index + 1}`] ?? Infinity) - commit[moment])
      .slice(WARM_UP_COMMITS)
      .sort();
  return { sentAt: since('sentAt'), answeredAt: since('answeredAt') };
}
