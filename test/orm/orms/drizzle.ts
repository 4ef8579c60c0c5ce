import { eq, sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { integer, pgTable } from 'drizzle-orm/pg-core';
import { openPool } from '../../postgres/support/database.ts';

const brands = pgTable('brands', { id: integer() });
const products = pgTable('products', { id: integer(), price: integer() });

const writesOn = (db) => ({
  update: (id, price) => db.update(products).set({ price }).where(eq(products.id, id)),
  raw: (id, price) => db.execute(sql`UPDATE products SET price = ${price} WHERE id = ${id}`),
  deleteBrand: (id) => db.delete(brands).where(eq(brands.id, id)),
  transaction: (work) => db.transaction((inner) => work(writesOn(inner))),
});

export const openDrizzle = (url, watch) => writesOn(drizzle(watch(openPool(url))));
