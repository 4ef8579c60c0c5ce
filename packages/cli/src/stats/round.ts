import type { Fault } from '../command.ts';
import { countSlots } from '../fleet/groups.ts';
import type { Label, Server } from '../fleet/servers.ts';
import { type Counters, type Sample, UNTOLD } from './sample.ts';

export interface Figures extends Omit<Counters, 'uptimeSeconds'> {
  readonly hitRatio: number | undefined;
}

export interface NodeFigures extends Label, Figures, Counters {
  /** The node's part of the fleet's reads, over its part of the weight: 1 is even. */
  readonly readSkew: number | undefined;
  readonly itemSkew: number | undefined;
  readonly error: Fault | undefined;
}

export interface Round {
  readonly nodes: readonly NodeFigures[];
  readonly total: Figures;
}

/** Hits, misses and evictions count from `earlier`, or from each server's start if there is no earlier round. */
export function summarize(samples: readonly Sample[], earlier: readonly Sample[] | undefined): Round {
  // A failover changes the list of servers between rounds.
  const before = new Map(earlier?.map((sample) => [idOf(sample.server), sample]));
  const counted = samples.map((sample) => {
    const { server } = sample;
    return countersSince(sample, earlier && (before.get(idOf(server)) ?? { server }));
  });
  const readSkews = skews(samples, counted.map(readsOf));
  const items = counted.map((counters) => counters.items);
  const itemSkews = skews(samples, items);
  const nodes = samples.map(({ server, error }, index): NodeFigures => {
    const counters = counted[index] as Counters;
    const skew = { readSkew: readSkews[index], itemSkew: itemSkews[index] };
    return { node: server.name, role: server.role, hitRatio: ratioOf(counters), ...counters, ...skew, error };
  });
  const sum = (name: keyof Counters): number | undefined => sumOf(counted.map((counters) => counters[name]));
  const reads = { hits: sum('hits'), misses: sum('misses') };
  const unlimited = samples.some(({ counters }) => counters && counters.memoryLimitBytes === undefined);
  const total = {
    hitRatio: ratioOf(reads),
    ...reads,
    evictions: sum('evictions'),
    items: sum('items'),
    memoryBytes: sum('memoryBytes'),
    memoryLimitBytes: unlimited ? undefined : sum('memoryLimitBytes'),
  };
  return { nodes, total };
}

export function readsOf({ hits, misses }: Pick<Counters, 'hits' | 'misses'>): number | undefined {
  return sumOf([hits, misses]);
}

function ratioOf(counters: Pick<Counters, 'hits' | 'misses'>): number | undefined {
  const reads = readsOf(counters);
  return reads ? (counters.hits ?? 0) / reads : undefined;
}

function countersSince({ server, counters }: Sample, earlier: Sample | undefined): Counters {
  if (!counters) return UNTOLD;
  const before = earlier?.counters;
  if (earlier && !before) return { ...counters, hits: undefined, misses: undefined, evictions: undefined };
  // After a restart or a reset, everything that the server has counted is new.
  const names = ['uptimeSeconds', 'hits', 'misses', 'evictions'] as const;
  const base = names.some((name) => (counters[name] ?? 0) < (before?.[name] ?? 0)) ? undefined : before;
  const growth = (name: keyof Counters, own = 0): number | undefined =>
    counters[name] === undefined ? undefined : Math.max(0, counters[name] - (base?.[name] ?? 0) - own);
  // The meta protocol's greeting is a miss, and each sample greets once.
  const ownMisses = server.address.protocol === 'meta' ? 1 : 0;
  return { ...counters, hits: growth('hits'), misses: growth('misses', ownMisses), evictions: growth('evictions') };
}

/** Compares only the fleet's own nodes that have an amount. */
function skews(samples: readonly Sample[], amounts: readonly (number | undefined)[]): (number | undefined)[] {
  const weights = samples.map(({ server }, index) =>
    server.role === 'fleet' && amounts[index] !== undefined ? weightOf(server) : undefined,
  );
  const perWeight = (sumOf(amounts.filter((_, index) => weights[index])) ?? 0) / (sumOf(weights) ?? 1);
  return weights.map((weight, index) => (weight && perWeight ? (amounts[index] ?? 0) / weight / perWeight : undefined));
}

function idOf({ role, name }: Server): string {
  return `${role} ${name}`;
}

function weightOf({ address, membership }: Server): number {
  return membership?.part === 'primary' ? countSlots(membership.shard) : address.weight;
}

function sumOf(values: readonly (number | undefined)[]): number | undefined {
  return values.reduce((sum, value) => (value === undefined ? sum : (sum ?? 0) + value), undefined);
}
