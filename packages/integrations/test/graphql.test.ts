import { randomUUID } from 'node:crypto';
import { buildSchema, graphql } from 'graphql';
import { describe, expect, test } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';

const schema = buildSchema(`
  type Query { orders: [Order!]! }
  type Order { product: Product, card: String! }
  type Product { id: Int!, price: Int! }
`);
const IDS = Array.from({ length: 100 }, (_, id) => id);

describe.each(BACKENDS)('a GraphQL query over 100 rows on %s', (backend) => {
  const fleet = useFleet(backend);

  /** Two servers of one shop. A card is a cached fragment that is made from its product. */
  async function openShop() {
    const prefix = randomUUID();
    const shop = { prices: IDS.map(() => 10), queries: [], renders: [], duringQuery: async () => {} };
    async function openServer() {
      const cache = await fleet.open({ prefix });
      const findProducts = async (ids) => {
        shop.queries.push(ids);
        const rows = ids.map((id) => ({ id, price: shop.prices[id] })).reverse();
        await shop.duringQuery();
        return rows;
      };
      const product = cache.memoizeMany('products', findProducts, { keyOf: (row) => row.id });
      const card = cache.memoize('cards', async (id) => {
        shop.renders.push(id);
        return `${id}: ${(await product(id)).price}`;
      });
      const rootValue = { orders: IDS.map((id) => ({ product: () => product(id), card: () => card(id) })) };
      return {
        async ask(fields) {
          const { data, errors } = await graphql({ schema, rootValue, source: `{ orders { ${fields} } }` });
          expect(errors).toBeUndefined();
          return data.orders;
        },
        async setPrice(id, price) {
          shop.prices[id] = price;
          expect(await product.invalidate(id)).toEqual({ confirmed: true });
        },
      };
    }
    const cards = () => IDS.map((id) => ({ card: `${id}: ${shop.prices[id]}` }));
    return Object.assign(shop, { cards, one: await openServer(), two: await openServer() });
  }

  test('makes one database query, and then none on any server', async () => {
    const { one, two, queries } = await openShop();
    const expected = IDS.map((id) => ({ product: { id, price: 10 } }));
    expect([await one.ask('product { id price }'), await two.ask('product { id price }')]).toEqual([
      expected,
      expected,
    ]);
    expect(queries).toEqual([IDS]);
  });

  test('makes one query for rows and the fragments that are made from them', async () => {
    const { one, queries } = await openShop();
    await one.ask('product { price } card');
    expect(queries).toEqual([IDS]);
  });

  test("asks for each row once for the fragments alone, whose loaders start as each node's leases arrive", async () => {
    const { one, queries } = await openShop();
    await one.ask('card');
    expect(queries.flat().sort((a, b) => a - b)).toEqual(IDS);
    expect(queries.length).toBeLessThan(IDS.length / 2);
  });

  test('gives no stale fragment after any of 100 writes, and renders only the one that changed', async () => {
    const { one, two, cards, renders } = await openShop();
    await one.ask('product { price } card');
    for (const id of IDS) {
      renders.length = 0;
      const [writer, reader] = id % 2 ? [one, two] : [two, one];
      await writer.setPrice(id, 11 + id);
      expect(await reader.ask('card')).toEqual(cards());
      expect(renders).toEqual([id]);
    }
  }, 120_000);

  test('keeps no fragment of a row that was written during the query', async () => {
    const shop = await openShop();
    shop.duringQuery = () => shop.two.setPrice(7, 12);
    await shop.one.ask('product { price } card');
    shop.duringQuery = async () => {};
    expect([await shop.one.ask('card'), await shop.two.ask('card')]).toEqual([shop.cards(), shop.cards()]);
  });
});
