import type pg from 'pg';
import type { Cache } from 'ringway';

export interface Product {
  readonly id: number;
  readonly name: string;
  readonly price: number;
  readonly stock: number;
}

export class Shop {
  readonly products: Cache<Product>;
  readonly #pages: Cache<string>;
  readonly #pool: pg.Pool;

  constructor(cache: Cache, pool: pg.Pool) {
    this.#pool = pool;
    this.products = cache.namespace<Product>('products', { ttl: '1h' });
    // A page goes with any row that it shows, and when a row joins its category, by its tag.
    this.#pages = cache.namespace<string>('pages', {
      ttl: '1h',
      tags: (category) => [`category:${category}`],
    });
  }

  /** A cached page, made of cached rows. */
  page(category: string): Promise<string> {
    return this.#pages.getOrLoad(category, async () => {
      const listed = await this.#pool.query<{ id: string }>(
        'SELECT id::text FROM products WHERE category = $1 ORDER BY name',
        [category],
      );
      const products = await this.products.getOrLoadMany(
        listed.rows.map(({ id }) => id),
        (ids) => this.#load(ids),
      );
      return [...products.values()].map(({ name, price, stock }) => `${name} $${price} (${stock} left)`).join(', ');
    });
  }

  /** Sells one of each, or nothing, and gives the total. The pool is watched, so the buyer's very next page is new. */
  checkout(ids: readonly string[]): Promise<number> {
    return this.#inTransaction(async (client) => {
      let total = 0;
      // Always in one order, so that two checkouts cannot deadlock.
      for (const id of ids.toSorted()) {
        const sell = 'UPDATE products SET stock = stock - 1 WHERE id = $1 RETURNING price';
        const [sold] = (await client.query<{ price: number }>(sell, [id])).rows;
        if (!sold) throw new Error(`There is no product ${id}`);
        total += sold.price;
      }
      await client.query('INSERT INTO orders (product_ids, total) VALUES ($1, $2)', [ids, total]);
      return total;
    });
  }

  async #load(ids: readonly string[]): Promise<Map<string, Product>> {
    const { rows } = await this.#pool.query<Product>(
      'SELECT id, name, price, stock FROM products WHERE id = ANY ($1)',
      [ids],
    );
    return new Map(rows.map((product) => [String(product.id), product]));
  }

  async #inTransaction<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    try {
      await client.query('BEGIN');
      const result = await work(client);
      await client.query('COMMIT');
      return result;
    } catch (error) {
      await client.query('ROLLBACK');
      throw error;
    } finally {
      client.release();
    }
  }
}
