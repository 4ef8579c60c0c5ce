import { detached } from '@ringway/contract';
import { FleetRouter, type Router } from '@ringway/core';
import { type FleetUrl, ROUTER_READERS, type RouterOptions, readConfiguration } from '@ringway/options';
import { openFleet } from './open-fleet.ts';

/**
 * Opens a router for plain strings and bytes. It rejects on a bad URL or option, but not when nodes are down.
 *
 * @example
 * ```ts
 * import { createRouter } from 'ringway';
 *
 * const router = await createRouter('redis://cache-a,cache-b');
 * await router.set('greeting', 'hello', { ttl: '1h' });
 * await router.close();
 * ```
 */
export function createRouter(url: FleetUrl, options?: RouterOptions): Promise<Router> {
  return detached(async () => {
    const configuration = readConfiguration(ROUTER_READERS, url, options, 'a router');
    const { fleet, steering, maxValueBytes } = await openFleet(configuration, 'router');
    fleet.events.open();
    return new FleetRouter(fleet, steering, maxValueBytes);
  });
}
