import { RESERVED_PREFIX } from '@ringway/contract';
import { checkedKey } from '../input/lines.ts';
import { count } from '../terminal/figures.ts';

const MOST_REASONS = 12;
/** What Ringway reads for its own ends. Under `k:`, `n:` and `h:` it stores the application's keys. */
const BOOKKEEPING = new RegExp(`^(?:${RESERVED_PREFIX}(?![knh]:)|.ringway-probe-)`);

export const OWN_READS = "Ringway's own bookkeeping";

export function isBookkeeping(key: string): boolean {
  return BOOKKEEPING.test(key);
}

/** Accounts for every line of a trace: it gives requests, or is left out for a reason that the user is told. */
export class Tally {
  format = 'keys';
  /** What is taken for the keys, such as `column 2`. */
  source = 'whole lines';
  /** Without the blank ones. */
  lines = 0;
  requests = 0;
  readonly leftOut: { readonly reason: string; lines: number; readonly firstLine: number }[] = [];
  /** What may make the figures wrong. */
  readonly notes: string[] = [];
  #unreadable = 0;
  #keys: string[] = [];

  count(key: string, line: number): void {
    this.#keys.push(checkedKey(key, line));
    this.requests++;
  }

  /** For a line that was understood, and is no read. */
  leaveOut(why: string, line: number): void {
    const isListed = this.leftOut.length < MOST_REASONS || this.leftOut.some(({ reason }) => reason === why);
    const reason = isListed ? why : 'other reasons';
    const entry = this.leftOut.find((each) => each.reason === reason);
    if (entry) entry.lines++;
    else this.leftOut.push({ reason, lines: 1, firstLine: line });
  }

  /** For a line that does not fit the format, and so may have been a read. */
  reject(why: string, line: number): void {
    if (this.#unreadable++ === 0) this.notes.push(`Not every line could be read, such as line ${line}: ${why}.`);
    this.leaveOut(why, line);
  }

  /** A substring keeps its whole chunk alive for as long as a cache holds it. A clone does not. */
  takeKeys(): string[] {
    return structuredClone(this.#keys.splice(0));
  }

  /** Throws if the figures would say nothing about the trace. */
  check(): void {
    if (this.lines === 0) throw new Error('it has no keys');
    if (this.requests > 0 && this.#unreadable <= this.lines / 2) return;
    const problem = this.requests === 0 ? 'it has no keys' : 'most lines have no key';
    const remedy = 'Check --format, --column, --delimiter and --where';
    throw new Error(`${problem} in ${this.source}. ${this.describeLeftOut()} ${remedy}`);
  }

  describeLeftOut(): string {
    const parts = this.leftOut.map(({ reason, lines, firstLine }) =>
      lines === 1 ? `line ${firstLine} (${reason})` : `${count(lines)} lines from line ${firstLine} on (${reason})`,
    );
    return parts.length === 0 ? '' : `Left out: ${parts.join(', ')}.`;
  }
}
