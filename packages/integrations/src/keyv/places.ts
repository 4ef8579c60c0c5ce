import { type AdapterCalls, adapterCallsOf, type Cache, type Confirmation } from '@ringway/core';
import { MAX_KEY_LENGTH, type NamespaceOptions } from '@ringway/options';

/** Keyv 5's default. Keyv 6 has none. */
const KEYV_5_NAMESPACE = 'keyv';

/** Keyv decides when a value expires and how it is serialized, whatever the cache's own defaults are. */
const NAMESPACE_OPTIONS: NamespaceOptions = {
  clearable: true,
  jitter: 0,
  staleFor: 0,
  staleIfError: 0,
  codec: 'msgpack',
  trackReads: false,
  schema: false,
  classes: false,
};

/**
 * Where one Keyv namespace lies in the cache. Keyv 5 puts its namespace before each key and has one by default, and
 * Keyv 6 does neither. So one key has several places, and a write empties those that another version would read.
 */
export class Places {
  /** The namespace that this adapter reads. */
  readonly entries: Cache;
  readonly calls: AdapterCalls<unknown>;
  readonly #prefix: string;
  readonly #keyv5Keys: boolean;
  readonly #named: Cache;
  /** Set for the default namespace: where Keyv 6 keeps it. */
  readonly #unnamed: Cache | undefined;

  constructor(cache: Pick<Cache, 'namespace'>, namespace: string | undefined, keyv5Keys: boolean) {
    const name = namespace || KEYV_5_NAMESPACE;
    this.#prefix = `${name}:`;
    this.#keyv5Keys = keyv5Keys;
    this.#named = cache.namespace(`keyv:${name}`, NAMESPACE_OPTIONS);
    this.#unnamed = name === KEYV_5_NAMESPACE ? cache.namespace('keyv', NAMESPACE_OPTIONS) : undefined;
    this.entries = namespace || keyv5Keys ? this.#named : (this.#unnamed as Cache);
    this.calls = adapterCallsOf(this.entries);
  }

  /** The key in `entries` for one that Keyv gave. */
  keyOf(given: string): string {
    return this.#keyv5Keys && !given.startsWith(this.#prefix) ? this.#prefix + given : given;
  }

  /** Deletes what other versions have stored for these keys of `entries`. */
  deleteOthers(keys: readonly string[]): Promise<Confirmation>[] {
    const prefix = this.#prefix;
    const bare = keys.map((key) => (key.startsWith(prefix) && key !== prefix ? key.slice(prefix.length) : key));
    const prefixed = bare.map((key) => prefix + key).filter((key) => key.length <= MAX_KEY_LENGTH);
    const own = new Set(keys);
    return this.#all().flatMap((place) => {
      const candidates = place === this.#named ? [...bare, ...prefixed] : bare;
      const others = place === this.entries ? candidates.filter((key) => !own.has(key)) : candidates;
      return others.length > 0 ? [place.delete(others)] : [];
    });
  }

  clear(): Promise<Confirmation>[] {
    return this.#all().map((place) => adapterCallsOf(place).clear());
  }

  #all(): Cache[] {
    return this.#unnamed ? [this.#named, this.#unnamed] : [this.#named];
  }
}
