import { checkAgreement } from './checks/agreement.ts';
import { checkBounds } from './checks/bounds.ts';
import {
  type History,
  NEVER,
  outdates,
  type Read,
  type Reading,
  type Value,
  type Violation,
  type Write,
} from './history.ts';
import { BUS_DELAY_MS, JITTER, type Key, TIMEOUT_MS } from './scenario.ts';
import type { World } from './world/world.ts';

/** How long after a failed announcement a process tells the others to empty their tiers. */
const BUS_RETRY_MS = 250;
/** A caller may join a load until its result is stored, which takes a few requests in a row. */
const STORING_MS = 8 * TIMEOUT_MS;

/** Without faults, how long a lease may stay on its node after its loader has ended. */
const SETTLING_MS = 3 * TIMEOUT_MS;

/** How much the checks had to judge, so that a run in which nothing happens cannot pass for a good one. */
export function emptyCoverage(own: object = {}): Coverage {
  return {
    reads: 0,
    hits: 0,
    'hits after a confirmed write': 0,
    'hits after a replayed write': 0,
    "hits after the reader's unconfirmed write": 0,
    'confirmed writes': 0,
    'unconfirmed writes': 0,
    'old values that an exception allows': 0,
    'stale values after a failed load': 0,
    'denials by the filter': 0,
    'loads without faults': 0,
    'counted updates': 0,
    'values compared across replicas': 0,
    'aborted calls': 0,
    'hits on values with their own TTL': 0,
    'hits in namespaces': 0,
    ...Object.fromEntries(Object.keys(own).map((name) => [name, 0])),
  };
}

export type Coverage = Record<string, number>;

/** Why a write rules out older values for a read. */
type Bond = 'a confirmed write' | 'a replayed write' | "the reader's unconfirmed write";

/** When the local tiers of other processes can no longer hold what a write outdated at `doneMs`. */
function tiersCatchUpMs({ scenario, broker }: World, write: Write, doneMs: number): number {
  let sentMs = doneMs;
  for (const { fromMs, untilMs } of broker.outagesOf(write.client)) {
    if (fromMs <= sentMs && untilMs >= write.start.ms) sentMs = Math.max(sentMs, untilMs + BUS_RETRY_MS);
  }
  // A process that ends takes with it what it has not yet announced.
  const isLost = !scenario.bus || (sentMs > doneMs && (write.client.crashed || scenario.change === 'held'));
  return Math.min(doneMs + (scenario.localTtlMs ?? 0), isLost ? Infinity : sentMs + BUS_DELAY_MS + 1);
}

/** The promise and all its exceptions. */
export function bondOf(world: World, write: Write, read: Reading): Bond | undefined {
  if (write.confirmed === undefined || write.end.order > read.start.order) return undefined;
  if (world.parts.excuses?.(write, read)) return undefined;
  const isOwn = write.client === read.client;
  // During a change, another process may copy the old value from the node that missed the delete.
  if (!write.confirmed && isOwn && read.end.order < world.history.firstReshard.order) {
    return "the reader's unconfirmed write";
  }
  const done = write.confirmed ? write.end : write.replayed;
  if (done.order > read.start.order) return undefined;
  if (!isOwn && read.call !== 'update' && read.start.ms < tiersCatchUpMs(world, write, done.ms)) return undefined;
  return write.confirmed ? 'a confirmed write' : 'a replayed write';
}

function writesTo({ writes }: History, key: Key): Write[] {
  return writes.filter((write) => write.keys.includes(key) || key.tags.some((tag) => write.tags.includes(tag)));
}

export function nameOf({ client, call, start }: Reading | Write): string {
  return `${client.name}'s ${call} from ${start.ms}`;
}

/** Whether a `replace` is all that can have put a value under the key since a delete. */
function isRevived({ values }: History, { key, replaces }: Value, write: Write): boolean {
  if (!replaces || write.call !== 'delete' || !write.confirmed || !write.keys.includes(key)) return false;
  return values.every((other) => other.key !== key || other.replaces || outdates(write, other));
}

