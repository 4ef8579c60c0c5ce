// Two ways to get memcached servers. The cache knows only their addresses.
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createRouter } from 'ringway';
import { type Fleet, type FleetNode, startFleet } from 'ringway/testing';

export interface Box {
  /** `host:port` */
  readonly address: string;
  kill(): Promise<unknown>;
}

export interface Boxes extends AsyncDisposable {
  /** Starts one more. */
  start(): Promise<Box>;
}

/** Containers if there is an engine, and local processes otherwise. */
export function testBoxes(): Boxes {
  let fleet: Fleet | undefined;
  return {
    async start() {
      if (fleet) return fleet.addNode();
      fleet = await startFleet({ backend: 'memcached' });
      return fleet.nodes[0] as FleetNode;
    },
    [Symbol.asyncDispose]: async () => fleet?.stop(),
  };
}

/** The services of compose.yaml. */
export function composeBoxes(): Boxes {
  let started = 0;
  return {
    async start() {
      const service = `box${++started}`;
      await compose('up', '--detach', service);
      const address = await compose('port', service, '11211');
      await untilAnswering(address);
      return { address, kill: () => compose('kill', service) };
    },
    [Symbol.asyncDispose]: async () => void (await compose('--profile', 'spare', 'down', '--timeout', '0')),
  };
}

async function compose(...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)('docker', ['compose', ...args], { cwd: import.meta.dirname });
  return stdout.trim();
}

async function untilAnswering(address: string): Promise<void> {
  await using router = await createRouter(`memcached://${address}`);
  router.on('error', () => {});
  for (let triesLeft = 100; ; triesLeft--) {
    try {
      await router.get('ready');
      return;
    } catch (error) {
      if (triesLeft === 0) throw error;
      await sleep(100);
    }
  }
}
