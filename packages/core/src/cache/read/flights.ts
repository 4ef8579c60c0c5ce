import { TransientMap } from '../../work/transient-map.ts';
import type { Entry } from '../entry/entry.ts';
import { withSlots } from '../scope/slots.ts';
import type { Predictions } from '../tags/predictions.ts';
import { Claims, type ClaimsContext } from './claims.ts';
import type { Fills } from './fill.ts';
import { Load, type LoadResult, type Order } from './flight.ts';
import { type CallerContext, callLoader, type Source } from './load.ts';

type LoadsContext = ClaimsContext &
  CallerContext & {
    readonly predictions: Predictions;
    readonly fills: Fills;
  };

/**
 * The loads of this process. A caller may share one whose loader was called after it arrived. It may share an older
 * one only if it has seen that load's lease on the node, because a delete in between has removed the lease:
 *
 *     first caller: lease, read the old row                               (returns the old row)
 *     writer:                               commit, delete
 *     late caller:                                         read: no lease, so load anew
 */
export class Loads {
  /** How many times a loader has been called. */
  calls = 0;
  readonly #context: LoadsContext;
  /** The latest load of each stored key. */
  readonly #byKey = new TransientMap<string, Load>();
  /** By the nonces of their leases. */
  readonly #byNonce = new TransientMap<string, Load>();

  constructor(context: LoadsContext) {
    this.#context = context;
  }

  /** The key's load, if its loader was not among the first `calls` to be called. */
  newerThan(calls: number, key: string): Load | undefined {
    const load = this.#byKey.get(key);
    return load && load.call > calls ? load : undefined;
  }

  /** The load that holds the lease in `entry`, if it runs in this process. */
  holding(entry: Entry): Load | undefined {
    return this.#byNonce.size === 0 ? undefined : this.#byNonce.get(entry.nonce);
  }

  /** Loads the keys in one call of the source's loader. */
  start(source: Source, orders: readonly Order[]): Load[] {
    const loads = orders.map((order) => {
      const { key, terms, found } = order;
      return new Load(order, this.#context.predictions.marksFor(key, terms.marks, found?.entry ?? found?.rejected));
    });
    for (const load of loads) if (load.order.purpose !== 'private') this.#byKey.set(load.order.key, load);
    if (loads.length > 0) void this.#context.shutdown.track(this.#run(source, loads));
    return loads;
  }

  /** Claim, call the loader, fill. It never waits for another's lease, so overlapping batches cannot deadlock. */
  async #run(source: Source, wanted: readonly Load[]): Promise<void> {
    const { fills, shutdown } = this.#context;
    const claims = new Claims(this.#context, wanted, source.terms);
    try {
      await claims.take((load, goesAhead) => (goesAhead ? this.#admit(load) : this.#end(load, undefined)));
      const loads = wanted.filter(({ ended }) => !ended);
      if (loads.length === 0) return;
      const loaded = await withSlots(source.limits, shutdown, source.terms.loadTimeoutMs, () => {
        this.calls++;
        for (const load of loads) load.call = this.calls;
        return callLoader(
          this.#context,
          source,
          loads.map(({ order }) => order.name),
        );
      });
      await fills.store(loads, loaded, (load, result) => this.#end(load, result));
    } catch (error) {
      await fills.fail(wanted, error, (load, result) => this.#end(load, result));
    } finally {
      claims.close();
    }
  }

  #admit(load: Load): void {
    for (const nonce of load.lease?.nonces ?? []) this.#byNonce.set(nonce, load);
    if (load.order.purpose === 'refresh') this.#context.tally.refreshes++;
    load.order.terms.lookup?.onLoad(load);
    load.goAhead();
  }

  #end(load: Load, result: LoadResult | undefined): void {
    for (const nonce of load.lease?.nonces ?? []) this.#byNonce.delete(nonce);
    if (this.#byKey.get(load.order.key) === load) this.#byKey.delete(load.order.key);
    load.end(result);
  }
}
