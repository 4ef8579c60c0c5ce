import { PrismaPg } from '@prisma/adapter-pg';
import { expect, onTestFinished } from 'vitest';
import { openPool } from '../../postgres/support/database.ts';
import { PrismaClient } from '../generated/client.ts';

const writesOn = (db) => ({
  update: (id, price) => db.product.update({ where: { id }, data: { price } }),
  raw: (id, price) => db.$executeRaw`UPDATE products SET price = ${price} WHERE id = ${id}`,
  deleteBrand: (id) => db.brand.delete({ where: { id } }),
  transaction: (work) => db.$transaction((inner) => work(writesOn(inner)), { maxWait: 60_000, timeout: 60_000 }),
});

export function openPrisma(url, watch) {
  const pool = watch(openPool(url));
  const adapter = new PrismaPg(pool);
  // It takes a pool from another copy of pg for settings, and would connect to the default port.
  expect(adapter.externalPool).toBe(pool);
  const db = new PrismaClient({ adapter });
  onTestFinished(() => db.$disconnect());
  return writesOn(db);
}
