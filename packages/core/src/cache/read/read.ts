import type { Item } from '@ringway/contract';
import { hitsOf, mapChunks } from '../../batches.ts';
import type { Node } from '../../node/node.ts';
import { readAcross } from '../../route/read-across.ts';
import { readManyAcross } from '../../route/read-many-across.ts';
import type { Loader, ManyLoader } from '../api.ts';
import type { Context } from '../context.ts';
import type { Entry } from '../entry/entry.ts';
import { isDueForRefresh, isFresh } from '../entry/lifetime.ts';
import { isChunked } from '../entry/manifest.ts';
import type { Terms } from '../entry/terms.ts';
import type { Finder } from '../lease/entries.ts';
import { type Found, withoutEntry } from '../lease/lease.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import type { Marks } from '../tags/marks.ts';
import { suits, type Validity } from '../tags/validity.ts';
import type { LocalTier, Ticket } from '../tier/local-tier.ts';
import type { Audits } from './audits.ts';
import type { ReadTerms } from './flight.ts';
import { type Hits, NONE, type Verdict } from './hits.ts';
import type { Misses } from './miss.ts';
import type { Refreshes } from './refreshes.ts';
import { type Miss, type ReadBatch, ReadRequest } from './request.ts';
import { situate } from './situate.ts';

type ReadsContext = Pick<Context, 'fleet' | 'clock' | 'random' | 'tally' | 'shutdown'> & {
  readonly finder: Finder;
  readonly marks: Marks;
  readonly validity: Validity;
  readonly tier: LocalTier | undefined;
  readonly hits: Hits;
  readonly misses: Misses;
  readonly refreshes: Refreshes;
  readonly audits: Audits;
  readonly transactions: Transactions;
};

/** The path of a read. A hit is a straight line: the local tier, one request, the header, the value. */
export class Reads {
  readonly #context: ReadsContext;

  constructor(context: ReadsContext) {
    this.#context = context;
  }

  /** `get`, or with a loader `getOrLoad`. */
  readOne(scope: Scope, given: ReadTerms, name: string, load: Loader<unknown> | undefined): Promise<unknown> {
    const terms = situate(this.#context, scope, given);
    const read = this.#read(
      new ReadRequest(scope, terms, name, load, undefined, this.#ticket(terms), this.#chance(terms)),
    );
    return terms.parent ? terms.parent.follow(read) : read;
  }

  /** `getMany`, or with a loader `getOrLoadMany`. The keys that miss go to the loader together. */
  readMany(
    scope: Scope,
    given: Terms,
    names: readonly string[],
    loadMany: ManyLoader<unknown> | undefined,
  ): Promise<Map<string, unknown>> {
    const terms = situate(this.#context, scope, given);
    const read = this.#readBatch(scope, terms, names, loadMany);
    return terms.parent ? terms.parent.follow(read) : read;
  }

  async #readBatch(
    scope: Scope,
    terms: ReadTerms,
    names: readonly string[],
    loadMany: ManyLoader<unknown> | undefined,
  ): Promise<Map<string, unknown>> {
    const { misses, refreshes, audits } = this.#context;
    const batch: ReadBatch = {
      loadMany,
      markReads: new Map(),
      ticket: this.#ticket(terms),
      misses: [],
      due: [],
      audited: [],
    };
    const values = await mapChunks(names, (chunk) =>
      this.#readChunk(
        chunk.map((name) => new ReadRequest(scope, terms, name, undefined, batch, batch.ticket, this.#chance(terms))),
      ),
    );
    refreshes.start(batch.due);
    audits.start(batch.audited);
    if (batch.misses.length === 0) return hitsOf(names, values);
    const places = new Map(names.map((name, index) => [name, index]));
    const placeOf = ({ request }: Miss): number => places.get(request.name) as number;
    const missed = batch.misses.sort((one, other) => placeOf(one) - placeOf(other));
    const loaded = await misses.resolve(missed);
    for (const [index, miss] of missed.entries()) values[placeOf(miss)] = loaded[index];
    return hitsOf(names, values);
  }

  /** Not an async function, which would cost every hit another promise. */
  #read(request: ReadRequest): Promise<unknown> {
    const local = request.ticket ? this.#fromTier(request, request.ticket) : NONE;
    if (local === NONE) return this.#readFleet(request);
    if (!(local instanceof Promise)) return Promise.resolve(local);
    return local.then((value) => (value === NONE ? this.#readFleet(request) : value));
  }

  #readFleet(request: ReadRequest): Promise<unknown> {
    this.#setOut(request);
    return readAcross(this.#context.fleet, request.key, this.#fromNode, this.#fromNoNode, request);
  }

  /** The keys that the local tier lacks go to each node in one call. */
  async #readChunk(requests: readonly ReadRequest[]): Promise<unknown[]> {
    const ticket = requests[0]?.ticket;
    if (!ticket) return this.#readAllFromFleet(requests);
    const copies = requests.map((request) => this.#fromTier(request, ticket));
    const local = copies.some((copy) => copy instanceof Promise) ? await Promise.all(copies) : copies;
    const rest = requests.filter((_, index) => local[index] === NONE);
    if (rest.length === 0) return local;
    const remote = (await this.#readAllFromFleet(rest)).values();
    return local.map((value) => (value === NONE ? remote.next().value : value));
  }

  #readAllFromFleet(requests: readonly ReadRequest[]): Promise<unknown[]> {
    for (const request of requests) this.#setOut(request);
    const keys = requests.map(({ key }) => key);
    return readManyAcross(this.#context.fleet, keys, this.#fromNode, this.#fromNoNode, requests);
  }

  #setOut(request: ReadRequest): void {
    const { tally, shutdown, marks } = this.#context;
    if (request.ticket) tally.localMisses++;
    shutdown.enter();
    if (request.terms.marks.length === 0) return;
    request.markReads ??= new Map();
    marks.readAhead(request.terms.marks, request.markReads);
  }

  /** The value or `NONE`; under a schema, a promise of either. */
  #fromTier(request: ReadRequest, ticket: Ticket): unknown {
    const copy = this.#copyFor(request, ticket.at);
    if (!copy) return NONE;
    const opened = this.#context.hits.open(request, copy);
    if (opened instanceof Promise) return opened.then((value) => this.#countLocal(request, copy, value));
    return this.#countLocal(request, copy, opened);
  }

  #countLocal(request: ReadRequest, copy: Entry, value: unknown): unknown {
    if (value === NONE) return NONE;
    this.#context.tally.localHit(request);
    this.#audit(request, copy);
    return value;
  }

  #copyFor(request: ReadRequest, askedAt: number): Entry | undefined {
    const { tier, clock } = this.#context;
    const now = request.batch ? clock.now() : askedAt;
    const copy = tier?.get(request.key, now);
    if (!copy || !suits(copy, request.terms)) return undefined;
    // A copy is fresh, so only `refreshAhead` makes it due. That needs the entry's version, which only its node has.
    return request.terms.refreshAhead !== false && isDue(request, copy, now) ? undefined : copy;
  }

  readonly #fromNode = (item: Item | undefined, node: Node, request: ReadRequest): unknown => {
    const { finder, validity, hits, tally, shutdown, clock } = this.#context;
    const found = finder.inspect(node, request.key, item);
    const { entry } = found;
    const now = clock.now();
    const isPlain = entry && validity.allowsAtOnce(entry, request.terms) && !request.terms.schema && !isChunked(entry);
    if (!isPlain || !isFresh(entry, now) || isDue(request, entry, now)) return this.#takeLongWay(request, found);
    const value = hits.decode(request, entry);
    if (value === NONE) return this.#takeLongWay(request, withoutEntry(found));
    hits.accept(request, entry, true);
    tally.fleetHit(request);
    this.#audit(request, entry);
    shutdown.leave();
    return value;
  };

