import { sleep } from '@ringway/contract';
import { awaitEach, CHUNK_KEYS } from '../../batches.ts';
import { SharedWork } from '../../work/shared-work.ts';
import { Entry, Kind, randomNonce, type Token } from '../entry/entry.ts';
import { isNamed, markKey, TokenPrefix } from '../entry/keyspace.ts';
import { isLeased, longestLifeMs } from '../entry/lifetime.ts';
import type { Terms } from '../entry/terms.ts';
import { pollDelayMs } from '../lease/backoff.ts';
import type { Entries, Found } from '../lease/entries.ts';
import { BRIEF_LEASE_MS, createLingering, Lease } from '../lease/lease.ts';
import { type MarkRead, MarkReader, whenAnswered } from './mark-reader.ts';

/** Enough looks to outlast the lease of a process that died while it made the mark. */
const MAX_LOOKS = 24;
/** A rival beats a process to a mark once. A second loss means that the tag was invalidated meanwhile. */
const MAX_LOSSES = 2;

/** The reads of marks that one call has made in one look at its keys, which all of those go by. */
export type MarkReads = Map<string, MarkRead>;

/** `wasMissing` if the first read of its mark found none. */
export type Acquired = (Token & { readonly wasMissing: boolean }) | undefined;

/** Why an entry's tokens do not hold. `unanswered` is the key of a mark whose own node did not answer, if one did not. */
export interface Mismatch {
  readonly unanswered: string | undefined;
}

export const OUTDATED: Mismatch = { unanswered: undefined };

/**
 * A tag's mark holds a random token, and an entry is valid while the tokens that it was loaded under are still
 * there. Invalidating a tag deletes its mark; so does an eviction, which therefore errs on the safe side.
 */
export class Marks {
  readonly #entries: Entries;
  readonly #reader: MarkReader;
  readonly #extensions = new SharedWork<void>();
  /** The latest time that the callers of each waiting extension ask for. */
  readonly #wanted = new Map<string, number>();
  /** By the mark's key. */
  readonly #making = new Map<string, Promise<Entry | undefined>>();

  constructor(entries: Entries) {
    this.#entries = entries;
    this.#reader = new MarkReader(entries);
  }

  /** Sends the reads of the marks that a call names, so that they travel with its read of the entry. */
  readAhead(marks: readonly string[], reads: MarkReads): void {
    for (let index = 0; index < marks.length && reads.size < CHUNK_KEYS; index++) {
      const mark = marks[index] as string;
      if (!reads.has(mark)) this.#read(mark, reads);
    }
  }

  /**
   * Gives `undefined` if every token is current. An entry may be newer than a read in `reads`, so a mark that
   * disagrees is read again. One that is missing needs no second look: a load will try to make it, and so find out.
   */
  async check(entry: Entry, reads?: MarkReads): Promise<Mismatch | undefined> {
    const answers = this.#readAll(entry, reads);
    const earlier = reads && new Set(answers.filter(({ batch }) => batch.isSent));
    await whenAnswered(answers);
    let outdated = entry.tokensOtherThan(answers);
    const marks = earlier?.size && outdated.length > 0 ? entry.marks() : undefined;
    if (marks) {
      for (const place of outdated) {
        const [mark, answer] = [marks[place] as string, answers[place] as MarkRead];
        if (earlier?.has(answer) && (isMark(answer.found?.entry) || !isNamed(mark)))
          answers[place] = this.#read(mark, reads);
      }
      await whenAnswered(answers);
      outdated = entry.tokensOtherThan(answers);
    }
    if (outdated.length === 0) return undefined;
    return { unanswered: outdated.map((place) => answers[place]).find((answer) => !answer?.isAnswered)?.key };
  }

  /** `undefined` if the mark's node does not answer. */
  async isCurrent({ mark, value }: Token): Promise<boolean | undefined> {
    const answer = this.#read(mark);
    await answer.batch.answered;
    return answer.token === value || (answer.isAnswered ? false : undefined);
  }

