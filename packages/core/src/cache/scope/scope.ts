import { LocalCache } from '@ringway/local';
import { DEFAULTS, type FilterSize, NAMESPACE_READERS, type NamespaceSettings } from '@ringway/options';
import type { Namespaces } from '../../fleet/namespaces.ts';
import type { SessionIds } from '../../session-ids.ts';
import { Keyspace } from '../entry/keyspace.ts';
import { DEFAULT_TERMS, refineTerms, type Terms, withClearMarks } from '../entry/terms.ts';
import type { FleetFilter } from '../filter/fleet-filter.ts';
import type { Clearing } from '../lease/clearing.ts';
import type { Entries } from '../lease/entries.ts';
import type { Counts, Tally } from '../observe/tally.ts';
import { Slots } from './slots.ts';

const MAX_REMEMBERED = 10_000;
const ANY_SIZE = NAMESPACE_READERS.filter({ capacity: 1 });

type Fixed = Pick<Scope, 'keyspace' | 'given' | 'counts' | 'ignoresTransactions' | 'holdsSessions' | 'limits'>;

/** The cache's root or one namespace: its keys, its defaults and its guards. */
export class Scope {
  readonly keyspace: Keyspace;
  /** Its defaults as it was opened, which those below it start from. */
  readonly given: Terms;
  readonly counts: Counts;
  readonly ignoresTransactions: boolean;
  /** Whether its keys are the ids of sessions, which are state and no copy of anything. */
  readonly holdsSessions: boolean;
  /** Its own limit on loads, if it has one, and then those above it. */
  readonly limits: readonly Slots[];
  readonly #clearing: Clearing;
  readonly #namespaces: Namespaces;
  readonly #othersFilter: () => FleetFilter;
  readonly #filter: () => FleetFilter | undefined;
  #terms: Terms;

  constructor(
    clearing: Clearing,
    namespaces: Namespaces,
    othersFilter: () => FleetFilter,
    filter: () => FleetFilter | undefined,
    fixed: Fixed,
  ) {
    this.keyspace = fixed.keyspace;
    this.given = fixed.given;
    this.counts = fixed.counts;
    this.ignoresTransactions = fixed.ignoresTransactions;
    this.holdsSessions = fixed.holdsSessions;
    this.limits = fixed.limits;
    this.#clearing = clearing;
    this.#namespaces = namespaces;
    this.#othersFilter = othersFilter;
    this.#filter = filter;
    this.#terms = fixed.given;
  }

  /** Its defaults, with the marks of the namespaces at and above it that are known to be clearable. */
  get terms(): Terms {
    const { version } = this.#namespaces;
    if (this.#terms.namespacesVersion !== version) {
      this.#terms = withClearMarks(this.given, this.#clearing.marksFor(this.keyspace.storedKey('')), version);
    }
    return this.#terms;
  }

  /** Whether this or any other handle, in any process, has made it clearable. */
  get clearable(): boolean {
    return this.given.marks.includes(this.keyspace.clearMark) || this.#clearing.isClearable(this.keyspace.path, true);
  }

  /** Set by any opening of the namespace, earlier or later: a write that passed it by would deny a real key. */
  get filter(): FleetFilter | undefined {
    return this.#filter();
  }

  /** The filter that its writes add to, which may be one that only other processes were given. */
  get filterToFill(): FleetFilter | undefined {
    return this.filter ?? (this.#namespaces.lists('filtered', this.keyspace.path) ? this.#othersFilter() : undefined);
  }
}

type CreateFilter = (keyspace: Keyspace, size: FilterSize) => FleetFilter;

/** Opens scopes. A namespace that is opened again, say once per request, keeps its limit, filter, `clearable` and `sessions`. */
export class Scopes {
  readonly #tally: Tally;
  readonly #sessionIds: SessionIds;
  readonly #createFilter: CreateFilter;
  readonly #limits = new LocalCache<string, Slots>({ maxEntries: MAX_REMEMBERED, policy: 'lru' });
  readonly #entries: Entries;
  readonly #othersFilters = new LocalCache<string, FleetFilter>({ maxEntries: MAX_REMEMBERED, policy: 'lru' });
  /** In order of last opening. */
  readonly #filters = new Map<string, FleetFilter>();

  constructor(tally: Tally, sessionIds: SessionIds, entries: Entries, createFilter: CreateFilter) {
    this.#entries = entries;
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
    return this.#open(keyspace, settings, {
      given: terms,
      limits: [],
      ignoresTransactions: false,
      holdsSessions: false,
    });
  }

  child(parent: Scope, name: string, settings: NamespaceSettings): Scope {
    return this.#open(parent.keyspace.child(name), settings, parent);
  }

  #open(
    keyspace: Keyspace,
    settings: NamespaceSettings,
    parent: Pick<Scope, 'given' | 'limits' | 'ignoresTransactions' | 'holdsSessions'>,
  ): Scope {
    const { given: inherited, limits: above } = parent;
    const { maxConcurrentLoads, maxQueuedLoads = DEFAULTS.maxQueuedLoads } = settings;
    const { clearing, fleet } = this.#entries;
    if (settings.clearable) clearing.noteClearable(keyspace.path);
    const own = settings.clearable ? [keyspace.clearMark] : [];
    const terms = refineTerms({ ...inherited, marks: [...inherited.marks, ...own] }, settings);
    const limits = maxConcurrentLoads ? [this.#limit(keyspace, maxConcurrentLoads, maxQueuedLoads), ...above] : above;
    const ownFilter = settings.filter && this.#sizeFilter(keyspace, settings.filter);
    const filters = this.#filters;
    if (settings.sessions || parent.holdsSessions) this.#sessionIds.add(keyspace.name, keyspace.storedKey(''));
    const holdsSessions = this.#sessionIds.includes(keyspace.storedKey(''));
    const given = { ...terms, standingMarks: terms.marks, local: terms.local && !holdsSessions, namespacesVersion: 0 };
    return new Scope(
      clearing,
      fleet.namespaces,
      () => this.#othersFilter(keyspace),
      () => filters.get(keyspace.path) ?? ownFilter,
      {
        keyspace,
        given,
        ignoresTransactions: settings.ignoreTransactions ?? parent.ignoresTransactions,
        holdsSessions,
        counts: this.#tally.countsOf(keyspace.name),
        limits,
      },
    );
  }

  /** An add goes by the size of the block that it finds, so any size serves. */
  #othersFilter(keyspace: Keyspace): FleetFilter {
    const filter = this.#othersFilters.get(keyspace.path) ?? this.#createFilter(keyspace, ANY_SIZE);
    this.#othersFilters.set(keyspace.path, filter);
    return filter;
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
