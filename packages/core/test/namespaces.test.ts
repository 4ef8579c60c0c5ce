import { describe, expect, it } from 'vitest';
import { createRig, heldLoader } from './rig.ts';

it('keeps apart names and keys that would read alike when joined', async () => {
  const cache = await createRig().open();
  const places = [
    [cache, 'a:b:c'],
    [cache, '~rw:n:a:b:c'],
    [cache, '~rw:k:~rw:n:a:b:c'],
    [cache.namespace('a'), 'b:c'],
    [cache.namespace('a:b'), 'c'],
    [cache.namespace('a/b'), 'c'],
    [cache.namespace('a%2Fb'), 'c'],
    [cache.namespace('a').namespace('b'), 'c'],
  ];
  for (const [index, [scope, key]] of places.entries()) await scope.set(key, index);
  expect(await Promise.all(places.map(([scope, key]) => scope.get(key)))).toEqual([...places.keys()]);
});

it("lets no key reach a tag's mark", async () => {
  const cache = await createRig().open();
  await cache.set('k', 1, { tags: 't' });
  await cache.delete('~rw:t:t');
  expect(await cache.get('k')).toBe(1);
});

it('gives the loader the key without its prefix', async () => {
  const users = (await createRig().open()).namespace('users');
  expect(await users.getOrLoad('7', ({ key }) => key)).toBe('7');
});

it('refuses nesting without end', async () => {
  let scope = await createRig().open();
  expect(() => {
    for (let depth = 0; depth < 1000; depth++) scope = scope.namespace('0123456789');
  }).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }));
});

describe('clear', () => {
  it('invalidates a namespace and those below it with one delete, and no other', async () => {
    const { open, trace } = createRig();
    const cache = await open();
    const shop = cache.namespace('shop', { clearable: true });
    const scopes = [shop, shop.namespace('cart'), cache.namespace('shop2', { clearable: true }), cache];
    for (const scope of scopes) await scope.set('k', 1);
    expect(await trace(() => shop.clear())).toEqual(['delete a ~rw:c:shop']);
    expect(await Promise.all(scopes.map((scope) => scope.get('k')))).toEqual([undefined, undefined, 1, 1]);
  });

  it('leaves the namespace above alone', async () => {
    const shop = (await createRig().open()).namespace('shop', { clearable: true });
    const cart = shop.namespace('cart', { clearable: true });
    await Promise.all([shop.set('k', 1), cart.set('k', 2)]);
    await cart.clear();
    expect([await shop.get('k'), await cart.get('k')]).toEqual([1, undefined]);
  });

  it('works on a whole cache', async () => {
    const cache = await createRig().open({ clearable: true });
    await cache.namespace('users').set('k', 1);
    expect(await cache.clear()).toEqual({ confirmed: true });
    expect(await cache.namespace('users').get('k')).toBeUndefined();
  });

  it('in a fixed fleet needs clearable on that very namespace', async () => {
    const cache = await createRig().open();
    const refusal = { code: 'INVALID_OPTION', message: expect.stringContaining('clearable') };
    await expect(cache.clear()).rejects.toMatchObject(refusal);
    await expect(cache.namespace('a', { clearable: true }).namespace('b').clear()).rejects.toMatchObject(refusal);
  });

  it('beats a running load in another process', async () => {
    const { open, settle } = createRig();
    const [loader, writer] = [await open({ clearable: true }), await open({ clearable: true })];
    const load = heldLoader();
    const read = loader.getOrLoad('k', load);
    await settle();
    await writer.clear();
    load.calls[0].resolve('old');
    await read;
    expect(await loader.getOrLoad('k', () => 'new')).toBe('new');
  });

  it('is not survived by an entry from before the namespace became clearable', async () => {
    const { open } = createRig();
    await (await open()).namespace('shop').set('k', 'old');
    expect(await (await open()).namespace('shop', { clearable: true }).get('k')).toBeUndefined();
  });

  it('reaches what was written through a handle opened without the option', async () => {
    const cache = await createRig().open();
    const shop = cache.namespace('shop', { clearable: true });
    await cache.namespace('shop').set('k', 'old');
    await shop.clear();
    expect(await cache.namespace('shop').get('k')).toBeUndefined();
  });
});
