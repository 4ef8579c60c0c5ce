import { expect, vi } from 'vitest';

/** Rows behind a cache, and a record of every key that was loaded. */
export class Database {
  readonly rows = new Map();
  loaded = [];

  constructor(keys = [], value = (key) => `row ${key}`) {
    for (const key of keys) this.rows.set(key, value(key));
  }

  load = async ({ key }) => {
    this.loaded.push(key);
    return this.rows.get(key);
  };

  loadMany = async (keys) => {
    this.loaded.push(...keys);
    return new Map(keys.map((key) => [key, this.rows.get(key)]));
  };

  change(keys, value) {
    for (const key of keys) this.rows.set(key, value);
  }

  /** Reads the keys through the cache, checks each against its row, and gives the keys that had to be loaded. */
  async readThrough(cache, keys = [...this.rows.keys()]) {
    const before = this.loaded.length;
    const values = await Promise.all(keys.map((key) => cache.getOrLoad(key, this.load)));
    expect(values).toEqual(keys.map((key) => this.rows.get(key)));
    return this.loaded.slice(before);
  }
}

/** A loader that does not end until the test says how. */
export function heldLoader() {
  const outcome = {};
  const ended = new Promise((finish, fail) => Object.assign(outcome, { finish, fail }));
  const load = vi.fn(() => ended);
  const started = () => expect.poll(() => load.mock.calls.length).toBeGreaterThan(0);
  return { load, started, ...outcome };
}

export async function failingLoader() {
  throw new Error('the database is down');
}
