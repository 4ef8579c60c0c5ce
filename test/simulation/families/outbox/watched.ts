import { EventEmitter } from 'node:events';
import type { Cache } from 'ringway';
import { holdCommits } from '../../../../packages/postgres/src/pool/hold-commits.ts';
import { sendRows } from '../../../../packages/postgres/src/pool/send-rows.ts';
import type { Row } from '../../../../packages/postgres/src/relay/outbox.ts';
import { NOTICE_CODE } from '../../../../packages/postgres/src/sql/announce.ts';
import type { World } from '../../world/world.ts';
import type { OutboxScenario, Watched } from './draw.ts';

/** What the server sends after a commit. Its client learns of the commit from an error, or else from the last. */
const REPLIES = {
  idle: [['readyForQuery', { status: 'I' }]],
  chain: [
    ['commandComplete', { text: 'COMMIT' }],
    ['readyForQuery', { status: 'T' }],
  ],
  error: [
    ['errorMessage', {}],
    ['readyForQuery', { status: 'I' }],
  ],
} as const;

/**
 * Plays a commit on a connection of a watched pool. It resolves when the client hears of the commit, and says whether
 * the cache has confirmed all that it has answered by then.
 */
export async function commitWatched(
  { timeline }: World<OutboxScenario>,
  cache: Cache<number>,
  { ending, commitMs, announcesEarly }: Watched,
  rows: readonly Row[],
  commit: () => void,
): Promise<boolean> {
  let isConfirmed = true;
  const note = (result: { confirmed: boolean }) => {
    isConfirmed &&= result.confirmed;
    return result;
  };
  const noting = {
    write: (keys, change) => cache.write(keys, change).then(note),
    invalidateTags: (tags) => cache.invalidateTags(tags).then(note),
  };
  const connection = new EventEmitter();
  holdCommits(connection, (announced) =>
    sendRows(
      { cache: noting, handleOf: () => noting },
      announced.map(({ contents }) => JSON.parse(contents)),
    ).catch(() => void note({ confirmed: false })),
  );

  for (const row of rows) connection.emit('notice', { code: NOTICE_CODE, column: JSON.stringify(row) });
  if (announcesEarly) connection.emit('readyForQuery', { status: 'T' });
  await timeline.sleep(commitMs);
  commit();
  return new Promise((resolve) => {
    for (const name of ['errorMessage', 'readyForQuery']) connection.once(name, () => resolve(isConfirmed));
    for (const [name, message] of REPLIES[ending]) connection.emit(name, message);
  });
}
