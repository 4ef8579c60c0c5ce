import type { Item, RingwayError } from '@ringway/contract';
import { hitsOf, mapChunks } from '../../batches.ts';
import type { Node } from '../../node/node.ts';
import { readAcross } from '../../route/read-across.ts';
import { readManyAcross } from '../../route/read-many-across.ts';
import { waitAtMost } from '../../work/wait-at-most.ts';
import type { Loader, ManyLoader } from '../api.ts';
import type { Context } from '../context.ts';
import type { Entry } from '../entry/entry.ts';
import { isDueForRefresh, isFresh, longestLifeMs } from '../entry/lifetime.ts';
import { isChunked } from '../entry/manifest.ts';
import { isTracked, type Terms, withClearMarks } from '../entry/terms.ts';
import { type Entries, type Finding, type Found, isFromHolder, withoutEntry } from '../lease/entries.ts';
import { type RunningBatch, runningBatch } from '../scope/running-batch.ts';
import { runningLoader } from '../scope/running-loader.ts';
import type { Scope } from '../scope/scope.ts';
import type { Transactions } from '../scope/transactions.ts';
import { type Dependencies, moment } from '../tags/dependencies.ts';
import type { Marks } from '../tags/marks.ts';
import { isValidAtOnce, suits } from '../tags/validity.ts';
import type { Copies } from '../tier/copies.ts';
import type { LocalTier, Ticket } from '../tier/local-tier.ts';
import { Audits } from './audits.ts';
import { Hits, NONE } from './hits.ts';
import { Misses } from './miss.ts';
import { reasonFor } from './miss-reason.ts';
import { type Batch, type Patience, Read, type ReadTerms } from './request.ts';

/** A placeholder that stands for a miss lasts as long as the value that depends on it, within this limit. */
const MAX_MISS_LIFE_MS = 24 * 3_600_000;

/** A call of `readEach` that has yet to start its load. */
export interface RunningReads {
  readonly names: { has(name: string): boolean };
  readonly ended: Promise<unknown>;
}

/** The path of a read. A hit is a straight line: the local tier, one request, the header, the value. */
export class Reads {
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #marks: Marks;
  readonly #tier: LocalTier | undefined;
  readonly #transactions: Transactions;
  readonly #hits: Hits;
  readonly #misses: Misses;
  readonly #audits: Audits;

  constructor(context: Context, entries: Entries, marks: Marks, copies: Copies, transactions: Transactions) {
    this.#context = context;
    this.#entries = entries;
    this.#marks = marks;
    this.#tier = copies.tier;
    this.#transactions = transactions;
    this.#hits = new Hits(context, entries, marks, copies.tier);
    this.#misses = new Misses(context, entries, marks, this.#hits, copies);
    this.#audits = new Audits(context, entries, this.#hits, copies.tier !== undefined);
  }

  /** `get`, or with a loader `getOrLoad`. */
  readOne(scope: Scope, given: ReadTerms, name: string, load: Loader<unknown> | undefined): Promise<unknown> {
    const terms = this.termsHere(scope, given);
    const value = this.#read(new Read(scope, terms, name, load, undefined, this.#ticket(terms), this.#chance(terms)));
    return terms.parent ? terms.parent.follow(value) : value;
  }

  /** `getMany`, or with a loader `getOrLoadMany`. The keys that miss go to the loader together. */
  readMany(
    scope: Scope,
    given: Terms,
    names: readonly string[],
    loadMany: ManyLoader<unknown> | undefined,
  ): Promise<Map<string, unknown>> {
    const terms = this.termsHere(scope, given);
    const values = this.#readBatch(scope, terms, names, loadMany);
    return terms.parent ? terms.parent.follow(values) : values;
  }

