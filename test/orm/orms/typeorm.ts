import { DataSource, EntitySchema } from 'typeorm';
import { onTestFinished } from 'vitest';

const id = { type: Number, primary: true };
const Brand = new EntitySchema({ name: 'brands', columns: { id } });
const Product = new EntitySchema({ name: 'products', columns: { id, price: { type: Number } } });

const writesOn = (db) => ({
  update: (id, price) => db.update(Product, id, { price }),
  raw: (id, price) => db.query('UPDATE products SET price = $1 WHERE id = $2', [price, id]),
  deleteBrand: (id) => db.delete(Brand, id),
  transaction: (work) => db.transaction((inner) => work(writesOn(inner))),
});

/** It makes its own pool, which has a connection open by the time that it can be watched. */
export async function openTypeorm(url, watch) {
  const dataSource = await new DataSource({ type: 'postgres', url, entities: [Brand, Product] }).initialize();
  onTestFinished(() => dataSource.destroy());
  watch(dataSource.driver.master);
  return writesOn(dataSource.manager);
}
