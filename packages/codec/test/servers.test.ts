import { promisify } from 'node:util';
import { Decimal as PrismaDecimal } from '@prisma/client-runtime-utils';
import Decimal from 'decimal.js';
import { KeyvRingway } from 'ringway/keyv';
import { SessionStore } from 'ringway/session';
import { describe, expect, test, vi } from 'vitest';
import { newKey, openCache, record } from '../../../test/integration/support/clients.ts';
import { KINDS, shareFleets } from '../../../test/integration/support/servers.ts';

const fleets = shareFleets(1);

class Account {
  #balance;
  constructor(id, balance) {
    this.id = id;
    this.#balance = balance;
  }
  get balance() {
    return this.#balance;
  }
}

const decimals = {
  Decimal: { class: Decimal, encode: String, decode: (text) => new Decimal(text) },
  PrismaDecimal: { class: PrismaDecimal, encode: String, decode: (text) => new PrismaDecimal(text) },
};
const accounts = {
  Account: { class: Account, encode: ({ id, balance }) => [id, balance], decode: (parts) => new Account(...parts) },
};

const PRICE = '12345678901234567890.123456789';
const order = () => ({
  price: new PrismaDecimal(PRICE),
  account: new Account(7, new Decimal('0.1')),
  note: 'x'.repeat(5000),
});

function expectWhole({ price, account }) {
  expect([price.constructor, price.toFixed()]).toEqual([PrismaDecimal, PRICE]);
  expect([account.constructor, account.id, account.balance.constructor]).toEqual([Account, 7, Decimal]);
  expect(account.balance.plus('0.2').toString()).toBe('0.3');
}

describe.each(KINDS)('$name', (kind) => {
  test.each([{}, { codec: 'json' }, { compressAbove: 0 }, { chunkBytes: 1024 }, { local: { ttl: '1m' } }])(
    "with %o, the cache's and the namespace's classes come back whole from a miss, a hit and an update",
    async (options) => {
      const open = async () =>
        (await openCache(fleets.url(kind), { ...options, classes: decimals })).namespace('o', { classes: accounts });
      const [one, other, key, load] = [await open(), await open(), newKey(), vi.fn(order)];
      for (const value of await Promise.all([one.getOrLoad(key, load), one.getOrLoad(key, load)])) expectWhole(value);
      expectWhole(await other.getOrLoad(key, load));
      expectWhole((await other.getMany([key])).get(key));
      expect(load).toHaveBeenCalledTimes(1);
      await other.update(key, (value) => ({ ...value, doubled: value.account.balance.times(2) }));
      expect((await other.get(key)).doubled).toEqual(new Decimal('0.2'));
    },
  );

  test('an entry that was written without one of the classes is a miss, and a load replaces it', async () => {
    const [before, after] = [
      await openCache(fleets.url(kind)),
      await openCache(fleets.url(kind), { classes: decimals }),
    ];
    const [key, errors] = [newKey(), [record(before, 'error'), record(after, 'error')]];
    const load = () => new Decimal('1.5');
    expect(await before.getOrLoad(key, load)).toBe('1.5');
    expect(await after.get(key)).toBeUndefined();
    expect(await after.getOrLoad(key, load)).toBeInstanceOf(Decimal);
    expect(await after.get(key)).toBeInstanceOf(Decimal);
    expect(await before.get(key)).toBeUndefined();
    expect(errors.flat()).toEqual([]);
  });

  test('Keyv and sessions keep their entries when the cache is given classes', async () => {
    const caches = [await openCache(fleets.url(kind)), await openCache(fleets.url(kind), { classes: decimals })];
    const [keyvs, sessions] = [
      caches.map((cache) => new KeyvRingway(cache)),
      caches.map((cache) => new SessionStore(cache)),
    ];
    for (const [writer, reader] of [
      [0, 1],
      [1, 0],
    ]) {
      const [key, price] = [newKey(), new Decimal('1.5')];
      await keyvs[writer].set(key, { price });
      expect(await keyvs[reader].get(key)).toEqual({ price: '1.5' });
      await promisify(sessions[writer].set).call(sessions[writer], key, { cookie: {}, price });
      expect(await promisify(sessions[reader].get).call(sessions[reader], key)).toMatchObject({ price: '1.5' });
    }
  });
});
