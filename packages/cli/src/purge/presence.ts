import { type Fleet, mapInChunks } from '@ringway/core';
import { openFleet } from '@ringway/wiring';
import type { CacheConfiguration } from '../fleet/read-url.ts';

/** Says of each stored key whether some node holds it; `undefined` if a node that might did not answer. */
export async function lookFor(
  configuration: CacheConfiguration,
  keys: readonly string[],
): Promise<(boolean | undefined)[]> {
  const { fleet, steering } = await openFleet(configuration, 'cache', { isCommand: true });
  // The purge itself reports the nodes that fail.
  fleet.events.on('error', () => {});
  fleet.events.open();
  try {
    return await mapInChunks(keys, (key) => isHeld(fleet, key));
  } finally {
    steering.stop();
    await fleet.close();
  }
}

async function isHeld(fleet: Fleet, key: string): Promise<boolean | undefined> {
  const nodes = fleet.route.plan(key).waves.flat();
  const reads = await Promise.allSettled(nodes.map((node) => node.get(key)));
  if (reads.some((read) => read.status === 'fulfilled' && read.value !== undefined)) return true;
  return reads.every(({ status }) => status === 'fulfilled') ? false : undefined;
}