function* checkValue(world: World, read: Read, writes: Write[], coverage: Coverage): Iterable<Violation> {
  const value = world.history.values[read.result as number];
  const seen = `${nameOf(read)} gave v${read.result} for ${read.key.name}`;
  if (value?.key !== read.key || value.outcome !== 'value') return yield { rule: 'invented value', detail: seen };
  const asNamed = { ...value, tags: [...value.tags, ...read.tags] };
  const bonds = new Set<Bond>();
  let isOld = false;
  for (const write of writes) {
    const bond = bondOf(world, write, read);
    if (bond) bonds.add(bond);
    if (bond && isRevived(world.history, value, write)) {
      return yield { rule: 'revived key', detail: `${seen}, though ${nameOf(write)} had left nothing to replace` };
    }
    if (write.end.order > read.start.order || !outdates(write, asNamed)) continue;
    if (bond) return yield { rule: `old value after ${bond}`, detail: `${seen}, which ${nameOf(write)} had outdated` };
    isOld = true;
  }
  const { ttl, staleFor, staleIfError } = world.scenario.policy;
  const staleMs = value.ttlMs === 0 ? 0 : Math.max(staleFor, staleIfError);
  const graceMs = read.call.startsWith('getOrLoad') ? Math.max(staleMs, STORING_MS) : 0;
  const touches = world.history.touches.filter(({ key, start }) => key === read.key && start.order < read.end.order);
  const freshUntilMs = Math.max(value.ready.ms + (value.ttlMs ?? ttl), ...touches.map(({ end }) => end.ms + ttl));
  if (read.start.ms > freshUntilMs + graceMs) yield { rule: 'expired value', detail: seen };
  if (isOld) coverage['old values that an exception allows']++;
  if (value.asked === read.start) return;
  coverage.hits++;
  if (value.ttlMs !== undefined) coverage['hits on values with their own TTL']++;
  if (read.key.space) coverage['hits in namespaces']++;
  for (const bond of bonds) coverage[`hits after ${bond}`]++;
}

/** Invalidated is not stale: what stands in for a failed load must still be valid when that load fails. */
function* checkFallback(world: World, read: Read, writes: Write[], coverage: Coverage): Iterable<Violation> {
  const { values } = world.history;
  const value = values[read.result as number];
  const failed = values.find(({ asked, ready }) => asked === read.start && ready.order < read.end.order);
  // After a soft timeout, the old value may have been read while the load still ran.
  if (!value || failed?.outcome !== 'failed' || world.scenario.policy.softTimeout !== undefined) return;
  coverage['stale values after a failed load']++;
  const write = writes.find((one) => bondOf(world, one, { ...read, start: failed.ready }) && outdates(one, value));
  if (write) {
    const detail = `${nameOf(read)} fell back on v${value.id}, which ${nameOf(write)} had outdated`;
    yield { rule: 'invalidated value served as stale', detail };
  }
}

/** "Does not exist" needs a load that found no row and is not outdated, or a filter that may still lack the key. */
function* checkAbsence(world: World, read: Read, writes: Write[], coverage: Coverage): Iterable<Violation> {
  const binding = writes.filter((write) => bondOf(world, write, read));
  const explains = (value: Value) =>
    value.key === read.key &&
    value.outcome === 'absent' &&
    value.born.order < read.end.order &&
    !binding.some((write) => outdates(write, value));
  if (world.history.values.some(explains)) return;
  const mustPass = read.key.exists || binding.some((write) => write.confirmed && write.creates.includes(read.key));
  if (world.scenario.filter && !read.key.space && !mustPass) coverage['denials by the filter']++;
  else yield { rule: 'false absence', detail: `${nameOf(read)} said that ${read.key.name} does not exist` };
}

