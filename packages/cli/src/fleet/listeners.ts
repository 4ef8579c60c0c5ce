import { BUS_CHANNELS, busChannel } from '@ringway/contract';
import type { Fault } from '../command.ts';
import { expandGroups } from './groups.ts';
import { type CacheConfiguration, nodesOf } from './read-url.ts';
import { type Server, visitAll } from './servers.ts';

const KEPT = "Local tiers keep their copies until the tier's ttl ends";

/**
 * Looks for signs that the application's local tiers will not hear of a purge. It must run before this process
 * subscribes, or it would find itself.
 */
export async function checkListeners(configuration: CacheConfiguration, servers: readonly Server[]): Promise<Fault[]> {
  const { bus, prefix } = configuration.settings;
  const redis = await expandGroups(servers.filter(({ address }) => address.backend === 'redis'));
  const asked = redis.filter(({ membership }) => membership?.part !== 'sentinel');
  const heard = await visitAll(asked, channelsOn);
  if (bus === undefined) {
    const isOurs = (channel: string): boolean =>
      channel === busChannel(Number.parseInt(channel.slice(BUS_CHANNELS.length), 10), prefix);
    const server = asked.find((_, index) => heard[index]?.some(isOurs));
    if (!server) return [];
    const message = `Processes listen to a bus on ${server.name}, and were not told. ${KEPT}. Run this again with --bus.`;
    return [{ code: 'BUS_FORGOTTEN', message }];
  }
  const channel = busChannel(nodesOf('bus', configuration)[0]?.database ?? 0, prefix);
  if (heard.some((channels) => channels?.includes(channel) ?? true)) return [];
  const others = [...new Set(heard.flat())].slice(0, 5);
  const elsewhere = others.length > 0 ? ` Some listen on ${others.join(', ')}.` : '';
  const message = `No process listens on the bus's channel, ${channel}.${elsewhere} Check the bus's URL and the prefix.`;
  return [{ code: 'NO_LISTENERS', message }];
}

/** The buses' channels that have a subscriber; `undefined` if the server will not say. */
async function channelsOn({ address, settings, membership }: Server): Promise<string[] | undefined> {
  if (membership?.part === 'group') return undefined;
  const { listChannels } = await import('@ringway/redis');
  return listChannels(address, settings, BUS_CHANNELS).catch(() => undefined);
}
