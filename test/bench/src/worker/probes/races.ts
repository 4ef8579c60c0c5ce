import { setTimeout as sleep } from 'node:timers/promises';
import type { Address, CacheName } from '../../job.ts';
import { CACHE_CLIENTS } from '../clients/caches.ts';
import type { Client } from '../clients/client.ts';

let cache: Client;
let finishHeldLoad: () => Promise<unknown>;

export async function openCache(name: CacheName, server: Address): Promise<void> {
  cache = await CACHE_CLIENTS[name](server, { valueBytes: 0 });
  await cache.delete('connect');
}

/** Reads the key from several callers at once, and says how often the loader ran. */
export async function countLoads(key: string, callers: number, loadMs: number): Promise<number> {
  let loads = 0;
  const load = (): Promise<string> => {
    loads++;
    return sleep(loadMs, 'row');
  };
  const rows = await Promise.all(Array.from({ length: callers }, () => cache.get(key, load)));
  if (rows.some((row) => row !== 'row')) throw new Error(`${key} gave the wrong value`);
  return loads;
}

/** Resolves once the loader has read `row`. The loader then waits for `releaseLoad`. */
export function holdLoad(key: string, row: string): Promise<void> {
  return new Promise((started, failed) => {
    const read: Promise<unknown> = cache.get(key, () => {
      started();
      return new Promise((resolve) => {
        finishHeldLoad = () => {
          resolve(row);
          return read;
        };
      });
    });
    read.then(() => failed(new Error(`${key} was not cold`)), failed);
  });
}

export async function releaseLoad(): Promise<void> {
  await finishHeldLoad();
}

export async function deleteKey(key: string): Promise<void> {
  await cache.delete(key);
}

/** What a reader gets while the database holds `row`. */
export function readThrough(key: string, row: string): Promise<unknown> {
  return cache.get(key, () => row);
}
