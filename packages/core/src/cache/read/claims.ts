import type { CancelTimer } from '@ringway/contract';
import { CHUNK_KEYS, mapInChunks, visitInChunks } from '../../batches.ts';
import type { Entry, Token } from '../entry/entry.ts';
import { markKey } from '../entry/keyspace.ts';
import { hasValue } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import { createPlaceholder, type Found, Lease, type LeaseContext } from '../lease/lease.ts';
import type { Acquired, Marks } from '../tags/marks.ts';
import type { Load } from './flight.ts';
import type { UnleasedTurns } from './unleased-turns.ts';

const RENEWALS_PER_LEASE = 3;

export type ClaimsContext = LeaseContext & {
  readonly marks: Marks;
  readonly turns: UnleasedTurns;
};
type Decide = (load: Load, goesAhead: boolean) => void;

/** What the keys of one loader call hold before it is made: their tags' tokens, and then a lease or a turn. */
export class Claims {
  readonly #context: ClaimsContext;
  readonly #loads: readonly Load[];
  readonly #terms: Terms;
  /** By mark. Each is read once for all the keys. */
  #tokens: ReadonlyMap<string, Acquired> | undefined;
  #cancelRenewal: CancelTimer | undefined;
  #endTurn: (() => void) | undefined;
  #renewing = false;

  constructor(context: ClaimsContext, loads: readonly Load[], terms: Terms) {
    this.#context = context;
    this.#loads = loads;
    this.#terms = terms;
  }

  /** Tells `decide` of each key whether it is to be loaded. Leases are renewed from then on, until `close`. */
  async take(decide: Decide): Promise<void> {
    const tagged = this.#loads.filter(({ order, marks }) => order.found && marks.length > 0);
    if (tagged[0]) {
      const marks = marksOf(tagged);
      // A mark must last until the lease's first renewal extends it.
      const until = this.#context.clock.now() + this.#terms.leaseTtlMs;
      const tokens = await this.#context.marks.acquire(marks, this.#terms, until, tagged[0].order.markReads);
      this.#tokens = new Map(marks.map((mark, index) => [mark, tokens[index]]));
    }
    this.#scheduleRenewal();
    const unleased: Load[] = [];
    await visitInChunks(this.#loads, async (load) => {
      const placeholder = this.#placeholderFor(load);
      const outcome = placeholder ? await this.#claim(load, placeholder) : 'unavailable';
      if (outcome instanceof Lease) load.hold(outcome, placeholder as Entry);
      const { purpose, terms } = load.order;
      const isUnleased = outcome === 'unavailable' && purpose === 'miss';
      // The wait for a turn has no limit, so a lookup that has one takes no turn.
      if (isUnleased && terms.lookup?.waitMs === undefined) unleased.push(load);
      else decide(load, isUnleased || outcome instanceof Lease || purpose === 'lastResort' || purpose === 'private');
    });
    if (unleased.length > 0) this.#takeTurn(unleased, decide);
  }

  close(): void {
    this.#cancelRenewal?.();
    this.#endTurn?.();
  }

  /** `undefined` if the key's node, or that of one of its marks, did not answer. */
  #placeholderFor({ order: { found, terms }, marks }: Load): Entry | undefined {
    const tokens = marks.map((mark) => this.#tokens?.get(mark));
    if (!found || !tokens.every((token) => token !== undefined)) return undefined;
    return createPlaceholder(this.#context.fleet, terms.leaseTtlMs, tokens, terms.tracked);
  }

  #claim({ order }: Load, placeholder: Entry): Promise<Lease | 'lost' | 'unavailable'> | 'lost' {
    const { fleet, clock } = this.#context;
    const found = order.found as Found;
    if (found.rejected?.tokens.some(this.#isVindicated)) return 'lost';
    const keep = found.entry && hasValue(found.entry, clock.now()) ? found.entry : undefined;
    return Lease.take(this.#context, order.key, fleet.route.plan(order.key), { found, placeholder, keep });
  }

  /**
   * An entry that is newer than the read of its mark was rejected in error, and must be looked at again:
   *
   *     reader: read the mark (missing)                       read the key          find the mark
   *     other:                          make the mark, lease
   */
  readonly #isVindicated = ({ mark, value }: Token): boolean => {
    const token = this.#tokens?.get(mark);
    return token?.isNews === true && token.value === value;
  };

  #takeTurn(unleased: readonly Load[], decide: Decide): void {
    const { turns } = this.#context;
    for (const load of unleased) load.behind = turns.running(load.order.key);
    const free = unleased.filter(({ behind }) => !behind);
    const keys = free.map(({ order }) => order.key);
    this.#endTurn = turns.begin(keys, [...keys, ...marksOf(free).map(markKey)]);
    for (const load of unleased) decide(load, !load.behind);
  }

  #scheduleRenewal(): void {
    this.#cancelRenewal = this.#context.clock.setTimer(this.#terms.leaseTtlMs / RENEWALS_PER_LEASE, () => {
      this.#scheduleRenewal();
      if (!this.#renewing) void this.#renew();
    });
  }

  async #renew(): Promise<void> {
    const { clock, marks } = this.#context;
    const { leaseTtlMs } = this.#terms;
    const tokens = [...(this.#tokens?.values() ?? [])].filter((token) => token !== undefined);
    void marks.outlive(tokens, clock.now() + leaseTtlMs);
    // One slow node must not hold up the others' renewals, so only a batch of several chunks waits for them.
    this.#renewing = this.#loads.length > CHUNK_KEYS;
    await mapInChunks(this.#loads, ({ lease }) => lease?.renew(clock.now() + leaseTtlMs));
    this.#renewing = false;
  }
}

function marksOf(loads: readonly Load[]): string[] {
  const marks = new Set<string>();
  for (const load of loads) for (const mark of load.marks) marks.add(mark);
  return [...marks];
}
