import type { EventEmitter } from 'node:events';
import { NOTICE_CODE } from '../sql/announce.ts';

/** A procedure can commit any number of times in one statement. What it announces beyond this is left to the relay. */
const MOST_CHARACTERS = 4_000_000;

/** One row of an outbox, as the transaction that wrote it announces it. */
export interface Announcement {
  readonly outbox: string;
  /** JSON. */
  readonly contents: string;
}

/** The fields of the server's messages that matter here, as `pg` names them. */
interface Message {
  readonly code?: string;
  readonly schema?: string;
  readonly column?: string;
  readonly status?: string;
  readonly text?: string;
}

type Event = [name: string | symbol, message?: Message];

/**
 * Keeps the news of a commit from a connection's client until `send` has ended for the rows that were announced. It
 * works on the server's messages, so promises, callbacks, streams and pipelines all wait alike. `send` must not reject.
 */
export function holdCommits(connection: EventEmitter, send: (rows: readonly Announcement[]) => Promise<void>): void {
  const emit = connection.emit.bind(connection);
  let announced: Announcement[] = [];
  let characters = 0;
  /** The events that have come since the one that is held. */
  let waiting: Event[] | undefined;

  function receive(...event: Event): boolean {
    if (waiting) return waiting.push(event) > 0;
    const [name, message] = event;
    if (name === 'notice' && message?.code === NOTICE_CODE) {
      const { schema: outbox = '', column: contents = '' } = message;
      characters += contents.length;
      if (characters <= MOST_CHARACTERS) announced.push({ outbox, contents });
      return true;
    }
    // A `CALL` or a list of statements that fails may have committed first, and `pg` tells its caller at once.
    if (characters === 0 || !(name === 'errorMessage' || endsTransaction(event))) return emit(...event);
    hold(event);
    return true;
  }

  function hold(event: Event): void {
    const later: Event[] = [];
    waiting = later;
    const sent = send(announced);
    // After an error, a savepoint may yet save the transaction, and its rows must then be sent after the commit.
    if (endsTransaction(event)) [announced, characters] = [[], 0];
    // Outside the promise, what a listener throws is an uncaught exception, as it is without the wait.
    void sent.then(() =>
      queueMicrotask(() => {
        waiting = undefined;
        emit(...event);
        for (const next of later) receive(...next);
      }),
    );
  }

  connection.emit = receive;
}

/**
 * The rows are not sent when they are announced, which is before the commit is visible:
 *
 *     writer: announce, invalidate                      commit
 *     reader:                      load the old row, store
 *
 * `COMMIT AND CHAIN` ends a transaction although the connection never becomes idle.
 */
function endsTransaction([name, message]: Event): boolean {
  return (
    (name === 'readyForQuery' && message?.status === 'I') || (name === 'commandComplete' && message?.text === 'COMMIT')
  );
}
