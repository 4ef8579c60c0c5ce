import type { Address } from '../../job.ts';
import type { Client } from '../clients/client.ts';
import { openClient } from '../clients/open.ts';
import { refuseLoad, wrongValue } from '../requests.ts';
import { startStopwatch } from '../workload.ts';

export type FirstReader = 'Ringway cache' | 'ioredis';

const VALUE = 'row';

function open(name: FirstReader, server: Address): Promise<Client> {
  return openClient(name, server, { valueBytes: VALUE.length, defaults: true });
}

/** Stores what `firstRead` reads, so that a read which never reached the server cannot pass. */
export async function storeForFirstRead(name: FirstReader, server: Address): Promise<void> {
  await (await open(name, server)).set(`first:${name}`, VALUE);
}

/** The CPU that a new process needs to import the library, connect and take one hit, in microseconds. */
export async function firstRead(name: FirstReader, server: Address): Promise<number> {
  const key = `first:${name}`;
  const read = startStopwatch();
  if ((await (await open(name, server)).get(key, refuseLoad)) !== VALUE) throw wrongValue(key);
  return read(1).cpuUs;
}
