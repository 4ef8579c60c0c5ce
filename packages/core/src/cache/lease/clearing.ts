import { LocalCache } from '@ringway/local';
import type { Namespaces } from '../../fleet/namespaces.ts';
import type { SessionIds } from '../../session-ids.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { clearMarkOf, pathOf, pathsUpFrom } from '../entry/keyspace.ts';

const MAX_REMEMBERED = 10_000;

/** Says which namespaces' `clear()` reaches a key, and which of those are clearable, in this process or any other. */
export class Clearing {
  readonly #namespaces: Namespaces;
  readonly #sessionIds: SessionIds;
  readonly #opened = new LocalCache<string, true>({ maxEntries: MAX_REMEMBERED, policy: 'lru' });

  constructor(namespaces: Namespaces, sessionIds: SessionIds) {
    this.#namespaces = namespaces;
    this.#sessionIds = sessionIds;
    namespaces.pathsOf = (key) => this.pathsOf(key);
  }

  /** Sessions are state, and no copy of anything, so only a `clear()` that names their namespace reaches them. */
  pathsOf(key: string): string[] {
    const path = pathOf(key);
    if (path === undefined) return [];
    return this.#sessionIds.includes(key) ? [path] : pathsUpFrom(path);
  }

  noteClearable(path: string): void {
    if (!this.#opened.get(path)) this.#namespaces.version++;
    this.#opened.set(path, true);
    this.#namespaces.list('clearable', path);
  }

  /** With `exactly`, not if it merely has a name like those of many that are. */
  isClearable(path: string, exactly = false): boolean {
    return this.#opened.get(path) === true || this.#namespaces.lists('clearable', path, exactly);
  }

  /** The marks that an entry under the key must carry, outermost first. */
  marksFor(key: string): string[] {
    if (this.#namespaces.version === 0) return [];
    const isSession = this.#sessionIds.includes(key);
    return this.pathsOf(key)
      .filter((path) => this.isClearable(path, isSession))
      .map(clearMarkOf)
      .reverse();
  }

  /** Whether the entry was stored by one who did not know that its namespace is clearable, so that a `clear()` has passed it by. */
  eludes(key: string, entry: Entry): boolean {
    const needed = entry.kind <= Kind.absent ? this.marksFor(key) : [];
    const held = needed.length > 0 ? entry.marks() : needed;
    return !needed.every((mark) => held.includes(mark));
  }
}
