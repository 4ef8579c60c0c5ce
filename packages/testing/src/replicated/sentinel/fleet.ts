import { wholeNumber } from '@ringway/options';
import { readFleetOptions } from '../../fleet/options.ts';
import type { SentinelFleet, SentinelFleetOptions } from '../api.ts';
import { REPLICATED_READERS, readLogin, readWord } from '../settings.ts';
import { openSite } from '../site.ts';
import { type GroupSettings, SentinelGroup } from './group.ts';

const MAX_SENTINELS = 9;
const DOWN_AFTER_MS = 3000;

const READERS = {
  ...REPLICATED_READERS,
  sentinels: wholeNumber(1, MAX_SENTINELS),
  name: readWord,
  sentinelLogin: readLogin,
};

export async function startSentinelGroup(options: SentinelFleetOptions): Promise<SentinelFleet> {
  const { sentinels = 3, name = 'mymaster', downAfter = DOWN_AFTER_MS, ...rest } = readFleetOptions(READERS, options);
  const settings = { ...rest, sentinels, name, downAfterMs: downAfter };
  return openSite(settings, async (site) => {
    const group = new SentinelGroup(site, settings);
    await group.start();
    const addresses = group.sentinels.map(({ address }) => address);
    return {
      url: site.access.urlOf('+sentinel', settings.login, addresses) + urlEnding(settings),
      name,
      shards: [group.shard.api] as const,
      sentinels: group.sentinels.map((sentinel) => ({ ...sentinel.node, restart: () => group.restart(sentinel) })),
      settle: () => group.settle(),
    };
  });
}

function urlEnding({ name, sentinelLogin }: GroupSettings): string {
  const query = Object.entries({ sentinelUsername: sentinelLogin?.username, sentinelPassword: sentinelLogin?.password })
    .flatMap(([option, value]) => (value ? [`${option}=${encodeURIComponent(value)}`] : []))
    .join('&');
  return `/${encodeURIComponent(name)}${query && `?${query}`}`;
}