  readonly #fromNoNode = (_: unknown, request: ReadRequest): unknown => this.#takeLongWay(request, undefined);

  /** Tags, schemas, chunks, the old fleet, refreshes and misses. */
  async #takeLongWay(request: ReadRequest, first: Found | undefined): Promise<unknown> {
    const { finder, hits, misses, refreshes, tally, shutdown, clock } = this.#context;
    const { key, batch } = request;
    try {
      const finding = finder.orOld(key, first);
      const seen = finding instanceof Promise ? await finding : finding;
      // For a strict read, the answers that a miss would rest on: the key's, and those of marks.
      const answers = request.terms.strict ? new Map([[key, seen]]) : undefined;
      const { value, found, served }: Verdict = seen?.entry
        ? await hits.judge(request, seen, answers?.set.bind(answers))
        : { value: NONE, found: seen };
      if (served) {
        tally.fleetHit(request);
        if (!isDue(request, served, clock.now())) this.#audit(request, served);
        else if (batch) batch.due.push({ request, found });
        else refreshes.start([{ request, found }]);
        return value;
      }
      tally.miss(request);
      if (!request.loads) {
        request.terms.parent?.missed(request.name);
        for (const [asked, answer] of answers ?? []) this.#checkAnswered(asked, answer);
        return undefined;
      }
      if (batch) return void batch.misses.push({ request, found });
      return (await misses.resolve([{ request, found }]))[0];
    } finally {
      shutdown.leave();
    }
  }

  /** A miss is a true one only if the key's own node has answered. The gutter knows nothing of it. */
  #checkAnswered(key: string, found: Found | undefined): void {
    const silent = found?.node.maxTtlMs === Infinity ? undefined : this.#context.fleet.replicasOf(key)[0];
    if (silent) throw silent.unavailable();
  }

  #audit(request: ReadRequest, entry: Entry): void {
    if (request.terms.audit > 0) this.#context.audits.consider(request, entry);
  }

  #ticket({ local }: Terms): Ticket | undefined {
    const { tier, clock } = this.#context;
    return tier?.active && local ? tier.ticket(clock.now()) : undefined;
  }

  #chance({ refreshAhead }: Terms): number {
    return refreshAhead === 'auto' ? this.#context.random() : 0;
  }
}

function isDue(request: ReadRequest, entry: Entry, now: number): boolean {
  const { refreshAhead, transaction } = request.terms;
  return isDueForRefresh(entry, refreshAhead, now, request.chance) && request.takesStale && !transaction;
}
