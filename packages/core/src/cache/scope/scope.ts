import { LocalCache } from '@ringway/local';
import { DEFAULTS, type FilterSize, type NamespaceSettings } from '@ringway/options';
import type { SessionIds } from '../../session-ids.ts';
import { Keyspace } from '../entry/keyspace.ts';
import { DEFAULT_TERMS, refineTerms, type Terms } from '../entry/terms.ts';
import type { FleetFilter } from '../filter/fleet-filter.ts';
import type { Counts, Tally } from '../observe/tally.ts';
import { Slots } from './slots.ts';

const MAX_REMEMBERED = 10_000;

/** The cache's root or one namespace: its keys, its defaults and its guards. */
export interface Scope {
  readonly keyspace: Keyspace;
  readonly terms: Terms;
  readonly counts: Counts;
  readonly clearable: boolean;
  readonly ignoresTransactions: boolean;
  /** Whether its keys are the ids of sessions, which are state and no copy of anything. */
  readonly holdsSessions: boolean;
  /** Its own limit on loads, if it has one, and then those above it. */
  readonly limits: readonly Slots[];
  /** Set by any opening of the namespace, earlier or later: a write that passed it by would deny a real key. */
  readonly filter: FleetFilter | undefined;
}

type CreateFilter = (keyspace: Keyspace, size: FilterSize) => FleetFilter;

/** Opens scopes. A namespace that is opened again, say once per request, keeps its limit, filter, `clearable` and `sessions`. */
export class Scopes {
  readonly #tally: Tally;
  readonly #sessionIds: SessionIds;
  readonly #createFilter: CreateFilter;
  readonly #limits = new LocalCache<string, Slots>({ maxEntries: MAX_REMEMBERED, policy: 'lru' });
  readonly #clearable = new LocalCache<string, true>({ maxEntries: MAX_REMEMBERED, policy: 'lru' });
  /** In order of last opening. */
  readonly #filters = new Map<string, FleetFilter>();

  constructor(tally: Tally, sessionIds: SessionIds, createFilter: CreateFilter) {
    this.#sessionIds = sessionIds;
    this.#tally = tally;
    this.#createFilter = createFilter;
  }

  get filters(): FleetFilter[] {
    return [...this.#filters.values()];
  }

  root(settings: NamespaceSettings & { readonly prefix?: string | undefined }): Scope {
    const keyspace = Keyspace.root(settings.prefix);
    const terms = { ...DEFAULT_TERMS, tagPrefix: keyspace.tagPrefix };
    return this.#open(keyspace, settings, { terms, limits: [], ignoresTransactions: false, holdsSessions: false });
  }

  child(parent: Scope, name: string, settings: NamespaceSettings): Scope {
    return this.#open(parent.keyspace.child(name), settings, parent);
  }

  #open(
    keyspace: Keyspace,
    settings: NamespaceSettings,
    parent: Pick<Scope, 'terms' | 'limits' | 'ignoresTransactions' | 'holdsSessions'>,
  ): Scope {
    const { terms: inherited, limits: above } = parent;
    const { maxConcurrentLoads, maxQueuedLoads = DEFAULTS.maxQueuedLoads } = settings;
    if (settings.clearable) this.#clearable.set(keyspace.path, true);
    const clearable = this.#clearable.get(keyspace.path) ?? false;
    const own = clearable ? [keyspace.clearMark] : [];
    const terms = refineTerms({ ...inherited, marks: [...inherited.marks, ...own] }, settings);
    const limits = maxConcurrentLoads ? [this.#limit(keyspace, maxConcurrentLoads, maxQueuedLoads), ...above] : above;
    const ownFilter = settings.filter && this.#sizeFilter(keyspace, settings.filter);
    const filters = this.#filters;
    if (settings.sessions || parent.holdsSessions) this.#sessionIds.add(keyspace.name, keyspace.storedKey(''));
    const holdsSessions = this.#sessionIds.includes(keyspace.storedKey(''));
    return {
      keyspace,
      terms: { ...terms, standingMarks: terms.marks, local: terms.local && !holdsSessions },
      ignoresTransactions: settings.ignoreTransactions ?? parent.ignoresTransactions,
      holdsSessions,
      counts: this.#tally.countsOf(keyspace.name),
      clearable,
      limits,
      get filter(): FleetFilter | undefined {
        return filters.get(keyspace.path) ?? ownFilter;
      },
    };
  }

  #limit({ path }: Keyspace, limit: number, maxQueued: number): Slots {
    const id = `${path}:${limit}:${maxQueued}`;
    const slots = this.#limits.get(id) ?? new Slots(limit, maxQueued);
    this.#limits.set(id, slots);
    return slots;
  }

  #sizeFilter(keyspace: Keyspace, size: FilterSize): FleetFilter {
    const filter = this.#filters.get(keyspace.path) ?? this.#createFilter(keyspace, size);
    filter.size = size;
    this.#filters.delete(keyspace.path);
    this.#filters.set(keyspace.path, filter);
    const [oldest] = this.#filters.keys();
    if (this.#filters.size > MAX_REMEMBERED) this.#filters.delete(oldest as string);
    return filter;
  }
}
