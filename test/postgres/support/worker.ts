// An application process, which writes or relays as its parent says, and waits where the parent holds it.
import pg from 'pg';
import { createCache } from 'ringway';
import { startRelay } from 'ringway/postgres';
import { openChannel } from '../../integration/support/channel.ts';
import { intercept } from './intercept.ts';
import { pricesOf } from './prices.ts';

let cache: Awaited<ReturnType<typeof createCache>>;
let pool: pg.Pool;

openChannel(process, {
  async open(cacheUrl, options, connectionString) {
    cache = await createCache(cacheUrl, options);
    pool = new pg.Pool({ connectionString });
  },
  prices: (keys) => pricesOf(cache, pool, keys),
  write: (keys, sql, afterCommit) => cache.write(keys, () => pool.query(sql).then(() => afterCommit())),
  async relay(options, beforeWrite) {
    await startRelay(
      intercept(cache, 'write', (call, keys) => beforeWrite(keys).then(call)),
      pool,
      options,
    );
  },
});

process.on('disconnect', () => process.exit());
