import type { Redis } from 'ioredis';
import type { RedisClientType } from 'redis';
import type { Address } from '../../job.ts';

export function redisUrl({ host, port }: Address): string {
  return `redis://${host}:${port}`;
}

/** It pipelines by itself. Its default command timeout costs a timer and an AbortSignal a command, so that is off. */
export async function connectNodeRedis(server: Address): Promise<RedisClientType> {
  const { createClient } = await import('redis');
  const client: RedisClientType = createClient({ url: redisUrl(server), commandOptions: { timeout: undefined } });
  await client.connect();
  return client;
}

export async function connectIoredis({ host, port }: Address): Promise<Redis> {
  const { Redis } = await import('ioredis');
  const client = new Redis({ host, port, enableAutoPipelining: true, lazyConnect: true });
  await client.connect();
  return client;
}
