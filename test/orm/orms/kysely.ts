import { Kysely, PostgresDialect, sql } from 'kysely';
import { openPool } from '../../postgres/support/database.ts';

const writesOn = (db) => ({
  update: (id, price) => db.updateTable('products').set({ price }).where('id', '=', id).execute(),
  raw: (id, price) => sql`UPDATE products SET price = ${price} WHERE id = ${id}`.execute(db),
  deleteBrand: (id) => db.deleteFrom('brands').where('id', '=', id).execute(),
  transaction: (work) => db.transaction().execute((inner) => work(writesOn(inner))),
});

export const openKysely = (url, watch) =>
  writesOn(new Kysely({ dialect: new PostgresDialect({ pool: watch(openPool(url)) }) }));
