// Deployed fleets hold these bytes. A change that needs this file edited needs a new format version instead.
import { expect, it } from 'vitest';
import { createRig } from './rig.ts';

const marksOf = (entry) => entry.tokens.map(({ mark }) => mark);
const nonceEnd = ({ bytes }) => bytes.toString('hex', 15, 20);

it('lists named, added and inherited marks, and the nonce of each entry that was read', async () => {
  const { open, entry } = createRig();
  const cache = await open();
  const load = async ({ addTags }) =>
    addTags('found') ?? cache.namespace('rows').getOrLoad('7', () => 1, { tags: 'row' });
  const read = () => cache.getOrLoad('page', load, { tags: 'known', trackReads: true });
  await read();
  const list = await entry('page');
  expect([list.kind, list.leaseUntil, marksOf(list), list.tokens[1].value]).toEqual([
    3,
    0,
    ['t:known', '+t:found'],
    '\0'.repeat(12),
  ]);
  await read();
  const [page, row] = [await entry('page'), await entry('~rw:n:rows:7')];
  expect(marksOf(page)).toEqual(['t:known', '+t:found', '=~rw:n:rows:7', '^t:row']);
  expect(page.tokens.slice(2).map(({ value }) => value)).toEqual([
    row.bytes.toString('latin1', 8, 20),
    row.tokens[0].value,
  ]);
});

it("ends a complete entry's nonce with five fixed bytes, through a touch too", async () => {
  const { open, entry } = createRig();
  const cache = await open();
  await cache.set('set', 1);
  await cache.touch('set');
  await cache.getOrLoad('tracked', () => 1, { trackReads: true });
  await cache.getOrLoad('loaded', () => 1, { trackReads: false });
  expect([nonceEnd(await entry('set')), nonceEnd(await entry('tracked'))]).toEqual(['c152c04e7e', 'c152c04e7e']);
  expect(nonceEnd(await entry('loaded'))).not.toBe('c152c04e7e');
});

it('puts a prefix into every stored key', async () => {
  const { open, requests } = createRig();
  const cache = await open({ prefix: 'my shop' });
  await cache.set('k', 1, { tags: 't' });
  await cache.namespace('rows', { clearable: true, filter: { capacity: 1 } }).set('k', 1);
  expect([...new Set(requests().map(({ key }) => key.replace(/:\d+$/, ':N')))].sort()).toEqual([
    '~rw:c:@my%20shop/rows',
    '~rw:f:@my%20shop/rows:N',
    '~rw:n:@my%20shop/rows:k',
    '~rw:n:@my%20shop:k',
    '~rw:p:my%20shop:t',
  ]);
});
