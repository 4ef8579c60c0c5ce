import type { BusFactory } from '@ringway/contract';
import type { TierSettings } from '@ringway/options';
import type { SeededHash } from '@ringway/ring';
import type { Fleet } from '../fleet/fleet.ts';
import type { FleetSteering } from '../fleet/steering.ts';
import { Shutdown } from '../work/shutdown.ts';
import type { CacheStats, CloseReport } from './api.ts';
import type { Context } from './context.ts';
import { FleetFilter } from './filter/fleet-filter.ts';
import { Entries } from './lease/entries.ts';
import { Tally } from './observe/tally.ts';
import { Reads } from './read/read.ts';
import { Scopes } from './scope/scope.ts';
import { Transactions } from './scope/transactions.ts';
import { Marks } from './tags/marks.ts';
import { Coherence } from './tier/coherence.ts';
import { Copies } from './tier/copies.ts';
import { LocalTier } from './tier/local-tier.ts';
import { Writes } from './write/write.ts';

export interface EngineSettings {
  readonly hash: SeededHash;
  readonly random: () => number;
  readonly maxValueBytes: number;
  readonly maxWaiters: number;
  readonly timeoutMs: number;
  readonly closeTimeoutMs: number;
  /** Shortens the time for which `close()` sends the deletes that are owed. */
  readonly deletesTimeoutMs: number | undefined;
  readonly tier: TierSettings | undefined;
  readonly createBus: BusFactory | undefined;
}

/** The parts that a cache and all its namespaces share, wired together from the bottom up. */
export class Engine {
  readonly context: Context;
  readonly steering: FleetSteering;
  readonly entries: Entries;
  readonly marks: Marks;
  readonly copies: Copies;
  readonly transactions = new Transactions();
  readonly scopes: Scopes;
  readonly reads: Reads;
  readonly writes: Writes;
  readonly #settings: EngineSettings;
  #closing: Promise<CloseReport> | undefined;

  constructor(fleet: Fleet, steering: FleetSteering, settings: EngineSettings) {
    const { clock, events } = fleet;
    const { hash, random, maxValueBytes, maxWaiters, timeoutMs, createBus } = settings;
    const [tally, shutdown] = [new Tally(random), new Shutdown(clock)];
    const context = { fleet, events, tally, shutdown, clock, random, maxValueBytes, maxWaiters, timeoutMs };
    const entries = new Entries(context);
    const marks = new Marks(entries);
    const tier = settings.tier && new LocalTier(settings.tier, hash);
    const copies = new Copies(tier, createBus && new Coherence(context, createBus, tier));
    this.scopes = new Scopes(
      tally,
      events.sessionIds,
      entries,
      (keyspace, size) => new FleetFilter(context, entries, hash, keyspace, size),
    );
    this.reads = new Reads(context, entries, marks, copies, this.transactions);
    this.writes = new Writes(context, entries, marks, copies, this.transactions);
    fleet.namespaces.onCleared = () => tier?.empty();
    fleet.onReplayed = (keys) => this.writes.replayed(keys);
    this.context = context;
    this.steering = steering;
    this.entries = entries;
    this.marks = marks;
    this.copies = copies;
    this.#settings = settings;
  }

  /** Resolves once the bus, if there is one, has come up or failed. */
  async started(): Promise<void> {
    await this.copies.coherence?.started;
  }

  stats(): CacheStats {
    const { tally, fleet, events } = this.context;
    const { localMisses, filtered, loadFailures, refreshes, writes, unconfirmed, audits, mismatches } = tally;
    const [localHits, fleetHits, misses] = [tally.total('localHits'), tally.total('fleetHits'), tally.total('misses')];
    const { tier } = this.copies;
    return {
      hits: localHits + fleetHits,
      misses,
      missReasons: tally.missReasons,
      local: tier && {
        hits: localHits,
        misses: localMisses,
        entries: tier.size,
        bytes: tier.bytes,
        active: tier.active,
      },
      fleet: { hits: fleetHits, misses },
      stale: tally.staleServed,
      filtered,
      loads: tally.total('loads'),
      loadFailures,
      refreshes,
      refusedFills: tally.refusedFills,
      writes,
      unconfirmed,
      audits,
      mismatches,
      errors: events.errors,
      namespaces: tally.namespaces.map(({ namespace, localHits, fleetHits, misses, missReasons, loads }) => ({
        namespace,
        hits: localHits + fleetHits,
        localHits,
        misses,
        missReasons: { ...missReasons },
        loads,
      })),
      hotKeys: tally.hotKeys.hottest().map((hot) => ({ ...hot, key: events.sessionIds.shown(hot.namespace, hot.key) })),
      filters: this.scopes.filters.map((filter) => filter.stats()),
      ...fleet.stats(),
    };
  }

  close(): Promise<CloseReport> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<CloseReport> {
    const { fleet, shutdown } = this.context;
    const { closeTimeoutMs, deletesTimeoutMs, timeoutMs } = this.#settings;
    this.steering.stop();
    this.reads.stop();
    await shutdown.settle(closeTimeoutMs, 2 * timeoutMs);
    this.entries.strays.stop();
    const { deferred, dropped } = await fleet.lastDeletes.send(deletesTimeoutMs);
    // The replays have just announced their keys.
    await shutdown.settle(0, 2 * timeoutMs);
    await Promise.all([fleet.close(), this.copies.coherence?.close()]);
    this.copies.tier?.empty();
    this.transactions.close();
    return { unconfirmed: deferred + dropped + fleet.namespaces.unseenClears };
  }
}