/** Without faults, a key is loaded again only after a write, a failed load, or the end of its freshness. */
function* checkLoads({ history, scenario }: World, coverage: Coverage): Iterable<Violation> {
  const { absentTtl, refreshAhead } = scenario.policy;
  // It may have expired before its fill, which one more read of its marks precedes.
  const isFleeting = ({ ttlMs = scenario.policy.ttl, outcome }: Value) =>
    Math.min(ttlMs, outcome === 'absent' ? absentTtl : Infinity) <= TIMEOUT_MS;
  const lasts = (load: Value, next: Value) => {
    const share = refreshAhead === 'auto' ? 0 : refreshAhead || 1;
    const ttl = load.ttlMs ?? scenario.policy.ttl;
    const freshMs = (1 - JITTER) * (load.outcome === 'absent' ? Math.min(ttl, absentTtl) : share * ttl);
    return load.outcome !== 'failed' && next.born.ms < load.ready.ms + Math.floor(freshMs);
  };
  for (const key of scenario.keys) {
    const values = history.values.filter((value) => value.key === key);
    // A caller stops waiting, and loads without storing, after a load that stored nothing or when it meets a third.
    const gaveUp = (load: Value) => {
      const met = values.filter(
        (one) => one !== load && one.asked.order < load.born.order && one.ready.ms + SETTLING_MS >= load.asked.ms,
      );
      return met.length >= 3 || met.some(isFleeting);
    };
    const loads = values.filter((value) => value.loaded && !gaveUp(value));
    const writes = writesTo(history, key);
    for (const [index, next] of loads.entries()) {
      const load = loads[index - 1];
      coverage['loads without faults']++;
      if (!load || !lasts(load, next)) continue;
      // A read that names a tag takes the key from an entry or a lease that lacks it.
      const isOutranked = next.tags.length > load.tags.length;
      if (isOutranked || (next.tags.length < load.tags.length && next.asked.order < load.ready.order)) continue;
      // A call may be handed a tag's token that was made, and deleted, just before it began.
      const sinceMs = Math.min(load.asked.ms, next.asked.ms) - TIMEOUT_MS;
      if (writes.some(({ start, end }) => start.order < next.born.order && end.ms >= sinceMs)) continue;
      yield { rule: 'needless load', detail: `${key.name} was loaded as v${load.id} and again as v${next.id}` };
    }
  }
}

function* checkTurns({ values }: History): Iterable<Violation> {
  for (const [index, { id, born }] of values.entries()) {
    const before = values[index - 1];
    if (before && born.order < before.ready.order) yield { rule: 'loads at once', detail: `v${before.id} and v${id}` };
  }
}

function* checkCounts({ counts, writes }: History, coverage: Coverage): Iterable<Violation> {
  // A clear() takes the counter with it.
  if (writes.some(({ call }) => call === 'clear')) return;
  coverage['counted updates'] += counts.length;
  if (counts.toSorted((a, b) => a - b).some((count, index) => count !== index + 1)) {
    yield { rule: 'lost update', detail: `adding 1 each time gave ${counts.join(', ')}` };
  }
}

/** Judges a finished run, and adds what it judged to `coverage`. */
export function* check(world: World, coverage: Coverage): Iterable<Violation> {
  const { history, scenario } = world;
  // In a change a key may go cold, processes may disagree on its owner, and a node may leave under a slow write.
  const isUndisturbed = scenario.calm && history.firstReshard === NEVER;
  for (const read of history.reads) {
    const writes = writesTo(history, read.key);
    coverage.reads++;
    if (read.call === 'getOrLoad') yield* checkFallback(world, read, writes, coverage);
    if (read.result !== undefined) yield* checkValue(world, read, writes, coverage);
    else if (read.call.startsWith('getOrLoad')) yield* checkAbsence(world, read, writes, coverage);
  }
  for (const write of history.writes) {
    if (write.confirmed !== undefined) coverage[write.confirmed ? 'confirmed writes' : 'unconfirmed writes']++;
    if (isUndisturbed && write.confirmed === false)
      yield { rule: 'unconfirmed without a fault', detail: nameOf(write) };
  }
  if (isUndisturbed) {
    yield* checkLoads(world, coverage);
    yield* checkCounts(history, coverage);
  }
  if (scenario.loadsTakeTurns) yield* checkTurns(history);
  yield* checkBounds(world, coverage);
  yield* checkAgreement(world, coverage);
  yield* world.parts.check?.(coverage) ?? [];
  yield* history.violations;
}
