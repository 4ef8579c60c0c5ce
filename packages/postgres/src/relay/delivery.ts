import type { Cache } from '@ringway/core';
import type { Batch, Row } from './outbox.ts';

/** A cache or a namespace, whatever the type of its values. */
export type Handle = Pick<Cache, 'name' | 'write' | 'invalidateTags' | 'namespace' | 'stats'> &
  Partial<Pick<Cache, 'getMany'>>;

/** Where rows are sent. */
export interface Destination {
  /** Takes the tags, which all namespaces share. */
  readonly cache: Handle;
  /** The handle for a row's keys, if there is one. */
  handleOf(namespace: string): Handle | undefined;
}

type Send = (names: readonly string[]) => Promise<{ readonly confirmed: boolean }>;

/** Invalidates a batch, and gives its rows with what must be sent again. No transaction waits for another. */
export async function deliver(destination: Destination, { rows, unfinished }: Batch): Promise<Row[]> {
  const transactions = new Map<string, Row[]>();
  for (const row of rows) {
    const together = transactions.get(row.transaction) ?? [];
    together.push(row);
    transactions.set(row.transaction, together);
  }
  const delivered = [...transactions].map(([id, own]) => deliverTransaction(destination, own, unfinished.includes(id)));
  return (await Promise.all(delivered)).flat();
}

/**
 * A tag is done only if it was sent after every key of its transaction was confirmed, by whichever relay. Until then a
 * page can be made again from a row's old value:
 *
 *     relay:  delete the tag                                   delete the row's key
 *     reader:                make the page from the cached row
 *
 * It is sent once before that too, so that a key's dead node does not keep old pages alive.
 */
async function deliverTransaction(
  destination: Destination,
  rows: readonly Row[],
  hasOtherKeys: boolean,
): Promise<Row[]> {
  const afterKeys = await Promise.all(rows.map(async (row) => ({ ...row, keys: await sendKeys(destination, row) })));
  const keysAreDone = !hasOtherKeys && afterKeys.every(({ keys }) => keys.length === 0);
  const sendTags: Send = (tags) => destination.cache.invalidateTags(tags);
  return Promise.all(
    afterKeys.map(async (row) => {
      if (keysAreDone) return { ...row, tags: await unconfirmed(row.tags, sendTags) };
      if (row.attempts === 0 && row.tags.length > 0) await sendTags(row.tags);
      return row;
    }),
  );
}

/** `write`, unlike `delete`, also tells the namespace's filter that the keys may exist now. */
async function sendKeys(destination: Destination, { namespace, keys }: Row): Promise<readonly string[]> {
  const handle = keys.length > 0 ? destination.handleOf(namespace) : undefined;
  return handle ? unconfirmed(keys, (names) => handle.write(names, () => {})) : keys;
}

/** A write does not say which of its keys failed, so one that is not confirmed is repeated key by key. */
async function unconfirmed(names: readonly string[], send: Send): Promise<readonly string[]> {
  if (names.length === 0 || (await send(names)).confirmed) return [];
  if (names.length === 1) return names;
  const results = await Promise.all(names.map((name) => send([name])));
  return names.filter((_, index) => !results[index]?.confirmed);
}
