import pg from 'pg';
import { createCache } from 'ringway';
import { fromReplica, installOutboxSql, startRelay, watchPool, watchTableSql } from 'ringway/postgres';
import { afterAll, expect, test } from 'vitest';

const cache = await createCache('memory://');
afterAll(() => cache.close());

/** Every call here is refused before it connects. */
const pool = { totalCount: 0, connect: () => expect.fail('It connected'), query: () => expect.fail('It queried') };

test.each([
  ['a name that PostgreSQL would cut short', () => installOutboxSql({ outbox: 'é'.repeat(32) }), /1 to 63 bytes/],
  ['a misspelt option', () => watchTableSql('t', { Keys: 'a' }), /did you mean keys/],
  ['a watch of nothing', () => watchTableSql('t', { keys: [] }), /needs keys or tags/],
  ['a missing table', () => watchTableSql(undefined, { keys: 'a' }), /The table must be/],
  ['an open brace', () => watchTableSql('t', { keys: 'product:{id' }), /Each of keys must be/],
  ['empty braces', () => watchTableSql('t', { tags: ['a', '{}'] }), /Each of tags must be/],
  ['a NUL', () => watchTableSql('t', { keys: 'a\0' }), /Each of keys must be/],
  ['a function for a key', () => watchTableSql('t', { keys: [(row) => row.id] }), /Each of keys must be/],
  ['a handle for a name', () => watchTableSql('t', { keys: 'a', namespace: cache }), /a namespace's name/],
  ['swapped arguments', () => startRelay(pool, cache), /first argument must be a cache/],
  ['a client for a pool', () => startRelay(cache, new pg.Client()), /must be a Pool/],
  ['a URL for a pool, which is not shown', () => startRelay(cache, 'postgres://a:secret@db'), /got a URL$/],
  ['names for handles', () => startRelay(cache, pool, { namespaces: ['products'] }), /Each of namespaces/],
  ['openByName under a namespace', () => startRelay(cache.namespace('a'), pool, { openByName: true }), /cache itself/],
  ['a poll without a pause', () => startRelay(cache, pool, { pollInterval: 0 }), /more than 0/],
  ['a client to watch', () => watchPool(new pg.Client(), cache), /first argument must be a Pool/],
  ['a promise of a cache', () => watchPool(new pg.Pool(), Promise.resolve(cache)), /second argument must be a cache/],
  ['a namespace for a pool to serve', () => watchPool(new pg.Pool(), cache.namespace('a')), /cache itself/],
  ['a pool of other clients', () => watchPool(new pg.Pool({ Client: class {} }), cache), /pg-native/],
  ['a missing replica', () => fromReplica({ primary: pool }, () => 1), /replica must be a Pool/],
  ['SQL for a read', () => fromReplica({ primary: pool, replica: pool }, 'SELECT 1'), /must be a function/],
])('%s is refused', async (_, call, message) => {
  await expect(async () => call()).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringMatching(message),
  });
});
