/**
 * A map for values that come and go by the thousand. A plain `Map` leaves them in the tables that it has outgrown,
 * which V8 frees only in a full collection, so each value and all that it holds would be promoted. This one leaves
 * empty cells there.
 */
export class TransientMap<K, V> {
  readonly #cells = new Map<K, { value: V | undefined }>();

  get size(): number {
    return this.#cells.size;
  }

  get(key: K): V | undefined {
    return this.#cells.get(key)?.value;
  }

  set(key: K, value: V): void {
    const cell = this.#cells.get(key);
    if (cell) cell.value = value;
    else this.#cells.set(key, { value });
  }

  delete(key: K): void {
    const cell = this.#cells.get(key);
    if (!cell) return;
    cell.value = undefined;
    this.#cells.delete(key);
  }

  *values(): Iterable<V> {
    for (const { value } of this.#cells.values()) yield value as V;
  }
}
