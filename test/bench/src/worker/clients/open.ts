import type { Address, ClientName, RequestJob } from '../../job.ts';
import { recordValues, textValues, type Values } from '../values.ts';
import { BARE_CLIENTS } from './bare.ts';
import { CACHE_CLIENTS } from './caches.ts';
import type { Client, Setup } from './client.ts';
import { CLUSTER_CLIENTS } from './clusters.ts';

/** A connected client, with the kind of values that it stores. */
export interface Subject {
  readonly client: Client;
  readonly values: Values;
  readonly isCache: boolean;
}

/** Only the library that is asked for gets loaded. */
export function openClient(name: ClientName, server: Address, setup: Setup): Promise<Client> {
  return { ...BARE_CLIENTS, ...CLUSTER_CLIENTS, ...CACHE_CLIENTS }[name](server, setup);
}

export async function openSubject(
  name: ClientName,
  server: Address,
  setup: Setup & Pick<RequestJob, 'text'>,
): Promise<Subject> {
  const { valueBytes, text } = setup;
  const isCache = name in CACHE_CLIENTS;
  const client = await openClient(name, server, setup);
  return { client, isCache, values: isCache && !text ? recordValues(valueBytes) : textValues(valueBytes) };
}
