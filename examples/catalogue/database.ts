import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';

export interface Product {
  readonly id: number;
  readonly name: string;
  readonly sold: number;
}

export const PRODUCT_COUNT = 200_000;

// SQLite answers inside the process. These waits stand for the time that a database server would take.
const LOOKUP_MS = 20;
const RANKING_MS = 100;

/** The products, in SQLite. It notes when each statement runs. */
export class Database {
  /** Readings of `performance.now()`. */
  readonly queryTimes: number[] = [];
  readonly #sqlite = new Sqlite(':memory:', { verbose: () => this.queryTimes.push(performance.now()) });

  constructor() {
    this.#sqlite.exec(`
      CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, sold INTEGER NOT NULL);
      CREATE INDEX by_sales ON products (sold);
      WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < ${PRODUCT_COUNT})
      INSERT INTO products SELECT id, 'Product ' || id, id * 7919 % 1000003 FROM ids;
    `);
  }

  async product(id: number): Promise<Product | undefined> {
    const product = this.#sqlite.prepare<[number], Product>('SELECT * FROM products WHERE id = ?').get(id);
    await sleep(LOOKUP_MS);
    return product;
  }

  async bestsellers(count: number): Promise<Product[]> {
    const products = this.#sqlite.prepare<[number], Product>('SELECT * FROM products ORDER BY sold DESC LIMIT ?');
    const ranking = products.all(count);
    await sleep(RANKING_MS);
    return ranking;
  }

  /** Streams the ids, however many there are. */
  ids(): Iterable<string> {
    return this.#sqlite.prepare<[], string>('SELECT CAST(id AS TEXT) FROM products').pluck().iterate();
  }

  close(): void {
    this.#sqlite.close();
  }
}
