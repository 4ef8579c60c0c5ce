import { recordKey } from '@ringway/core';
import { parseFleetUrl } from '@ringway/options';
import { specOf, storeSettingsOf } from '@ringway/wiring';
import { type FleetNode, startFleet, startProxy } from 'ringway/testing';
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest';

export const memjs = { name: 'memcached on memjs', backend: 'memcached', protocol: 'binary' };
export const meta = { name: 'memcached on meta', backend: 'memcached', protocol: 'meta' };
export const redis = { name: 'Redis', backend: 'redis' };
export const KINDS = [memjs, meta, redis];

/** The URL of nodes, or of the proxies in front of them. */
export function urlOf(kind, nodes: readonly Pick<FleetNode, 'address'>[], parameters = {}) {
  const query = new URLSearchParams({ ...(kind === meta && { protocol: 'meta' }), ...parameters });
  return `${kind.backend}://${nodes.map(({ address }) => address).join(',')}${query.size > 0 ? `?${query}` : ''}`;
}

/** A node's own store, since a router refuses the record's key. */
export async function storeOf(url) {
  const { nodes, createStore } = await specOf(parseFleetUrl(url).nodes, {});
  return createStore(nodes[0], { ...storeSettingsOf({ timeout: 10_000 }), name: url });
}

/** Deletes the default record, so that the next test's own URL makes the fleet. */
function forgetRecord(nodes) {
  const key = recordKey(['', '']);
  return Promise.all(
    nodes.map(async ({ url }) => {
      const store = await storeOf(url);
      await Promise.all([key, `${key}:votes`].map((each) => store.delete(each, 'always'))).finally(() => store.close());
    }),
  );
}

/** One fleet of each backend for the whole file. Tests keep apart by their keys, and each starts without a record. */
export function shareFleets(size) {
  const fleets = {};
  beforeAll(async () => {
    for (const backend of ['memcached', 'redis']) fleets[backend] = await startFleet({ backend, nodes: size });
  });
  beforeEach(async ({ task }) => {
    if (!task.concurrent) await forgetRecord(Object.values(fleets).flatMap(({ nodes }) => nodes));
  });
  afterAll(() => Promise.all(Object.values(fleets).map((fleet) => fleet.stop())));
  const nodes = (kind) => fleets[kind.backend].nodes;
  return { nodes, url: (kind) => urlOf(kind, nodes(kind)) };
}

// What follows lasts until the end of the test that calls it.

export async function startNode(backend, options = {}) {
  const fleet = await startFleet({ backend, ...options });
  onTestFinished(() => fleet.stop());
  return fleet.nodes[0];
}

export async function proxiesTo(nodes) {
  const proxies = await Promise.all(nodes.map((node) => startProxy(node)));
  onTestFinished(() => Promise.all(proxies.map((proxy) => proxy.stop())));
  return proxies;
}

/** Gives a function that restarts the nodes sooner. */
export async function kill(...nodes) {
  let restarting: Promise<unknown> | undefined;
  const restart = () => (restarting ??= Promise.all(nodes.map((node) => node.restart())));
  onTestFinished(restart);
  await Promise.all(nodes.map((node) => node.kill()));
  return restart;
}

/** Gives a function that thaws the node sooner. */
export async function freeze(node) {
  let thawing: Promise<unknown> | undefined;
  const thaw = () => (thawing ??= node.thaw());
  onTestFinished(thaw);
  await node.freeze();
  return thaw;
}
