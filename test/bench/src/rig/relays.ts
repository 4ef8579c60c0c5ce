import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import type { Address } from '../job.ts';

export interface Relays {
  /** Each as `host:port`. */
  readonly addresses: readonly string[];
  /** The address of each connection that was accepted. */
  readonly connections: readonly string[];
  stop(): Promise<void>;
}

/** Many loopback listeners in front of one server, which a client takes for as many nodes. */
export async function startRelays(count: number, target: Address): Promise<Relays> {
  const connections: string[] = [];
  const servers = Array.from({ length: count }, () =>
    createServer((socket) => {
      connections.push(`127.0.0.1:${socket.localPort}`);
      // A connection ends when its worker is killed, which is no fault.
      pipeline(socket, connect(target.port, target.host), socket, () => socket.destroy());
    }).listen(0, '127.0.0.1'),
  );
  const stop = async (): Promise<void> => {
    for (const server of servers) server.close();
  };
  try {
    await Promise.all(servers.map((server) => once(server, 'listening')));
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    addresses: servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`),
    connections,
    stop,
  };
}
