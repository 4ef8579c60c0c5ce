import { HotKeys } from './hot-keys.ts';

/** Namespaces may be opened for each tenant, and each count is a series in someone's metrics. */
const MAX_COUNTED_NAMESPACES = 100;
const THE_REST = '(others)';

/** The counters of the root, of one namespace without those below it, or of all that came too late to get their own. */
export class Counts {
  readonly namespace: string | undefined;
  localHits = 0;
  fleetHits = 0;
  misses = 0;
  loads = 0;
  readonly missReasons = { empty: 0, expired: 0, invalidated: 0, unavailable: 0, unreadable: 0 };

  constructor(namespace: string | undefined) {
    this.namespace = namespace;
  }
}

interface Read {
  readonly key: string;
  readonly scope: { readonly counts: Counts };
}

/** The counters behind `stats()`. */
export class Tally {
  localMisses = 0;
  staleServed = 0;
  filtered = 0;
  loadFailures = 0;
  refreshes = 0;
  refusedFills = 0;
  writes = 0;
  unconfirmed = 0;
  audits = 0;
  mismatches = 0;
  readonly hotKeys: HotKeys;
  readonly #byNamespace = new Map<string | undefined, Counts>();

  constructor(random: () => number) {
    this.hotKeys = new HotKeys(random);
  }

  get namespaces(): Counts[] {
    return [...this.#byNamespace.values()];
  }

  countsOf(namespace: string | undefined): Counts {
    const hasRoom = this.#byNamespace.has(namespace) || this.#byNamespace.size <= MAX_COUNTED_NAMESPACES;
    const name = hasRoom ? namespace : THE_REST;
    const counts = this.#byNamespace.get(name) ?? new Counts(name);
    this.#byNamespace.set(name, counts);
    return counts;
  }

  total(counter: Exclude<keyof Counts, 'namespace' | 'missReasons'>): number {
    return this.namespaces.reduce((sum, counts) => sum + counts[counter], 0);
  }

  get missReasons(): Counts['missReasons'] {
    const totals = new Counts(undefined).missReasons;
    for (const reason of Object.keys(totals) as (keyof typeof totals)[]) {
      for (const { missReasons } of this.namespaces) totals[reason] += missReasons[reason];
    }
    return totals;
  }

  localHit({ key, scope }: Read): void {
    scope.counts.localHits++;
    this.hotKeys.record(key, 'localHits');
  }

  fleetHit({ key, scope }: Read): void {
    scope.counts.fleetHits++;
    this.hotKeys.record(key, 'fleetHits');
  }

  miss({ key, scope }: Read, reason: keyof Counts['missReasons']): void {
    scope.counts.misses++;
    scope.counts.missReasons[reason]++;
    this.hotKeys.record(key, 'misses');
  }
}
