import type { NodeAddress, StoreSettings } from '@ringway/contract';
import { measureRoundTripMs, Pipeline, type Protocol } from '@ringway/wire';
import { binaryProtocol } from './binary/driver.ts';
import { Command, type Results, type Verb } from './command.ts';
import { metaProtocol } from './meta/driver.ts';

export interface MemcachedFacts {
  /** The reply to `stats`. Empty if the server will not give it. */
  readonly stats: Record<string, string>;
  /** The reply to `stats settings`. Empty if the server will not give it. */
  readonly settings: Record<string, string>;
  readonly roundTripMs: number;
}

/** Asks a server about itself, on a connection of its own and in the address's protocol. It writes nothing. */
export function inspectMemcached(address: NodeAddress, settings: StoreSettings): Promise<MemcachedFacts> {
  return address.protocol === 'meta' || address.tls
    ? inspect(metaProtocol(address, settings), settings)
    : inspect(binaryProtocol(address, settings), settings);
}

async function inspect<Reply>(protocol: Protocol<Command, Reply>, settings: StoreSettings): Promise<MemcachedFacts> {
  const pipeline = new Pipeline(protocol, settings);
  const ask = <V extends Verb>(verb: V, key = ''): Promise<Results[V]> =>
    new Promise((resolve, reject) => pipeline.submit(new Command(resolve, reject, verb, key)));
  try {
    return {
      stats: await ask('stats'),
      settings: await ask('stats', 'settings'),
      // A ping on the meta protocol would count as a miss in the very statistics that are being read.
      roundTripMs: await measureRoundTripMs(() => ask('stats')),
    };
  } finally {
    pipeline.close();
  }
}
