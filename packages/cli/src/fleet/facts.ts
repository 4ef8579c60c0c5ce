import { messageOf, RingwayError } from '@ringway/contract';
import type { MemcachedFacts } from '@ringway/memcached';
import type { RedisFacts } from '@ringway/redis';
import type { Fault } from '../command.ts';
import type { Server } from './servers.ts';

export type Facts = MemcachedFacts | RedisFacts;

/** Asks a server about itself. The adapters load on demand, as they do in the library. */
export async function askFacts({ address, settings, membership }: Server): Promise<Facts> {
  if (membership?.part === 'group') throw membership.error;
  return address.backend === 'redis'
    ? (await import('@ringway/redis')).inspectRedis(address, settings)
    : (await import('@ringway/memcached')).inspectMemcached(address, settings);
}

/** What went wrong with a server, without the name that its error starts with. */
export function faultOf(thrown: unknown, { name }: Server): Fault {
  const message = messageOf(thrown);
  return {
    code: thrown instanceof RingwayError ? thrown.code : 'STORE_FAILED',
    message: message.startsWith(`${name}: `) ? message.slice(name.length + 2) : message,
  };
}

/** A count in a server's reply, or `undefined` if the server gave none. */
export function numberIn(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,20}$/.test(text) ? Number(text) : undefined;
}
