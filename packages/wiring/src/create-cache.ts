import { type BusFactory, busChannel, detached, RingwayError } from '@ringway/contract';
import { type Cache, Engine, ScopedCache } from '@ringway/core';
import {
  CACHE_READERS,
  type CacheOptions,
  type CacheSettings,
  type Configuration,
  checkTier,
  DEFAULTS,
  type FleetUrl,
  formatFleetUrl,
  parseFleetUrl,
  readConfiguration,
} from '@ringway/options';
import { loadHash, nodeName } from '@ringway/ring';
import { loadRedis } from './drivers.ts';
import { openFleet, storeSettingsOf } from './open-fleet.ts';

/**
 * Opens a guarded cache. It rejects on a bad URL or option, but not when nodes are down.
 *
 * @example
 * ```ts
 * import { createCache } from 'ringway';
 *
 * const cache = await createCache('memcached://cache-a,cache-b', { ttl: '10m' });
 * const product = await cache.getOrLoad('product:42', () => db.product('42'));
 * await cache.close();
 * ```
 */
export function createCache<V = unknown>(url: FleetUrl, options?: CacheOptions): Promise<Cache<V>> {
  return detached(async () => openCache<V>(readConfiguration(CACHE_READERS, url, options, 'a cache'), false));
}

/** A command's cache follows the fleet's record, but must not change the fleet by having another list. */
export async function openCache<V>(configuration: Configuration<CacheSettings>, isCommand: boolean): Promise<Cache<V>> {
  const { nodes, settings } = configuration;
  checkTier(nodes, settings);
  const {
    local,
    bus,
    maxDeferred,
    maxWaiters = DEFAULTS.maxWaiters,
    closeTimeout = DEFAULTS.closeTimeout,
    random = Math.random,
  } = settings;
  const createBus = bus === undefined ? undefined : await loadBus(bus, configuration);
  const hash = await loadHash();
  const { fleet, steering, maxValueBytes } = await openFleet(configuration, 'cache', { maxDeferred, isCommand });
  let engine: Engine | undefined;
  try {
    engine = new Engine(fleet, steering, {
      hash,
      random,
      maxValueBytes,
      maxWaiters,
      createBus,
      timeoutMs: storeSettingsOf(settings).timeoutMs,
      closeTimeoutMs: closeTimeout,
      deletesTimeoutMs: settings.closeTimeout,
      tier: local || undefined,
    });
    const root = engine.scopes.root({ ...settings, local: true });
    await engine.started();
    fleet.events.open();
    return new ScopedCache<V>(engine, root);
  } catch (error) {
    steering.stop();
    await (engine ?? fleet).close();
    throw error;
  }
}

async function loadBus(url: FleetUrl, { settings, urlContext }: Configuration<CacheSettings>): Promise<BusFactory> {
  const { nodes, query } = parseFleetUrl(url, { ...urlContext, what: 'bus' });
  const [address] = nodes;
  if (address?.backend !== 'redis' || (nodes.length > 1 && !address.group) || Object.keys(query).length > 0) {
    throw new RingwayError(
      'INVALID_URL',
      'The bus URL must name one Redis server, cluster or group of sentinels, and no parameters, such as redis://a:6379',
    );
  }
  const { createRedisBus, createRedisGroupBus } = await loadRedis();
  const channel = busChannel(address.database, settings.prefix);
  const busSettings = { ...storeSettingsOf(settings), name: address.group ? formatFleetUrl(nodes) : nodeName(address) };
  return (listener) =>
    address.group
      ? createRedisGroupBus(nodes, busSettings, channel, listener)
      : createRedisBus(address, busSettings, channel, listener);
}
