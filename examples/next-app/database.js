// Stands in for a database: one file for each price.
import { readFile, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const fileOf = (id) => `${process.env.PRICES}/${encodeURIComponent(id)}.txt`;

export async function readPrice(id) {
  console.log(`Query for ${id}`);
  await sleep(200);
  return readFile(fileOf(id), 'utf8').catch(() => '10');
}

export function writePrice(id, price) {
  return writeFile(fileOf(id), String(price));
}
