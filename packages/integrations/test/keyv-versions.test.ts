import { randomUUID } from 'node:crypto';
import { Keyv as Keyv5 } from 'keyv';
import { Keyv as Keyv6 } from 'keyv-6';
import { KeyvRingway } from 'ringway/keyv';
import { describe, expect, test } from 'vitest';
import { useFleet } from './backends.ts';

const fleet = useFleet('redis');

/** Opens each Keyv as a process of its own, all of one application. */
function application(keyvOptions = {}) {
  const prefix = randomUUID();
  return async (Keyv, options = {}) =>
    new Keyv({ store: new KeyvRingway(await fleet.open({ prefix }), options), ...keyvOptions });
}

describe.each([
  ['the default namespace', {}, { keyv5Keys: true }],
  ['a namespace', { namespace: 'pages' }, { keyv5Keys: true }],
  ['a namespace and no key prefix', { namespace: 'pages', useKeyPrefix: false }, {}],
])('with %s, Keyv 5 and Keyv 6', (_, keyvOptions, upgraded) => {
  test.each([
    ['5 then 6', (five, six) => [five, six]],
    ['6 then 5', (five, six) => [six, five]],
  ])("read and invalidate each other's keys: %s", async (_, order) => {
    const open = application(keyvOptions);
    const [one, other] = order(await open(Keyv5), await open(Keyv6, upgraded));
    const keys = ['a', 'b', 'c', 'd'];
    await one.setMany(keys.map((key) => ({ key, value: { key } })));
    await one.set('pages:e', 'e');
    expect([await other.get('a'), await other.has('a'), await other.get('pages:e')]).toEqual([{ key: 'a' }, true, 'e']);
    expect(await other.hasMany(['a', 'x'])).toEqual([true, false]);

    await other.delete('a');
    await other.deleteMany(['b']);
    await other.set('c', 'new');
    expect(await one.getMany(keys)).toEqual([undefined, undefined, 'new', { key: 'd' }]);
    await other.clear();
    expect(await one.get('d')).toBeUndefined();
  });
});

describe.each([
  ['the default namespace', {}, {}],
  ['a namespace', { namespace: 'pages' }, { namespace: 'pages' }],
  ['no key prefix', { useKeyPrefix: false }, {}],
  ["Keyv 5's default, named under Keyv 6", {}, { namespace: 'keyv' }],
])('with %s and no option', (_, fiveOptions, sixOptions) => {
  test.each([
    ['delete', (keyv) => keyv.delete('k')],
    ['deleteMany', (keyv) => keyv.deleteMany(['k'])],
    ['set', (keyv) => keyv.set('k', 'new')],
    ['clear', (keyv) => keyv.clear()],
  ])("%s through either version removes the other's value", async (_, write) => {
    const prefix = randomUUID();
    const open = async (Keyv, options) =>
      new Keyv({ store: new KeyvRingway(await fleet.open({ prefix })), ...options });
    const both = [await open(Keyv5, fiveOptions), await open(Keyv6, sixOptions)];
    for (const [writer, reader] of [both, both.toReversed()]) {
      await reader.set('k', 'old');
      expect(await reader.has('k')).toBe(true);
      await write(writer);
      expect(await reader.has('k')).toBe(false);
    }
  });
});

describe.each([
  [5, Keyv5],
  [6, Keyv6],
])('one adapter under Keyv %i', (_, Keyv) => {
  const openStore = async () => new KeyvRingway(await fleet.open({ prefix: randomUUID() }));

  test.each([
    [{ namespace: 'users' }, { namespace: 'orders' }],
    [{}, { namespace: 'orders' }],
    [{ namespace: 'users' }, {}],
  ])('with %j refuses a second Keyv with %j, and the first goes on', async (first, second) => {
    const store = await openStore();
    const keyv = new Keyv({ store, ...first });
    await keyv.set('1', 'Ada');
    expect(() => new Keyv({ store, ...second })).toThrow(/Give each its own/);
    expect(await keyv.get('1')).toBe('Ada');
  });

  test("takes the application's listeners, and a later change of the namespace", async () => {
    const store = (await openStore()).on('error', () => {});
    const keyv = new Keyv({ store, namespace: 'users' });
    store.on('error', () => {});
    await keyv.set('1', 'Ada');
    keyv.namespace = 'orders';
    expect(await keyv.has('1')).toBe(false);
    keyv.namespace = 'users';
    expect(await keyv.get('1')).toBe('Ada');
  });
});

test('Keyv 5 may use an adapter again with the same namespace', async () => {
  const store = new KeyvRingway(await fleet.open({ prefix: randomUUID() }));
  await new Keyv5({ store, namespace: 'users' }).set('1', 'Ada');
  expect(await new Keyv5({ store, namespace: 'users' }).get('1')).toBe('Ada');
});

test('keyv5Keys changes nothing under Keyv 5, so it can be deployed first', async () => {
  const open = application();
  await (await open(Keyv5)).set('k', 1);
  expect(await (await open(Keyv5, { keyv5Keys: true })).get('k')).toBe(1);
});

test("a delete through Keyv 5 beats a load that holds Keyv 6's lease", async () => {
  const open = application();
  const [five, six] = [await open(Keyv5), await open(Keyv6, { keyv5Keys: true, leases: true })];
  expect(await six.get('k')).toBeUndefined();
  await five.delete('k');
  await six.set('k', 'old');
  expect(await five.get('k')).toBeUndefined();
});

test('without keyv5Keys, Keyv 6 keeps its own keys', async () => {
  const cache = await fleet.open();
  await new Keyv6({ store: new KeyvRingway(cache), namespace: 'pages' }).set('k', 1);
  expect(await cache.namespace('keyv:pages', { clearable: true }).get('k')).toBe('{"value":1}');
});
