import type { Version } from '@ringway/contract';
import type { Node } from '../../node/node.ts';

/** Bounds the key's size, whatever processes come and go. */
const MAX_VOTES = 64;
const MAX_WRITES = 2;
/** A vote is cast again once less than this share of its time is left. */
const RENEW_BELOW = 2 / 3;
/** A wish outlasts its last vote by this many periods, so that a process with few calls need not start anew. */
const KEPT_FOR_PERIODS = 4;

/** What one or more processes have said about one subject. Times are milliseconds since 1970. */
export interface Vote {
  readonly subject: string;
  readonly choice: string;
  /** Since when it has been cast without a gap. */
  readonly since: number;
  /** Until then it holds the subject's other choices back. */
  readonly until: number;
  readonly expiresAt: number;
}

/**
 * The processes' wishes and reports, as one round has read them. They live in an expiring key beside the record,
 * since a new revision of the record would restart every wait. They decide only when a change begins, so a vote
 * that is lost cannot cause a stale read.
 */
export class Votes {
  readonly #key: string;
  readonly #now: () => number;
  /** For each node that answered, the version of its key. */
  readonly #versions = new Map<Node, Version | undefined>();
  readonly #votes = new Map<string, Vote>();
  #isChanged = false;

  constructor(recordKey: string, now: () => number) {
    this.#key = `${recordKey}:votes`;
    this.#now = now;
  }

  get all(): Vote[] {
    const now = this.#now();
    return [...this.#votes.values()].filter(({ expiresAt }) => expiresAt > now);
  }

  /** It never rejects: the reading of the record notes a node's failure. */
  async read(node: Node): Promise<void> {
    try {
      const item = await node.get(this.#key);
      this.#versions.set(node, item?.version);
      for (const vote of item ? parse(item.bytes) : []) {
        if (vote.until > (this.#votes.get(idOf(vote))?.until ?? -Infinity)) this.#votes.set(idOf(vote), vote);
      }
    } catch {}
  }

  find(subject: string, choice: string): Vote | undefined {
    return this.all.find((vote) => vote.subject === subject && vote.choice === choice);
  }

  rivalsOf({ subject, choice }: Pick<Vote, 'subject' | 'choice'>): Vote[] {
    return this.all.filter((vote) => vote.subject === subject && vote.choice !== choice);
  }

  /** Makes the choice count for `forMs`. After `keptMs` with no further vote, it starts anew. */
  cast(subject: string, choice: string, forMs: number, keptMs = forMs): Vote {
    const [now, known] = [this.#now(), this.find(subject, choice)];
    if (known && known.until - now >= RENEW_BELOW * forMs) return known;
    const vote = { subject, choice, since: known?.since ?? now, until: now + forMs, expiresAt: now + keptMs };
    this.#votes.set(idOf(vote), vote);
    this.#isChanged = true;
    return vote;
  }

  /** The time left until the vote has stood for `periodMs` and no rival holds it back. */
  leftMs(vote: Vote, periodMs: number): number {
    return Math.max(vote.since + periodMs, ...this.rivalsOf(vote).map(({ until }) => until)) - this.#now();
  }

  /**
   * Says whether the fleet should take `choice`, since it has been the only one wanted for `periodMs`. A process
   * that wants what the fleet has votes only while another wants something else.
   */
  settles(subject: string, choice: string, isInForce: boolean, periodMs: number): boolean {
    if (isInForce && this.rivalsOf({ subject, choice }).length === 0) return false;
    const vote = this.cast(subject, choice, periodMs, KEPT_FOR_PERIODS * periodMs);
    return !isInForce && this.leftMs(vote, periodMs) <= 0;
  }

  /** Removes the votes on a subject, but for one choice. */
  close(subject: string, except?: string): void {
    for (const vote of this.all) {
      if (vote.subject !== subject || vote.choice === except) continue;
      this.#votes.delete(idOf(vote));
      this.#isChanged = true;
    }
  }

  /** A write that fails is given up, and the next round casts its votes again. */
  async write(nodes: readonly Node[]): Promise<void> {
    if (!this.#isChanged) return;
    await Promise.allSettled(nodes.filter((node) => this.#versions.has(node)).map((node) => this.#writeTo(node)));
  }

  /** Processes whose rounds fall together would lose the same race each time, and a veto would run out meanwhile. */
  async #writeTo(node: Node, tries = 1): Promise<void> {
    const votes = this.all.sort((a, b) => b.until - a.until).slice(0, MAX_VOTES);
    const ttlMs = Math.ceil(Math.max(1, ...votes.map(({ expiresAt }) => expiresAt - this.#now())));
    const bytes = Buffer.from(JSON.stringify(votes));
    if ((await node.put(this.#key, bytes, ttlMs, this.#versions.get(node) ?? 'absent')) || tries === MAX_WRITES) return;
    await this.read(node);
    await this.#writeTo(node, tries + 1);
  }
}

function idOf({ subject, choice }: Vote): string {
  return `${subject}\n${choice}`;
}

/** It may throw on bytes that are no votes. */
function parse(bytes: Buffer): Vote[] {
  return (JSON.parse(bytes.toString()) as Vote[]).filter(
    ({ subject, choice, since, until, expiresAt }) =>
      typeof subject === 'string' && typeof choice === 'string' && [since, until, expiresAt].every(Number.isFinite),
  );
}