  /**
   * For reads that different callers have made, each under its own `termsHere`: one loader call, and an outcome for each.
   * If it has overtaken an `earlier` batch that asks for one of its misses, it lets that go first and shares its load.
   * Otherwise the earlier one would need a second query for its other keys.
   */
  async readEach(
    scope: Scope,
    calls: readonly { readonly name: string; readonly terms: ReadTerms }[],
    loadMany: ManyLoader<unknown>,
    earlier: readonly RunningReads[],
  ): Promise<unknown[]> {
    const batch = newBatch(loadMany);
    const reads = calls.map(
      ({ name, terms }) => new Read(scope, terms, name, undefined, batch, this.#ticket(terms), this.#chance(terms)),
    );
    const values = await mapChunks(reads, (chunk) => this.#readChunk(chunk));
    this.#misses.refresh(batch.due);
    this.#audits.start(batch.audited);
    const overtaken = earlier.filter(({ names }) => batch.misses.some(({ name }) => names.has(name)));
    if (overtaken.length > 0) {
      const { clock, timeoutMs } = this.#context;
      await waitAtMost(clock, timeoutMs, Promise.all(overtaken.map(({ ended }) => ended)));
    }
    const missed = new Set(batch.misses);
    // The loader is tracked as its first read asks, so the strictest go first.
    const inOrder = reads
      .filter((read) => missed.has(read))
      .sort((one, other) => strictness(other.terms) - strictness(one.terms));
    const loading = this.#misses.loadEach(inOrder);
    return reads.map((read, index) => loading.get(read) ?? values[index]);
  }

  /**
   * Adds to a read's terms what follows from where it is made. Inside a loader it bypasses the local tier, or an old
   * copy would be stored in the fleet as part of a new value. A strict loader's reads are strict too.
   */
  termsHere(scope: Scope, terms: ReadTerms): ReadTerms {
    const loader = scope.holdsSessions ? undefined : runningLoader();
    const transaction = this.#transactions.around(scope);
    const batch = runningBatch();
    if (!loader && !transaction && !batch) return terms;
    const parent = loader?.dependencies?.owner === this.#context.fleet ? loader.dependencies : undefined;
    if (!parent) loader?.dependencies?.leaveOut('otherCache');
    const trackReads = terms.trackReads ?? parent?.terms.trackReads;
    const patience = terms.patience ?? (batch && this.#patienceIn(batch, terms));
    return { ...terms, local: false, trackReads, parent, transaction, patience };
  }

  stop(): void {
    this.#audits.stop();
  }

  /**
   * A batch ties together keys whose callers never asked for that, so the load that it waits for may be waiting for it:
   *
   *     batch:  lease users 1 and 2                       read the team of user 1
   *     other:                       lease the team, read user 2
   */
  #patienceIn({ waiting }: RunningBatch, { loadTimeoutMs }: Terms): Patience {
    const waitMs = loadTimeoutMs / 3;
    return { startedAt: this.#context.clock.now(), waitMs, blocked: waiting };
  }

  async #readBatch(
    scope: Scope,
    terms: ReadTerms,
    names: readonly string[],
    loadMany: ManyLoader<unknown> | undefined,
  ): Promise<Map<string, unknown>> {
    const batch = newBatch(loadMany);
    // Taken before any of the marks is read.
    const ticket = this.#ticket(terms);
    const values = await mapChunks(names, (chunk) =>
      this.#readChunk(chunk.map((name) => new Read(scope, terms, name, undefined, batch, ticket, this.#chance(terms)))),
    );
    this.#misses.refresh(batch.due);
    this.#audits.start(batch.audited);
    if (batch.misses.length === 0) return hitsOf(names, values);
    const places = new Map(names.map((name, index) => [name, index]));
    const placeOf = ({ name }: Read): number => places.get(name) as number;
    await this.#misses.load(batch.misses.sort((one, other) => placeOf(one) - placeOf(other)));
    for (const read of batch.misses) values[placeOf(read)] = read.value;
    return hitsOf(names, values);
  }

  /** Not an async function, which would cost every hit another promise. */
  #read(read: Read): Promise<unknown> {
    const local = read.ticket ? this.#fromTier(read, read.ticket) : NONE;
    if (local === NONE) return this.#readFleet(read);
    if (!(local instanceof Promise)) return Promise.resolve(local);
    return local.then((value) => (value === NONE ? this.#readFleet(read) : value));
  }

  #readFleet(read: Read): Promise<unknown> {
    this.#context.shutdown.enter();
    const writing = this.#entries.lanes.beforeRead(read.key);
    return writing ? this.#sendAfter(writing, read) : this.#send(read);
  }

  /** A method of its own, or every hit would pay for the closure. */
  #sendAfter(writing: Promise<void>, read: Read): Promise<unknown> {
    return writing.then(() => this.#send(read));
  }

  #send(read: Read): Promise<unknown> {
    this.#begin(read);
    return readAcross(this.#context.fleet, read.key, this.#fromNode, this.#fromNoNode, read);
  }

  /** The keys that the local tier lacks go to each node in one call. */
  async #readChunk(reads: readonly Read[]): Promise<unknown[]> {
    if (!reads.some(({ ticket }) => ticket)) return this.#readAllFromFleet(reads);
    const copies = reads.map((read) => (read.ticket ? this.#fromTier(read, read.ticket) : NONE));
    const local = copies.some((copy) => copy instanceof Promise) ? await Promise.all(copies) : copies;
    const rest = reads.filter((_, index) => local[index] === NONE);
    if (rest.length === 0) return local;
    const remote = (await this.#readAllFromFleet(rest)).values();
    return local.map((value) => (value === NONE ? remote.next().value : value));
  }

  #readAllFromFleet(reads: readonly Read[]): Promise<unknown[]> {
    const keys = reads.map(({ key }) => key);
    const writes: Promise<void>[] = [];
    for (const key of keys) {
      this.#context.shutdown.enter();
      const writing = this.#entries.lanes.beforeRead(key);
      if (writing) writes.push(writing);
    }
    const send = (): Promise<unknown[]> => {
      for (const read of reads) this.#begin(read);
      return readManyAcross(this.#context.fleet, keys, this.#fromNode, this.#fromNoNode, reads);
    };
    return writes.length > 0 ? Promise.all(writes).then(send) : send();
  }

  /** The marks that the call names travel with the read of its key. */
  #begin(read: Read): void {
    if (read.ticket) this.#context.tally.localMisses++;
    read.since = moment();
    if (read.terms.marks.length === 0) return;
    read.markReads ??= new Map();
    this.#marks.readAhead(read.terms.marks, read.markReads);
  }

  /** The value or `NONE`; under a schema, a promise of either. */
  #fromTier(read: Read, ticket: Ticket): unknown {
    const now = read.batch ? this.#context.clock.now() : ticket.at;
    const copy = this.#tier?.get(read.key, now);
    if (!copy || !suits(copy, read.terms)) return NONE;
    // A copy is fresh, so only `refreshAhead` makes it due. That needs the entry's version, which only its node has.
    if (read.terms.refreshAhead !== false && isDue(read, copy, now)) return NONE;
    const opened = this.#hits.open(read, copy);
    if (opened instanceof Promise) return opened.then((value) => this.#localHit(read, copy, value));
    return this.#localHit(read, copy, opened);
  }

  #localHit(read: Read, copy: Entry, value: unknown): unknown {
    if (value === NONE) return NONE;
    this.#context.tally.localHit(read);
    read.terms.onServed?.(copy);
    if (read.terms.audit > 0) this.#audits.consider(read, copy);
    return value;
  }

  readonly #fromNode = (item: Item | undefined, node: Node, read: Read): unknown => {
    const { tally, shutdown, clock, fleet } = this.#context;
    // A read that began on a lapsed view lease may have learnt only since that its namespace is clearable.
    if (read.terms.namespacesVersion !== fleet.namespaces.version) {
      read.terms = withClearMarks(read.terms, this.#entries.clearing.marksFor(read.key), fleet.namespaces.version);
    }
    const found = this.#entries.parse(node, read.key, item);
    const { entry } = found;
    const now = clock.now();
    const isPlain = entry && isValidAtOnce(entry, read.terms) && !read.terms.schema && !isChunked(entry);
    if (!isPlain || !isFresh(entry, now) || isDue(read, entry, now))
      return this.#lookCloser(read, this.#entries.orOld(read.key, found));
    const value = this.#hits.decode(read, entry);
    if (value === NONE) return this.#lookCloser(read, this.#entries.orOld(read.key, withoutEntry(found)));
    this.#hits.accept(read, entry, true);
    tally.fleetHit(read);
    if (read.terms.audit > 0) this.#audits.consider(read, entry);
    shutdown.leave();
    return value;
  };

  readonly #fromNoNode = (error: RingwayError | undefined, read: Read): unknown =>
    this.#lookCloser(read, this.#entries.fromNoNode(error, read.key));

  /** Anything but a plain hit: an empty key, the old fleet, tokens, a schema, chunks, or an entry that is getting old. */
  #lookCloser(read: Read, finding: Finding): unknown {
    if (finding instanceof Promise || finding?.entry) return this.#judge(read, finding);
    read.found = finding;
    return this.#miss(read, finding);
  }

  async #judge(read: Read, finding: Found | Promise<Found | undefined>): Promise<unknown> {
    const { tally, shutdown, clock } = this.#context;
    const seen = finding instanceof Promise ? await finding : finding;
    const served = await this.#hits.judge(read, seen);
    if (!served) return this.#miss(read, seen);
    tally.fleetHit(read);
    if (!isDue(read, served.entry, clock.now())) this.#audits.consider(read, served.entry);
    else if (read.batch) read.batch.due.push(read);
    else this.#misses.refresh([read]);
    shutdown.leave();
    return served.value;
  }

