import type { Memcache } from 'memcache';
import type { Address } from '../../job.ts';
import { TIMEOUT_MS } from './client.ts';

export function memcachedUrl({ host, port }: Address): string {
  return `memcached://${host}:${port}`;
}

export async function connectMemcache({ host, port }: Address): Promise<Memcache> {
  const { Memcache } = await import('memcache');
  const client = new Memcache({ nodes: [`${host}:${port}`], timeout: TIMEOUT_MS });
  await client.connect();
  return client;
}
