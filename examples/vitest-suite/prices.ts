import type { Cache } from 'ringway';

export interface PriceTable {
  read(sku: string): Promise<number | undefined>;
  update(sku: string, cents: number): Promise<void>;
}

/** The application code under test. */
export class Prices {
  readonly #cache: Cache<number>;
  readonly #table: PriceTable;

  constructor(cache: Cache, table: PriceTable) {
    this.#cache = cache.namespace<number>('prices', { ttl: '1h' });
    this.#table = table;
  }

  of(sku: string): Promise<number | undefined> {
    return this.#cache.getOrLoad(sku, () => this.#table.read(sku));
  }

  /** Says whether every server of the application will see the new price at once. */
  async change(sku: string, cents: number): Promise<boolean> {
    const { confirmed } = await this.#cache.write(sku, () => this.#table.update(sku, cents));
    return confirmed;
  }
}
