import { promisify } from 'node:util';
import { KeyvRingway } from 'ringway/keyv';
import { SessionStore } from 'ringway/session';
import { expect, test } from 'vitest';
import { useFleet } from './backends.ts';

const fleet = useFleet('redis');

test("a clear of the root reaches a memoized function and beats Keyv's load, and spares a session", async () => {
  const [cache, other] = [await fleet.open({ viewLease: '1s' }), await fleet.open({ viewLease: '1s' })];
  const [keyv, store] = [new KeyvRingway(cache), new SessionStore(cache)];
  const [get, set] = [store.get, store.set].map((call) => promisify(call.bind(store, 'id')));
  let loads = 0;
  const product = cache.memoize('products', (_id) => ++loads);
  await set({ cookie: {}, user: 'ada' });
  const session = await get();
  expect([await product(7), await keyv.get('k')]).toEqual([1, undefined]);

  expect(await other.clear()).toEqual({ confirmed: true });

  await set(Object.assign(session, { cart: 1 }));
  expect([await product(7), await keyv.set('k', 'old'), await keyv.has('k')]).toEqual([2, false, false]);
  expect(await get()).toEqual({ cookie: {}, user: 'ada', cart: 1 });
});
