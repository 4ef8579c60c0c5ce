import { describeThrown, RingwayError } from '@ringway/contract';
import { LocalCache } from '@ringway/local';
import { checked, invalidOption, type NamespaceOptions, type Reader } from '@ringway/options';
import type { Destination, Handle } from './delivery.ts';

const MAX_OPENED = 1000;

export const aCache: Reader<Handle> = checked<Handle>(
  'a cache or a namespace',
  (cache) => typeof cache?.invalidateTags === 'function',
);

export function handleList(value: unknown, name: string): Handle[] {
  if (!Array.isArray(value)) throw invalidOption(name, 'an array of handles from cache.namespace()', value);
  return value.map((handle) => aCache(handle, `Each of ${name}`));
}

/** Finds the handle for a namespace's name. The root's name is empty, as it is in the outbox. */
export class Handles implements Destination {
  readonly cache: Handle;
  readonly #given: ReadonlyMap<string, Handle>;
  readonly #opened = new LocalCache<string, Handle>({ maxEntries: MAX_OPENED, policy: 'lru' });
  readonly #opening: NamespaceOptions | undefined;
  readonly #onError: (error: RingwayError) => void;

  /** A namespace whose handle is not given is opened with the options `opening`, if there are any. */
  constructor(
    cache: Handle,
    given: readonly Handle[],
    opening: NamespaceOptions | undefined,
    onError: (error: RingwayError) => void,
  ) {
    if (opening && cache.name !== undefined) {
      throw new RingwayError(
        'INVALID_OPTION',
        'Opening namespaces by name needs the cache itself, and not one of its namespaces',
      );
    }
    this.cache = cache;
    this.#given = new Map([cache, ...given].map((handle) => [handle.name ?? '', handle]));
    this.#opening = opening;
    this.#onError = onError;
  }

  /** The namespaces that it serves; `undefined` if it serves any. */
  get names(): string[] | undefined {
    return this.#opening ? undefined : [...this.#given.keys()];
  }

  handleOf(namespace: string): Handle | undefined {
    return this.#given.get(namespace) ?? (this.#opening ? this.#open(namespace) : undefined);
  }

  #open(namespace: string): Handle | undefined {
    const known = this.#opened.get(namespace);
    if (known) return known;
    const names = namespace.split('/');
    const last = names.pop() as string;
    // Opening it with a filter again would change the size of the application's next rebuild.
    const hasFilter = this.cache.stats().filters.some((filter) => filter.namespace === namespace);
    try {
      const parent = names.reduce((above, name) => above.namespace(name), this.cache);
      const handle = parent.namespace(last, hasFilter ? {} : this.#opening);
      this.#opened.set(namespace, handle);
      return handle;
    } catch (error) {
      const message = `The outbox keeps rows for ${JSON.stringify(namespace)}, which cannot be opened: ${describeThrown(error)}`;
      this.#onError(new RingwayError('MISCONFIGURED', message));
      return undefined;
    }
  }
}
