import { type Address, type ClientName, type CurrentName, RELEASE } from '../../job.ts';
import { recordValues, textValues, type Values } from '../values.ts';
import { BARE_CLIENTS } from './bare.ts';
import { CACHE_CLIENTS } from './caches.ts';
import type { Client } from './client.ts';
import { CLUSTER_CLIENTS } from './clusters.ts';
import { useRelease } from './ringway.ts';

/** A connected client, with the kind of values that it stores. */
export interface Subject {
  readonly client: Client;
  readonly values: Values;
  readonly isCache: boolean;
}

/** Only the library that is asked for gets loaded. */
export async function openSubject(
  fullName: ClientName,
  server: Address,
  valueBytes: number,
  text = false,
): Promise<Subject> {
  const name = fullName.replace(` ${RELEASE}`, '') as CurrentName;
  if (name !== fullName) useRelease();
  const isCache = name in CACHE_CLIENTS;
  const client = await { ...BARE_CLIENTS, ...CLUSTER_CLIENTS, ...CACHE_CLIENTS }[name](server, valueBytes);
  return { client, isCache, values: isCache && !text ? recordValues(valueBytes) : textValues(valueBytes) };
}
