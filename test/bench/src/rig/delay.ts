import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { Address } from '../job.ts';

/** A loopback listener that adds `delayMs` to each round trip to `target`, and limits nothing else. */
export async function startDelay(target: Address, delayMs: number): Promise<Address & { stop(): Promise<void> }> {
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ ...target, noDelay: true });
    // Timers of one length fire in the order in which they were set.
    client.on('data', (chunk) => setTimeout(() => upstream.write(chunk), delayMs));
    upstream.pipe(client);
    // A connection ends when its worker is killed, which is no fault.
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { host: '127.0.0.1', port: (server.address() as AddressInfo).port, stop: async () => void server.close() };
}
