import { type CacheOptions, createCache } from 'ringway';
import { type Fleet, startFleet, startProxy } from 'ringway/testing';
import { afterAll, beforeAll, onTestFinished } from 'vitest';

export const BACKENDS = ['memcached', 'redis'] as const;

/** A fleet for the enclosing `describe`, and caches on it that close when their test ends. */
export function useFleet(backend: (typeof BACKENDS)[number]) {
  let fleet: Fleet;
  beforeAll(async () => {
    fleet = await startFleet({ backend, nodes: 2 });
  });
  afterAll(() => fleet.stop());

  async function open(options?: CacheOptions, url: string | string[] = fleet.url) {
    const cache = await createCache(url, { timeout: '5s', ...options });
    cache.on('error', () => {});
    onTestFinished(async () => void (await cache.close()));
    return cache;
  }

  /** A cache whose links to the nodes can be cut and healed, while the nodes keep their data. */
  async function openBehindProxies(options?: CacheOptions) {
    const proxies = await Promise.all(fleet.nodes.map((node) => startProxy(node)));
    onTestFinished(async () => void (await Promise.all(proxies.map((proxy) => proxy.stop()))));
    const urls = proxies.map((proxy) => proxy.url);
    return {
      cache: await open({ timeout: '2s', probeInterval: 20, ...options }, urls),
      proxies,
      cut: () => Promise.all(proxies.map((proxy) => proxy.cut())),
      heal: () => Promise.all(proxies.map((proxy) => proxy.heal())),
    };
  }

  return {
    open,
    openBehindProxies,
    get url() {
      return fleet.url;
    },
    get nodes() {
      return fleet.nodes;
    },
  };
}
