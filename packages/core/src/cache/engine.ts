import type { BusFactory } from '@ringway/contract';
import type { TierSettings } from '@ringway/options';
import type { SeededHash } from '@ringway/ring';
import type { Fleet } from '../fleet/fleet.ts';
import type { FleetSteering } from '../fleet/steering.ts';
import { Shutdown } from '../work/shutdown.ts';
import { Watchers } from '../work/watchers.ts';
import type { CacheStats, CloseReport } from './api.ts';
import type { Context } from './context.ts';
import { EntryBuilder } from './entry/build.ts';
import { FleetFilter } from './filter/fleet-filter.ts';
import { Chunks } from './lease/chunks.ts';
import { Finder } from './lease/entries.ts';
import { Notices } from './lease/notices.ts';
import { SeenVersions } from './lease/seen-versions.ts';
import { Strays } from './lease/strays.ts';
import type { InspectContext } from './observe/inspect.ts';
import { Tally } from './observe/tally.ts';
import { Contest } from './read/acquire.ts';
import { Audits } from './read/audits.ts';
import { Fills } from './read/fill.ts';
import { Loads } from './read/flights.ts';
import { HiddenFailures } from './read/hidden-failures.ts';
import { Hits } from './read/hits.ts';
import { Misses } from './read/miss.ts';
import { Reads } from './read/read.ts';
import { Refreshes } from './read/refreshes.ts';
import { Results } from './read/results.ts';
import { UnleasedTurns } from './read/unleased-turns.ts';
import { Scopes } from './scope/scope.ts';
import { Transactions } from './scope/transactions.ts';
import { Marks } from './tags/marks.ts';
import { Predictions } from './tags/predictions.ts';
import { Validity } from './tags/validity.ts';
import { Coherence } from './tier/coherence.ts';
import { LocalTier } from './tier/local-tier.ts';
import { Writes } from './write/invalidate.ts';
import { Commands } from './write/write.ts';
export interface EngineSettings {
  readonly hash: SeededHash;
  readonly random: () => number;
  readonly maxValueBytes: number;
  readonly maxWaiters: number;
  readonly timeoutMs: number;
  readonly closeTimeoutMs: number;
  readonly tier: TierSettings | undefined;
  readonly createBus: BusFactory | undefined;
}

/** The parts that a cache and all its namespaces share, wired together from the bottom up. */
export class Engine {
  readonly context: Context;
  readonly steering: FleetSteering;
  readonly scopes: Scopes;
  readonly inspecting: InspectContext;
  readonly reads: Reads;
  readonly writes: Writes;
  readonly commands: Commands;
  readonly transactions = new Transactions();
  readonly #settings: EngineSettings;
  readonly #strays: Strays;
  readonly #audits: Audits;
  readonly #tier: LocalTier | undefined;
  readonly #coherence: Coherence | undefined;
  #closing: Promise<CloseReport> | undefined;

  constructor(fleet: Fleet, steering: FleetSteering, settings: EngineSettings) {
    const { clock, events } = fleet;
    const { hash, random, maxValueBytes, maxWaiters, timeoutMs, createBus } = settings;
    const tally = new Tally(random);
    const context = { fleet, events, clock, random, maxValueBytes, tally, shutdown: new Shutdown(clock) };
    const { transactions } = this;
    const watchers = new Watchers();

    const holding = { ...context, strays: new Strays(context), seen: new SeenVersions(), chunks: new Chunks(context) };
    const leasing = { ...holding, builder: new EntryBuilder(context), maxWaiters };
    const finding = { ...leasing, finder: new Finder(leasing), notices: new Notices(leasing) };
    const marks = new Marks(finding);
    const tier = settings.tier && new LocalTier(settings.tier, hash);
    const coherence = createBus && new Coherence({ ...context, timeoutMs }, createBus, tier);
    const predictions = new Predictions();
    const guards = {
      ...finding,
      marks,
      tier,
      watchers,
      predictions,
      validity: new Validity({ fleet, marks }),
    };

    const loads = new Loads({ ...guards, turns: new UnleasedTurns(watchers), fills: new Fills(guards) });
    const reading = { ...guards, loads, hits: new Hits(guards), hidden: new HiddenFailures(context) };
    const misses = new Misses({ ...reading, contest: new Contest({ ...reading, results: new Results(reading) }) });
    const audits = new Audits(guards);
    this.reads = new Reads({ ...reading, misses, audits, transactions, refreshes: new Refreshes(reading) });
    this.writes = new Writes({ ...guards, coherence });
    this.commands = new Commands({ ...context, transactions, writes: this.writes });
    fleet.onReplayed = (keys) => this.writes.replayed(keys);

    this.scopes = new Scopes(tally, (keyspace, size) => new FleetFilter(finding, hash, keyspace, size));
    this.context = context;
    this.inspecting = guards;
    this.steering = steering;
    this.#settings = settings;
    this.#strays = leasing.strays;
    this.#audits = audits;
    this.#tier = tier;
    this.#coherence = coherence;
  }

  /** Resolves once the bus, if there is one, has come up or failed. */
  async started(): Promise<void> {
    await this.#coherence?.started;
  }

  stats(): CacheStats {
    const { tally, fleet, events } = this.context;
    const { localMisses, filtered, loadFailures, refreshes, writes, unconfirmed, audits, mismatches } = tally;
    const [localHits, fleetHits, misses] = [tally.total('localHits'), tally.total('fleetHits'), tally.total('misses')];
    const tier = this.#tier;
    return {
      hits: localHits + fleetHits,
      misses,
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
      namespaces: tally.namespaces.map(({ namespace, localHits, fleetHits, misses, loads }) => ({
        namespace,
        hits: localHits + fleetHits,
        localHits,
        misses,
        loads,
      })),
      hotKeys: tally.hotKeys.hottest(),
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
    const { closeTimeoutMs, timeoutMs } = this.#settings;
    this.steering.stop();
    this.#audits.stop();
    await shutdown.settle(closeTimeoutMs, 2 * timeoutMs);
    this.#strays.stop();
    const { deferred, dropped } = await fleet.flushDeferred();
    // The replays have just announced their keys.
    await shutdown.settle(0, 2 * timeoutMs);
    await Promise.all([fleet.close(), this.#coherence?.close()]);
    this.#tier?.empty();
    this.transactions.close();
    return { unconfirmed: deferred + dropped };
  }
}
