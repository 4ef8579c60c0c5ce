import { expect, test } from 'vitest';
import { typeErrors } from './type-check.ts';

/** A line that compiles under `@ts-expect-error` is an error too. */
const CODE = `
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const gives = <Wanted>() => <Got>(_: Got, ..._same: Same<Got, Wanted> extends true ? [] : [never]) => {};

const product = cache.memoize('products', (id: string) => db.product(id));
gives<Product | undefined>()(await product('7'));
gives<(Product | undefined)[]>()(await Promise.all(['7'].map(product)));
gives<Product | undefined>()(await product.cache.get('7'));
// @ts-expect-error
gives<Product>()(await product('7'));
// @ts-expect-error
await product(7);
// @ts-expect-error
await product.invalidate();

const page = cache.memoize('pages', (url: URL, size: number, locale = 'en') => url.host + size + locale, {
  key: (url, size) => [url.pathname, size.toFixed()],
  tags: (url) => url.host,
});
gives<string>()(await page(new URL('http://a'), 1));
await page.invalidate(new URL('http://a'), 1, 'de');
// @ts-expect-error
await page(new URL('http://a'), 1, 2);
// @ts-expect-error
cache.memoize('pages', (path: string) => path, { key: (id: number) => id });

const row = cache.memoizeMany('rows', (ids: string[]) => db.products(ids), { keyOf: (found) => found.id, tags: (id) => id.trim() });
gives<(Product | undefined)[]>()(await Promise.all(['7'].map(row)));
// @ts-expect-error
await row.invalidate(['7', '8']);
const group = cache.memoizeMany('groups', async (_: readonly number[]) => db.search(''), { groupBy: ({ price }) => price });
gives<Product[]>()(await group(12));
const name = cache.memoizeMany('names', async (ids: bigint[]) => new Map(ids.map((id) => [id, String(id)])));
gives<string | undefined>()(await name(7n));
// @ts-expect-error
cache.memoizeMany('rows', (ids: string[]) => db.products(ids));
`;

test('the types of a memoized function come from the function', () => {
  expect(typeErrors([['memoize', CODE]])).toEqual([]);
}, 120_000);
