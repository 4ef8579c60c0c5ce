import type { NodeAddress, StoreFactory } from '@ringway/contract';
import { type FleetSpec, isBookkeeping, type Placing } from '@ringway/core';
import { DEFAULTS, type RouterSettings } from '@ringway/options';
import { loadMemcached, loadRedis } from './drivers.ts';
import { openMemoryNode } from './shared-memory.ts';

/** Describes a fleet to the core, and loads the adapter that it needs. */
export async function specOf(nodes: readonly NodeAddress[], settings: RouterSettings): Promise<FleetSpec> {
  const { stores } = settings;
  const { backend, group } = nodes[0] as NodeAddress;
  const createStore =
    stores && Object.hasOwn(stores, backend) ? (stores[backend] as StoreFactory) : await loadAdapter(backend);
  const openShards = group && (await loadRedis()).createRedisGroup;
  return { ...placingOf(nodes, settings), createStore, openShards };
}

/** The part of the description that says where keys go. */
export function placingOf(nodes: readonly NodeAddress[], settings: RouterSettings): Placing {
  const { placement, hashTag, pointsPerWeight, replicas = DEFAULTS.replicas, markReplicas = replicas } = settings;
  const marks = markReplicas === replicas ? undefined : { replicas: markReplicas, appliesTo: isBookkeeping };
  return { nodes, replicas, marks, ring: { placement, hashTag, pointsPerWeight } };
}

async function loadAdapter(backend: string): Promise<StoreFactory> {
  if (backend === 'memory') return openMemoryNode;
  if (backend === 'redis') return (await loadRedis()).createRedisStore;
  const { createMemjsStore, createMetaStore } = await loadMemcached();
  return (address, settings) => (address.protocol === 'meta' ? createMetaStore : createMemjsStore)(address, settings);
}
