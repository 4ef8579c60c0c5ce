import { randomUUID } from 'node:crypto';
import { KeyvRingway } from 'ringway/keyv';
import * as valibot from 'valibot';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { BACKENDS, useFleet } from './backends.ts';

class Price {
  constructor(cents) {
    this.cents = cents;
  }
}

const OLD = valibot.object({ price: valibot.number() });
const NEW = z.object({ price: z.object({ cents: z.number() }).transform(({ cents }) => new Price(cents)) });

describe.each(BACKENDS)('on %s', (backend) => {
  const fleet = useFleet(backend);
  const open = async (name, schema, options) => (await fleet.open(options)).namespace(name, { schema });

  test("during a deployment each side gets its own shape, and each side's writes reach the other", async () => {
    const name = randomUUID();
    const [old, next] = [await open(name, OLD), await open(name, NEW)];
    let row = 1;
    const readOld = () => old.getOrLoad('k', () => ({ price: row }));
    const readNew = () => next.getOrLoad('k', () => ({ price: new Price(100 * row) }));
    for (const writer of [old, next, next, old]) {
      await writer.write('k', () => row++);
      const reads = await Promise.all([readOld(), readNew(), readOld(), readNew()]);
      const expected = [{ price: row }, { price: new Price(100 * row) }];
      expect([...reads, await readOld(), await readNew()]).toStrictEqual([...expected, ...expected, ...expected]);
    }
  });

  test.each([false, true])('every way out revives the class, with a local tier: %s', async (local) => {
    const cache = await open(randomUUID(), NEW, { local: local && { ttl: '5s' } });
    const value = { price: new Price(5) };
    const load = vi.fn(() => value);
    const seen = [await cache.getOrLoad('k', load), await cache.getOrLoad('k', load), await cache.get('k')];
    seen.push((await cache.getMany(['k'])).get('k'), (await cache.lookup('k')).value);
    const updated = await cache.update('k', (current) => seen.push(current) && current);
    expect([...seen, updated.value]).toStrictEqual(Array(7).fill(value));
    expect(load).toHaveBeenCalledOnce();
  });

  test("a loader's result that fails is an error that names the field, and is not stored", async () => {
    const name = randomUUID();
    const cache = await open(name, OLD);
    const refusal = { code: 'INVALID_VALUE', message: expect.stringContaining('value.price') };
    await expect(cache.getOrLoad('k', () => ({ price: 'free' }))).rejects.toMatchObject(refusal);
    await expect(cache.update('k', () => ({ price: 'free' }))).rejects.toMatchObject(refusal);
    expect(await (await open(name, undefined)).get('k')).toBeUndefined();
    expect(await cache.getOrLoad('k', () => undefined)).toBeUndefined();
  });

  test("the cache's schema reaches its namespaces, but not one that turns it off, nor Keyv", async () => {
    const cache = await fleet.open({ schema: OLD, prefix: randomUUID() });
    const stores = [cache.namespace('below'), cache.namespace('free', { schema: false }), new KeyvRingway(cache)];
    await Promise.all(stores.map((store) => store.set('k', 'text')));
    expect(await Promise.all(stores.map((store) => store.get('k')))).toEqual([undefined, 'text', 'text']);
  });

  test('an asynchronous schema works, and what is no schema is refused', async () => {
    const cache = (await fleet.open()).namespace(randomUUID());
    const schema = z.number().refine(async (count) => count > 1);
    await cache.set('k', 1);
    expect([await cache.get('k', { schema }), await cache.getOrLoad('k', () => 2, { schema })]).toEqual([undefined, 2]);
    await expect(cache.get('k', { schema: { parse: Number } })).rejects.toThrow(/Standard Schema/);
  });
});
