import { type NodeAddress, RingwayError, type Store, type StoreFactory } from '@ringway/contract';
import { createMemoryStore, nodeId } from '@ringway/core';

/** What the parser calls the nodes of a `memory://` URL that names none. */
const UNNAMED = /^memory-\d+$/;

const shared = new Map<string, { readonly store: Store; users: number }>();

/** Whether no other cache or router can reach the node. */
export function isPrivate({ backend, host }: NodeAddress): boolean {
  return backend === 'memory' && UNNAMED.test(host);
}

/** A memory node that has a name is shared by all who use the name in this process, until the last of them closes. */
export const openMemoryNode: StoreFactory = (address, settings) => {
  if (isPrivate(address)) return createMemoryStore(address, settings);
  const id = nodeId(address);
  const node = shared.get(id) ?? { store: createMemoryStore(address, settings), users: 0 };
  shared.set(id, node);
  node.users++;
  let isOpen = true;
  const use = async <T>(request: (store: Store) => Promise<T>): Promise<T> => {
    if (isOpen) return request(node.store);
    throw new RingwayError('CLOSED', `The memory node ${settings.name} is closed`, { node: settings.name });
  };
  return {
    keepsFlags: true,
    get: (...args) => use((store) => store.get(...args)),
    put: (...args) => use((store) => store.put(...args)),
    delete: (...args) => use((store) => store.delete(...args)),
    touch: (...args) => use((store) => store.touch(...args)),
    increment: (...args) => use((store) => store.increment(...args)),
    async close() {
      const isLast = isOpen && --node.users === 0;
      isOpen = false;
      if (isLast && shared.delete(id)) await node.store.close();
    },
  };
};
