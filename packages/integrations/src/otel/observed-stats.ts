import type { Attributes, BatchObservableResult, Meter, Observable } from '@opentelemetry/api';
import type {
  CacheStats,
  FleetStats,
  MissReason,
  NamespaceStats,
  NodeState,
  NodeStats,
  Unsubscribe,
} from '@ringway/core';

type Reading = readonly [value: number, attributes?: Attributes];
type Count = keyof { [Name in keyof CacheStats as CacheStats[Name] extends number ? Name : never]: unknown };

/** One metric that is read from `stats()` when the SDK collects, so the calls that it counts pay nothing. */
interface Measure<Stats> {
  readonly name: string;
  readonly create: 'createObservableCounter' | 'createObservableUpDownCounter' | 'createObservableGauge';
  readonly unit: string;
  readonly description: string;
  readonly read: (stats: Stats) => readonly Reading[];
}

const TOTAL = 'createObservableCounter';
const LEVEL = 'createObservableUpDownCounter';
const STATES: readonly NodeState[] = ['up', 'suspect', 'down', 'recovering'];

function perNode({ nodes }: FleetStats, read: (node: NodeStats) => number, attributes?: Attributes): Reading[] {
  return nodes.map((node) => [read(node), { 'ringway.node.name': node.name, ...attributes }]);
}

function perNamespace(
  { namespaces }: CacheStats,
  read: (counts: NamespaceStats) => number,
  attributes?: Attributes,
): Reading[] {
  return namespaces.map((counts) => [
    read(counts),
    { ...(counts.namespace !== undefined && { 'ringway.namespace': counts.namespace }), ...attributes },
  ]);
}

/** A count of the whole cache, as `stats()` gives it. */
function total(name: string, count: Count, unit: string, description: string): Measure<CacheStats> {
  return { name, create: TOTAL, unit, description, read: (stats) => [[stats[count]]] };
}

export const FLEET_MEASURES: readonly Measure<FleetStats>[] = [
  {
    name: 'ringway.node.status',
    create: LEVEL,
    unit: '1',
    description: 'For each node, 1 for the state that it is in and 0 for the others',
    read: (stats) =>
      STATES.flatMap((state) =>
        perNode(stats, (node) => Number(node.state === state), { 'ringway.node.state': state }),
      ),
  },
  {
    name: 'ringway.node.latency',
    create: 'createObservableGauge',
    unit: 's',
    description: "The median and the 99th percentile of a node's recent requests",
    read: ({ nodes }) =>
      nodes.flatMap(({ name, latencyMs }): Reading[] => {
        const at = (quantile: string): Attributes => ({ 'ringway.node.name': name, 'ringway.quantile': quantile });
        if (!latencyMs) return [];
        return [
          [latencyMs.p50 / 1000, at('0.5')],
          [latencyMs.p99 / 1000, at('0.99')],
        ];
      }),
  },
];

export const CACHE_MEASURES: readonly Measure<CacheStats>[] = [
  ...FLEET_MEASURES,
  {
    name: 'ringway.node.deferred',
    create: LEVEL,
    unit: '{invalidation}',
    description: 'Invalidations that wait for a node',
    read: (stats) => perNode(stats, ({ deferred }) => deferred),
  },
  {
    name: 'ringway.node.dropped',
    create: TOTAL,
    unit: '{invalidation}',
    description: "Invalidations that did not fit a node's queue",
    read: (stats) => perNode(stats, ({ dropped }) => dropped),
  },
  {
    name: 'ringway.reads',
    create: TOTAL,
    unit: '{key}',
    description: 'Keys read, by result',
    read: (stats) => [
      ...perNamespace(stats, ({ localHits }) => localHits, { 'ringway.read.result': 'local_hit' }),
      ...perNamespace(stats, ({ hits, localHits }) => hits - localHits, { 'ringway.read.result': 'fleet_hit' }),
      ...(Object.keys(stats.missReasons) as MissReason[]).flatMap((reason) =>
        perNamespace(stats, ({ missReasons }) => missReasons[reason], {
          'ringway.read.result': 'miss',
          'ringway.miss.reason': reason,
        }),
      ),
    ],
  },
  {
    name: 'ringway.loads',
    create: TOTAL,
    unit: '{call}',
    description: 'Calls of loaders',
    read: (stats) => perNamespace(stats, ({ loads }) => loads),
  },
  total('ringway.audits', 'audits', '{key}', "Hits that were compared with their loader's result"),
  total('ringway.mismatches', 'mismatches', '{key}', 'Audited hits that should have been invalidated'),
  total('ringway.stale_reads', 'stale', '{key}', 'Reads that were given an expired value'),
  total('ringway.filtered_reads', 'filtered', '{key}', 'Misses that a filter turned away'),
  total('ringway.refreshes', 'refreshes', '{key}', 'Keys refreshed in the background'),
  total('ringway.writes', 'writes', '{call}', 'Calls that write or invalidate'),
  total('ringway.unconfirmed_writes', 'unconfirmed', '{call}', 'Writes that a node did not acknowledge'),
  total('ringway.errors', 'errors', '{error}', 'Failures that the cache worked around'),
  {
    name: 'ringway.local.entries',
    create: LEVEL,
    unit: '{entry}',
    description: 'Entries in the local tier',
    read: ({ local }) => (local ? [[local.entries]] : []),
  },
  {
    name: 'ringway.local.usage',
    create: LEVEL,
    unit: 'By',
    description: 'The size of the local tier',
    read: ({ local }) => (local ? [[local.bytes]] : []),
  },
];

/** Takes one snapshot for each collection, so that its figures agree with each other. */
export function observeStats<Stats>(
  meter: Meter,
  source: { stats(): Stats },
  measures: readonly Measure<Stats>[],
  common: Attributes,
): Unsubscribe {
  const readers = new Map<Observable, Measure<Stats>['read']>(
    measures.map(({ name, create, unit, description, read }) => [meter[create](name, { unit, description }), read]),
  );
  const collect = (result: BatchObservableResult): void => {
    const stats = source.stats();
    for (const [instrument, read] of readers) {
      for (const [value, attributes] of read(stats)) result.observe(instrument, value, { ...common, ...attributes });
    }
  };
  meter.addBatchObservableCallback(collect, [...readers.keys()]);
  return () => meter.removeBatchObservableCallback(collect, [...readers.keys()]);
}
