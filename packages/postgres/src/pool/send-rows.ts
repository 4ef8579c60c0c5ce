import type { Destination } from '../relay/delivery.ts';
import type { Row } from '../relay/outbox.ts';
import { withoutImpossibleNames } from '../relay/table-outbox.ts';

export type Contents = Pick<Row, 'namespace' | 'keys' | 'tags'>;

/**
 * Tries once to invalidate what a commit has changed. The rows stay in the outbox, so the relay makes up for what is not
 * confirmed. The keys go first, or a page could be made again from a row's old value.
 */
export async function sendRows(destination: Destination, given: readonly Contents[]): Promise<void> {
  const keysByNamespace = new Map<string, Set<string>>();
  const tags = new Set<string>();
  for (const row of given.map(withoutImpossibleNames)) {
    const keys = keysByNamespace.get(row.namespace) ?? new Set();
    for (const key of row.keys) keysByNamespace.set(row.namespace, keys.add(key));
    for (const tag of row.tags) tags.add(tag);
  }
  await Promise.all([...keysByNamespace].map(([name, keys]) => destination.handleOf(name)?.write(keys, () => {})));
  if (tags.size > 0) await destination.cache.invalidateTags(tags);
}
