import { MAX_REPLY_BYTES, malformed } from '../faults.ts';
import type { Cas } from '../version.ts';
import { MAX_SMALL_BYTES, SmallValues } from './small-values.ts';

/** A meta status code, or `text` for any other line: an error, a statistic, a classic reply. */
export type Status = 'VA' | 'HD' | 'EN' | 'NF' | 'NS' | 'EX' | 'text';

/** One reply. The parser fills the same object again for the next, but `value` is the receiver's to keep. */
export interface MetaReply {
  status: Status;
  /** The echoed opaque. Error lines, and misses before memcached 1.6.18, have none. */
  tag: number | undefined;
  cas: Cas | undefined;
  /** The item's flags, if they were asked for. */
  flags: number | undefined;
  /** The seconds that the item has left, if they were asked for. */
  ttl: number | undefined;
  value: Buffer | undefined;
  /** The line, when the status is `text`. */
  text: string;
}

const MAX_LINE_BYTES = 8192;
const MAX_CAS_DIGITS = 20;
const NO_VALUE = -1;
const [LF, CR, SPACE, ZERO, TAG_FLAG, CAS_FLAG, FLAGS_FLAG] = [0x0a, 0x0d, 0x20, 0x30, 0x4f, 0x63, 0x66];
const TTL_FLAG = 0x74;

const STATUSES = new Map<number, Status>(
  (['VA', 'HD', 'EN', 'NF', 'NS', 'EX'] as const).map((code) => [Buffer.from(code).readUInt16BE(), code]),
);

/** Reads replies from chunks cut anywhere. It keeps no view of a chunk, and copies each value once. */
export class MetaParser {
  readonly #deliver: (reply: MetaReply) => void;
  readonly #reply: MetaReply = {
    status: 'text',
    tag: undefined,
    cas: undefined,
    flags: undefined,
    ttl: undefined,
    value: undefined,
    text: '',
  };
  readonly #smallValues = new SmallValues();
  #partialLine: Buffer | undefined;
  /** The size of the value that is due next, or `NO_VALUE`. */
  #valueBytes = NO_VALUE;
  /** How much has come of `#reply.value` and the line ending after it. */
  #filled = 0;

  constructor(deliver: (reply: MetaReply) => void) {
    this.#deliver = deliver;
  }

  /** Reads the first `end` bytes of `chunk`. After it throws, the stream is beyond repair. */
  push(chunk: Buffer, end: number): void {
    let at = 0;
    while (at < end) {
      at = this.#valueBytes === NO_VALUE ? this.#readLine(chunk, at, end) : this.#readValue(chunk, at, end);
    }
    this.#smallValues.endChunk();
  }

  #readLine(chunk: Buffer, start: number, end: number): number {
    let feed = start;
    while (feed < end && chunk[feed] !== LF) feed++;
    const partial = this.#partialLine;
    if (feed - start + (partial?.length ?? 0) > MAX_LINE_BYTES) throw malformed();
    if (partial === undefined && feed < end) {
      this.#parseLine(chunk, start, feed - 1);
    } else {
      const piece = chunk.subarray(start, feed);
      const line = Buffer.concat(partial ? [partial, piece] : [piece]);
      this.#partialLine = feed < end ? undefined : line;
      if (feed < end) this.#parseLine(line, 0, line.length - 1);
    }
    return feed + 1;
  }

  /** `end` is where the carriage return should be. */
  #parseLine(line: Buffer, start: number, end: number): void {
    // A line of a dump of the keys is the only one that lacks it.
    if (end < start || (line[end] !== CR && line.toString('latin1', start, start + 4) !== 'key=')) throw malformed();
    const reply = this.#reply;
    const twoLetters = end === start + 2 || (end > start + 2 && line[start + 2] === SPACE);
    reply.status = (twoLetters && STATUSES.get(((line[start] as number) << 8) | (line[start + 1] as number))) || 'text';
    reply.tag = reply.cas = reply.flags = reply.ttl = undefined;
    if (reply.status === 'text') reply.text = line.toString('utf8', start, end);
    else this.#parseTokens(line, start + 3, end);
    if (this.#valueBytes === NO_VALUE) this.#deliver(reply);
  }

  #parseTokens(line: Buffer, start: number, end: number): void {
    const reply = this.#reply;
    let needsSize = reply.status === 'VA';
    for (let at = start; at < end; at++) {
      const flag = line[at];
      if (flag === SPACE) continue;
      if (!needsSize) at++;
      const digits = at;
      // One pass reads a token and its number, which is NaN if the token is anything else.
      let number = 0;
      for (; at < end && line[at] !== SPACE; at++) {
        const digit = (line[at] as number) - ZERO;
        number = digit >= 0 && digit <= 9 ? number * 10 + digit : Number.NaN;
      }
      // An item without an expiry has -1.
      if (!needsSize && flag === TTL_FLAG) reply.ttl = Number.isNaN(number) ? Infinity : number;
      if (!needsSize && flag !== TAG_FLAG && flag !== CAS_FLAG && flag !== FLAGS_FLAG) continue;
      if (at === digits || Number.isNaN(number)) throw malformed();
      if (needsSize) {
        if (number > MAX_REPLY_BYTES) throw malformed();
        this.#valueBytes = number;
        needsSize = false;
      } else if (flag === CAS_FLAG) {
        if (at - digits > MAX_CAS_DIGITS) throw malformed();
        reply.cas = number <= Number.MAX_SAFE_INTEGER ? number : BigInt(line.toString('latin1', digits, at));
      } else if (flag === TAG_FLAG) {
        reply.tag = number;
      } else {
        reply.flags = number;
      }
    }
    if (needsSize) throw malformed();
  }

  #readValue(chunk: Buffer, start: number, end: number): number {
    const size = this.#valueBytes;
    const reply = this.#reply;
    if (reply.value === undefined && size <= MAX_SMALL_BYTES && start + size + 2 <= end) {
      if (chunk[start + size] !== CR || chunk[start + size + 1] !== LF) throw malformed();
      reply.value = this.#smallValues.take(chunk, end, start, size);
      this.#deliverValue();
      return start + size + 2;
    }
    reply.value ??= Buffer.allocUnsafe(size);
    let at = start;
    if (this.#filled < size) {
      at = Math.min(end, start + size - this.#filled);
      this.#filled += chunk.copy(reply.value, this.#filled, start, at);
    }
    while (at < end) {
      const isLast = this.#filled++ > size;
      if (chunk[at++] !== (isLast ? LF : CR)) throw malformed();
      if (!isLast) continue;
      this.#deliverValue();
      break;
    }
    return at;
  }

  #deliverValue(): void {
    this.#deliver(this.#reply);
    this.#reply.value = undefined;
    this.#valueBytes = NO_VALUE;
    this.#filled = 0;
  }
}