  #miss(read: Read, seen: Found | undefined): unknown {
    const { tally, shutdown, fleet, clock } = this.#context;
    const { terms, batch } = read;
    const { parent } = terms;
    tally.miss(read, reasonFor(read, seen, this.#entries.expiries, clock.now()));
    if (read.loads) parent?.forgetMiss(read.key);
    const loading = read.loads && !batch ? this.#misses.load([read]) : undefined;
    shutdown.leave();
    if (read.loads) return batch ? void batch.misses.push(read) : loading;
    const unanswered = isFromHolder(seen) ? read.objection?.unanswered : read.key;
    if (unanswered === undefined) return parent && shutdown.track(this.#dependOnMiss(read, seen as Found, parent));
    parent?.forfeit();
    // A strict read reports a miss only if every node that it rests on has answered.
    const silent = terms.strict ? fleet.replicasOf(unanswered)[0] : undefined;
    return silent && Promise.reject(silent.unavailable());
  }

  /**
   * A loader that misses a key depends on what the key holds, and on the tags that it named. Those tokens are taken
   * before it is answered, since it may go on to read the row from the database.
   */
  async #dependOnMiss({ key, terms, markReads, since }: Read, seen: Found, parent: Dependencies): Promise<undefined> {
    if (terms.transaction) return void parent.forfeit();
    if (seen.isForeign) return void parent.leaveOut('failed');
    if (!parent.wantsMiss()) return undefined;
    const lifeMs = Math.min(longestLifeMs(parent.terms) + parent.terms.loadTimeoutMs, MAX_MISS_LIFE_MS);
    const [held, tokens] = await Promise.all([
      this.#entries.holdOpen(key, seen, lifeMs),
      this.#marks.acquire(terms.marks, terms, this.#context.clock.now() + lifeMs, markReads),
    ]);
    if (!held || !tokens.every((token) => token !== undefined)) return void parent.forfeit();
    parent.missed(key, held, since);
    parent.adopt(tokens, since);
    return undefined;
  }

  #ticket({ local }: Terms): Ticket | undefined {
    if (!this.#tier?.active || !local) return undefined;
    const { clock, fleet } = this.#context;
    const now = clock.now();
    // On a lapsed view lease, this process may have yet to hear of a `clear()`.
    return fleet.view && now >= fleet.view.checkAt && fleet.unready() ? undefined : this.#tier.ticket(now);
  }

  #chance({ refreshAhead }: Terms): number {
    return refreshAhead === 'auto' ? this.#context.random() : 0;
  }
}

function newBatch(loadMany: ManyLoader<unknown> | undefined): Batch {
  return { loadMany, markReads: new Map(), misses: [], due: [], audited: [] };
}

function isDue(read: Read, entry: Entry, now: number): boolean {
  const { refreshAhead, transaction } = read.terms;
  return isDueForRefresh(entry, refreshAhead, now, read.chance) && read.takesStale && !transaction;
}

function strictness(terms: Terms): number {
  return Number(isTracked(terms)) + Number(terms.trackReads === true);
}
