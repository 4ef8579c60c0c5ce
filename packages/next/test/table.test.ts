import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { newPart, revalidated, stateOf } from '../src/part.ts';
import { call, entryOf, FOR_EVER, newFleet, PAGE, pageOf, YEAR } from './support.ts';

const RANK = { fresh: 0, stale: 1, expired: 2 };
const tableOf = async (fleet) => (await fleet.open()).namespace('next').namespace('revalidations');

test('a part stays bounded, and never allows what the whole history of revalidations forbids', () => {
  const tags = fc.uniqueArray(fc.nat(300), { minLength: 1, maxLength: 60, size: 'max' });
  const revalidation = fc.record({ tags, graceMs: fc.constantFrom(0, 3, 10, Infinity) });
  fc.assert(
    fc.property(
      fc.array(revalidation, { minLength: 1, maxLength: 15 }),
      fc.nat(15),
      fc.nat(8),
      (all, since, waitMs) => {
        const part = all.reduce(
          (old, { tags, graceMs }, at) => revalidated(old, new Set(tags), at + graceMs, at),
          newPart(),
        );
        const now = all.length + waitMs;
        expect(part.rows.length).toBeLessThanOrEqual(128);
        for (let tag = 0; tag <= 300; tag += 7) {
          const ranks = all.map(({ tags, graceMs }, at) =>
            at < since || !tags.includes(tag) ? 0 : at + graceMs <= now ? 2 : 1,
          );
          const rank = RANK[stateOf(part, tag, [part.id, since], now)];
          expect(rank).toBeGreaterThanOrEqual(Math.max(...ranks));
          if (part.rows.length < 128 && Math.max(...ranks) === 0) expect(rank).toBe(0);
        }
      },
    ),
    { seed: 1, numRuns: 150 },
  );
});

test('a lost part costs the entries of its tags one render', async () => {
  const fleet = newFleet();
  const [a, b] = [fleet.functions(), fleet.functions()];
  await call(a, 'key', () => 'old');
  await a.updateTags(['row']);
  await (await tableOf(fleet)).delete(Array.from({ length: 64 }, (_, index) => `${index}`));
  const render = vi.fn(() => 'new');
  for (const handler of [b, a, b]) expect(await call(handler, 'key', render)).toBe('new');
  expect(render).toHaveBeenCalledOnce();
});

test('a revalidation that Next.js tells both handlers counts once in each table', async () => {
  const [fleet, other] = [newFleet(), newFleet()];
  const [functions, pages, elsewhere, tags] = [fleet.functions(), new (fleet.pages())(), other.functions(), ['row']];
  for (const count of [1, 2]) {
    await Promise.all([functions.updateTags(tags), pages.revalidateTag(tags), elsewhere.updateTags(tags)]);
    for (const each of [fleet, other]) expect(await (await tableOf(each)).get('7')).toMatchObject({ count });
  }
});

// Golden tests: what a release has stored must keep its meaning.

test('a part of the table is stored in the format of docs/formats.md', async () => {
  const fleet = newFleet();
  const [handler, table] = [fleet.functions(), await tableOf(fleet)];
  await table.set('7', { id: 7, count: 4, rows: [[1, 2, 3, Infinity]], dropped: [1, 0, Infinity] });
  await handler.updateTags(['row']);
  await handler.updateTags(['row'], {});
  expect(await table.get('7')).toEqual({
    id: 7,
    count: 6,
    rows: [
      [1, 2, 3, Infinity],
      [109158353002823, 5, 6, Infinity],
    ],
    dropped: [1, 0, Infinity],
  });
});

test('entries are stored under the keys and in the format of docs/formats.md', async () => {
  const fleet = newFleet();
  const [functions, pages, table] = [fleet.functions(), new (fleet.pages())(), await tableOf(fleet)];
  const positions = Array.from({ length: 64 }, (_, index) => [100 + index, index]);
  for (const [id, count] of positions) await table.set(`${count}`, { id, count, rows: [], dropped: [0, 0, Infinity] });
  const fetched = { kind: 'FETCH', data: { body: 'data' }, revalidate: 60 };
  await functions.get('key', []);
  await functions.set('key', Promise.resolve(entryOf('result')));
  await pages.get('/page', PAGE);
  await pages.set('/page', pageOf('html'), FOR_EVER);
  await pages.get('url', { kind: 'FETCH' });
  await pages.set('url', fetched, { tags: ['row'] });

  const keys = [
    '-P5cvUwLCFV5yiJfoPbV_Shx2thi5rpb3H4bj-V94x0',
    'fSsjZgDaUrhFcmAiAqFp6_cVwGApAGbEwTYXx-MksD0',
    'Hvcia6VCUR1u4Pkb99iXMCengPn7ILbFI6P5ZIpJSh4',
  ];
  const stored = await (await fleet.open()).namespace('next').namespace('entries').getMany(keys);
  const common = { id: expect.any(String), positions, tags: ['row'], time: expect.any(Number) };
  expect([...stored.values()]).toEqual([
    { ...common, revalidate: YEAR, expire: YEAR, value: { bytes: Buffer.from('result'), stale: 300 } },
    { ...common, revalidate: Infinity, expire: Infinity, value: { data: pageOf('html'), ...FOR_EVER } },
    { ...common, revalidate: 60, expire: Infinity, value: { data: fetched } },
  ]);
});
