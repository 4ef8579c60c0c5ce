import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that Linux, macOS and Windows give to outgoing connections and to `listen(0)`. */
const FIRST_PORT = 20_000;
const LAST_PORT = 32_000;
const ATTEMPTS = 100;

export interface ReservedPort {
  readonly port: number;
  release(): void;
}

/**
 * Picks a TCP port that stays ours while nothing listens on it, as between a kill and a restart.
 * The lock is the UDP port of the same number: every process sees it, and it ends with its owner.
 */
export async function reservePort(): Promise<ReservedPort> {
  for (let attempt = 1; ; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    const lock = createSocket('udp4');
    try {
      await once(lock.bind({ port, address: LOOPBACK, exclusive: true }), 'listening');
      const trial = createServer((socket) => socket.destroy());
      await once(trial.listen({ port, host: LOOPBACK, exclusive: true }), 'listening');
      await once(trial.close(), 'close');
      lock.unref();
      return { port, release: () => lock.close() };
    } catch (error) {
      lock.close();
      if (attempt === ATTEMPTS) throw new Error(`Found no free port on ${LOOPBACK}`, { cause: error });
    }
  }
}
