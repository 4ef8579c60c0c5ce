import { RESERVED_PREFIX, type Store } from './store.ts';

/** Where a node notes which server process holds its data. */
export const SERVER_NOTE_KEY: string = `${RESERVED_PREFIX}server`;

/** What a server says about itself, and the note that it held at that moment. */
export interface ServerFacts {
  /** New for each server process. */
  readonly process: string;
  /** Names the primary that the server last took over from. Empty if it knows of none. */
  readonly promotion: string;
  /** Whether it has all that its forerunner confirmed: from an append-only file, or as a group's new primary. */
  readonly isDurable: boolean;
  readonly isEmpty: boolean;
  readonly uptimeMs: number;
  /** The server's own clock. */
  readonly time: number;
  /** The store's `clock` when the question was sent. */
  readonly askedAt: number;
  /** Empty if there is none. */
  readonly note: string;
}

/** Takes the facts before any later reply is handed on. It gives the note to put in the place of theirs, if any. */
export type ServerWatcher = (facts: ServerFacts) => string | undefined;

/** The store of a server that can come back with older data, as Redis does from a snapshot or a replica. */
export interface WatchedStore extends Store {
  /** From now on, the server is checked ahead of any request that could reach another process than the last did. */
  watchServer(watcher: ServerWatcher): void;
  /** Checks it now, ahead of the requests that follow. */
  checkServer(): Promise<void>;
}

export function isWatched(store: Store): store is WatchedStore {
  return 'watchServer' in store;
}