  /**
   * The tokens for a new entry; `undefined` for a mark that cannot be reached. Marks that are missing are made, and
   * all are made to last past `until`. It goes by `reads` where that has an answer.
   */
  async acquire(marks: readonly string[], terms: Terms, until: number, reads?: MarkReads): Promise<Acquired[]> {
    const answers = marks.map((mark) => reads?.get(mark) ?? this.#read(mark));
    await whenAnswered(answers);
    const found = answers.map((answer) => answer.found);
    const entries = await awaitEach([...marks.keys()], (index) => {
      const seen = found[index];
      if (!seen || isMark(seen.entry)) return seen?.entry;
      return this.#makeOnce(markKey(marks[index] as string), seen, terms);
    });
    const tokens = entries.map(
      (entry, index): Acquired =>
        entry && {
          mark: marks[index] as string,
          value: tokenIn(entry) as string,
          wasMissing: entry !== found[index]?.entry,
        },
    );
    const endingBefore = (time: number): number[] =>
      [...marks.keys()].filter((index) => (entries[index]?.expiresAt ?? Infinity) < time);
    const shortLived = endingBefore(until);
    if (shortLived.length === 0) return tokens;
    const lastMoments = endingBefore(Math.min(until, this.#entries.clock.now() + terms.leaseTtlMs));
    await awaitEach(shortLived, (index) => this.#extend(tokens[index] as Token, until));
    // These may have expired before they could be extended.
    const again = await this.acquire(
      lastMoments.map((index) => marks[index] as string),
      terms,
      -Infinity,
    );
    for (const [place, index] of lastMoments.entries()) tokens[index] = again[place];
    return tokens;
  }

  /** All the tokens that `terms` name, for a write that follows at once, or `undefined`. */
  async acquireAll(terms: Terms): Promise<readonly Token[] | undefined> {
    const until = this.#entries.clock.now() + longestLifeMs(terms) + terms.leaseTtlMs;
    const tokens = await this.acquire(terms.marks, terms, until);
    return tokens.every((token) => token !== undefined) ? tokens : undefined;
  }

  /** Makes the marks live past `until`, and gives the tokens that are no longer current. */
  async outlive(tokens: readonly Token[], until: number): Promise<Token[]> {
    const answers = tokens.map(({ mark }) => this.#read(mark));
    await whenAnswered(answers);
    const outdated: Token[] = [];
    const shortLived: Token[] = [];
    tokens.forEach((token, index) => {
      const { token: current, found } = answers[index] as MarkRead;
      if (current !== token.value) outdated.push(token);
      else if ((found?.entry?.expiresAt ?? Infinity) < until) shortLived.push(token);
    });
    await awaitEach(shortLived, (token) => this.#extend(token, until));
    return outdated;
  }

  /** This process is deleting these keys, so a later call must not be handed a token that is being made now. */
  forget(keys: readonly string[]): void {
    if (this.#making.size > 0) for (const key of keys) this.#making.delete(key);
  }

  #readAll(entry: Entry, reads: MarkReads | undefined): MarkRead[] {
    return entry.marks().map((mark) => reads?.get(mark) ?? this.#read(mark, reads));
  }

  /** Of a page's many dependencies `reads` keeps none, since no load will ask for their tokens. */
  #read(mark: string, reads?: MarkReads): MarkRead {
    const read = this.#reader.read(mark);
    if (isNamed(mark) || mark[0] === TokenPrefix.added) reads?.set(mark, read);
    return read;
  }

  /** Joining late is harmless here: an outdated token only makes an entry that nobody will use. */
  #makeOnce(key: string, found: Found, terms: Terms): Promise<Entry | undefined> {
    const running = this.#making.get(key);
    if (running) return running;
    const making = this.#make(key, found, terms).finally(
      () => this.#making.get(key) === making && this.#making.delete(key),
    );
    this.#making.set(key, making);
    return making;
  }

  async #make(key: string, first: Found, terms: Terms): Promise<Entry | undefined> {
    const { fleet, clock } = this.#entries;
    let found: Found | undefined = first;
    let leaseMs = BRIEF_LEASE_MS;
    for (let looks = 0, losses = 0; found && looks < MAX_LOOKS; looks++) {
      if (isMark(found.entry)) return found.entry;
      if (found.entry && isLeased(found.entry, clock.now())) {
        await sleep(clock, pollDelayMs(looks));
      } else {
        const lease = new Lease(this.#entries, key, createLingering(fleet, leaseMs, terms.loadTimeoutMs));
        await lease.claim(fleet.route.plan(key), found);
        if (lease.refusal === 'unavailable') break;
        const mark = createMark(lease.placeholder, terms);
        const outcome = lease.refusal ?? (await lease.fill(mark));
        if (outcome === 'done') return mark;
        if (outcome === 'failed') await lease.release();
        // A process too busy to fill its lease in time has lost it to a rival, not to an invalidation.
        const tookMs = clock.now() - lease.placeholder.startedAt;
        const wasLate = outcome === 'replaced' && tookMs >= leaseMs && leaseMs < terms.leaseTtlMs;
        if (wasLate) leaseMs = Math.min(4 * tookMs, terms.leaseTtlMs);
        // A token that no mark holds is outdated from the start, so a tag that is always invalidated starves nobody.
        else if (outcome !== 'failed' && found.node.serving && ++losses === MAX_LOSSES) return mark;
      }
      found = await this.#entries.find(key);
    }
    return undefined;
  }

  /** The keys of a batch come here together, and share one rewrite. */
  #extend(token: Token, until: number): Promise<void> {
    const id = token.value + token.mark;
    this.#wanted.set(id, Math.max(until, this.#wanted.get(id) ?? until));
    return this.#extensions.next(id, () => {
      const latest = this.#wanted.get(id) as number;
      this.#wanted.delete(id);
      return this.#prolong(token, latest);
    });
  }

  /** Doubles the time asked for, so that a busy tag is rewritten about once in an entry's lifetime. */
  async #prolong({ mark, value }: Token, until: number): Promise<void> {
    const { fleet, clock } = this.#entries;
    const key = markKey(mark);
    const expiresAt = until + Math.max(until - clock.now(), 0);
    const edit = (entry: Entry): Entry | undefined =>
      tokenIn(entry) === value && entry.expiresAt < until ? entry.revise({ expiresAt }) : undefined;
    const holders = fleet.route.plan(key).waves.flat();
    await Promise.all(holders.map((node) => node.serving && this.#entries.rewrite(node, key, edit)));
  }
}

function createMark({ startedAt, change }: Entry, terms: Terms): Entry {
  const expiresAt = startedAt + 2 * (longestLifeMs(terms) + terms.leaseTtlMs);
  const payload = { bytes: randomNonce(), codec: 0, compressed: false };
  return Entry.create({ kind: Kind.mark, change, startedAt, expiresAt, payload });
}

function isMark(entry: Entry | undefined): boolean {
  return entry?.kind === Kind.mark;
}

function tokenIn(entry: Entry | undefined): string | undefined {
  return entry?.kind === Kind.mark ? entry.bytes.toString('latin1', entry.payloadStart) : undefined;
}
