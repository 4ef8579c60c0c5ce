/** The prices of products, read through the cache. */
export async function pricesOf(cache, pool, keys) {
  const prices = await cache.getOrLoadMany(keys, async (missing) => {
    const { rows } = await pool.query(
      "SELECT 'product:' || id AS key, price FROM products WHERE 'product:' || id = ANY ($1)",
      [missing],
    );
    return new Map(rows.map(({ key, price }) => [key, price]));
  });
  return [...prices.values()];
}
