import { randomUUID } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import { type Item, RingwayError, type Store, type StoreSettings, type Version, type When } from 'ringway';

interface Row {
  readonly bytes: Buffer;
  /** New with every write, so an old version never matches again, even after a delete. */
  readonly stamp: string;
  readonly expiresAt: number;
}

/** How many expired rows each write clears away. More than one, so that they cannot pile up. */
const SWEEP_ROWS = 8;

/** A node that is one SQLite file, which the processes of one host can share. Unlike memcached, it never evicts. */
export class SqliteStore implements Store {
  readonly #sqlite: Sqlite.Database;
  readonly #settings: Pick<StoreSettings, 'name' | 'clock'>;

  constructor(file: string, settings: Pick<StoreSettings, 'name' | 'clock' | 'timeoutMs'>) {
    this.#settings = settings;
    this.#sqlite = new Sqlite(file, { timeout: Math.ceil(settings.timeoutMs) });
    this.#sqlite.exec(`
      PRAGMA journal_mode = WAL;
      CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, bytes BLOB, stamp TEXT, expiresAt REAL);
      CREATE INDEX IF NOT EXISTS by_expiry ON items (expiresAt);
    `);
  }

  async get(key: string): Promise<Item | undefined> {
    this.#checkOpen();
    const row = this.#find(key);
    return row && { bytes: row.bytes, version: { stamp: row.stamp } };
  }

  async put(key: string, bytes: Buffer, ttlMs: number, when: When): Promise<Version | undefined> {
    return this.#change(key, (row) => (holds(when, row) ? this.#write(key, bytes, this.#now() + ttlMs) : undefined));
  }

  async delete(key: string, when: 'always' | Version): Promise<boolean> {
    return this.#change(key, (row) => {
      if (!row || !holds(when, row)) return false;
      this.#sqlite.prepare('DELETE FROM items WHERE key = ?').run(key);
      return true;
    });
  }

  async touch(key: string, ttlMs: number): Promise<boolean> {
    return this.#change(key, (row) => {
      if (row) this.#sqlite.prepare('UPDATE items SET expiresAt = ? WHERE key = ?').run(this.#now() + ttlMs, key);
      return row !== undefined;
    });
  }

  async increment(key: string, delta: number, ttlMs: number): Promise<number> {
    return this.#change(key, (row) => {
      const digits = row?.bytes.toString() ?? '0';
      const count = Math.max(Number(digits) + delta, 0);
      if (!/^\d+$/.test(digits) || !Number.isSafeInteger(count)) {
        throw new RingwayError('REFUSED', 'A counter is a decimal number below 2^53', { node: this.#settings.name });
      }
      this.#write(key, Buffer.from(String(count)), row?.expiresAt ?? this.#now() + ttlMs);
      return count;
    });
  }

  async close(): Promise<void> {
    this.#sqlite.close();
  }

  /** Reads and writes under SQLite's write lock, so that no other process comes between. */
  #change<T>(key: string, decide: (row: Row | undefined) => T): T {
    this.#checkOpen();
    return this.#sqlite.transaction(() => decide(this.#find(key))).immediate();
  }

  #find(key: string): Row | undefined {
    return this.#sqlite
      .prepare<[string, number], Row>('SELECT * FROM items WHERE key = ? AND expiresAt > ?')
      .get(key, this.#now());
  }

  #write(key: string, bytes: Buffer, expiresAt: number): Version {
    const stamp = randomUUID();
    this.#sqlite.prepare('DELETE FROM items WHERE expiresAt <= ? LIMIT ?').run(this.#now(), SWEEP_ROWS);
    this.#sqlite.prepare('REPLACE INTO items VALUES (?, ?, ?, ?)').run(key, bytes, stamp, expiresAt);
    return { stamp };
  }

  #now(): number {
    return this.#settings.clock.now();
  }

  #checkOpen(): void {
    if (!this.#sqlite.open) throw new RingwayError('CLOSED', 'The store is closed', { node: this.#settings.name });
  }
}

function holds(when: When, row: Row | undefined): boolean {
  if (when === 'always') return true;
  if (when === 'absent') return row === undefined;
  return row !== undefined && 'stamp' in when && when.stamp === row.stamp;
}
