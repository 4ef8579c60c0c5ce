import { randomFillSync } from 'node:crypto';
import { decodeValue, type Encoding, type Payload } from '@ringway/codec';

export type { Payload };

/** What an entry stands for. The numbers are stored. */
export const Kind = { value: 1, absent: 2, placeholder: 3, mark: 4, block: 5 } as const;
export type Kind = (typeof Kind)[keyof typeof Kind];

/** 0xC1 starts neither UTF-8 text nor MessagePack, so another client's value is never taken for an entry. */
const MAGIC = 0x52c1;
const FORMAT_VERSION = 1;
const COMPRESSED = 1;
const PAUSED = 2;
const NONCE_BYTES = 12;
/** A `costMs` from here up is a lineage. No load takes 24 days. */
const LINEAGE = 0x8000_0000;
/** The last five bytes of a complete entry's nonce. A release that gives it another nonce thereby withdraws the claim. */
const COMPLETE = Uint8Array.of(0xc1, 0x52, 0xc0, 0x4e, 0x7e);

/** Offsets in the header, whose numbers are little-endian. docs/formats.md describes each field. */
const AT = {
  magic: 0,
  version: 2,
  kind: 3,
  flags: 4,
  codec: 5,
  tokenCount: 6,
  nonce: 8,
  complete: 15,
  change: 20,
  startedAt: 24,
  freshUntil: 32,
  staleUntil: 40,
  expiresAt: 48,
  leaseUntil: 56,
  costMs: 64,
  payloadBytes: 68,
} as const;
const HEADER_BYTES = 72;

/** What a mark held when an entry's load began. */
export interface Token {
  readonly mark: string;
  /** Twelve random bytes, as a latin1 string. */
  readonly value: string;
}

/** Times are milliseconds since the Unix epoch, and may be `Infinity`. */
export interface EntryFields {
  readonly kind: Kind;
  /** The stamp of the fleet change under way, or 0. */
  readonly change: number;
  readonly startedAt: number;
  readonly expiresAt: number;
  /** Default `expiresAt`. */
  readonly freshUntil?: number;
  /** Default `freshUntil`. */
  readonly staleUntil?: number;
  readonly leaseUntil?: number;
  readonly costMs?: number;
  readonly tokens?: readonly Token[] | undefined;
  readonly payload?: Payload | undefined;
  readonly complete?: boolean | undefined;
}

export interface Revision extends Partial<Omit<EntryFields, 'kind' | 'complete' | 'costMs' | 'tokens' | 'payload'>> {
  readonly paused?: boolean;
}

const NO_TOKENS: readonly Token[] = [];
const noncePool = Buffer.alloc(NONCE_BYTES * 512);
const nonces = Array.from({ length: 512 }, (_, index) =>
  noncePool.subarray(index * NONCE_BYTES, (index + 1) * NONCE_BYTES),
);
let noncesUsed = nonces.length;

/** Its bytes must be copied at once, since they are drawn again later. */
export function randomNonce(): Buffer {
  if (noncesUsed === nonces.length) {
    randomFillSync(noncePool);
    noncesUsed = 0;
  }
  return nonces[noncesUsed++] as Buffer;
}

const codes = new Array<number>(NONCE_BYTES).fill(0);

/** As Latin-1 text. So few bytes are copied in less time than a call of Node's decoder takes to begin. */
function nonceAt(bytes: Buffer, start: number): string {
  for (let index = 0; index < NONCE_BYTES; index++) codes[index] = bytes[start + index] as number;
  return String.fromCharCode(...codes);
}

/** A header is put together here, where a view is at hand, and then copied. */
const header = new Uint8Array(HEADER_BYTES);
const headerView = new DataView(header.buffer);

/** The size of an entry that depends on `marks`. */
export function storedBytes(marks: readonly string[], payloadBytes: number): number {
  return marks.reduce((bytes, mark) => bytes + tokenBytes(mark), HEADER_BYTES + payloadBytes);
}

export function tokenBytes(mark: string): number {
  return 2 + Buffer.byteLength(mark) + NONCE_BYTES;
}

/** What the cache stores under a key: a header, tag tokens and a payload. It reads its fields from its bytes. */
export class Entry {
  readonly bytes: Buffer;
  /** Where the payload begins; it runs to the end. */
  readonly payloadStart: number;
  #tokens: readonly Token[] | undefined;

  private constructor(bytes: Buffer, tokens: readonly Token[] | undefined, payloadStart: number) {
    this.bytes = bytes;
    this.#tokens = tokens;
    this.payloadStart = payloadStart;
  }

  /** Writes a new entry, with a new nonce. */
  static create(fields: EntryFields): Entry {
    const { expiresAt, freshUntil = expiresAt, staleUntil = freshUntil, tokens = NO_TOKENS, payload } = fields;
    const payloadStart =
      tokens.length === 0
        ? HEADER_BYTES
        : storedBytes(
            tokens.map(({ mark }) => mark),
            0,
          );
    const payloadBytes = payload?.bytes.length ?? 0;
    headerView.setUint16(AT.magic, MAGIC, true);
    header[AT.version] = FORMAT_VERSION;
    header[AT.kind] = fields.kind;
    header[AT.flags] = payload?.compressed ? COMPRESSED : 0;
    header[AT.codec] = payload?.codec ?? 0;
    headerView.setUint16(AT.tokenCount, tokens.length, true);
    header.set(randomNonce(), AT.nonce);
    if (fields.complete) header.set(COMPLETE, AT.complete);
    headerView.setUint32(AT.change, fields.change, true);
    headerView.setFloat64(AT.startedAt, fields.startedAt, true);
    headerView.setFloat64(AT.freshUntil, freshUntil, true);
    headerView.setFloat64(AT.staleUntil, staleUntil, true);
    headerView.setFloat64(AT.expiresAt, expiresAt, true);
    headerView.setFloat64(AT.leaseUntil, fields.leaseUntil ?? 0, true);
    headerView.setUint32(AT.costMs, Math.min(Math.max(fields.costMs ?? 0, 0), LINEAGE - 1), true);
    headerView.setUint32(AT.payloadBytes, payloadBytes, true);
    const bytes = Buffer.allocUnsafe(payloadStart + payloadBytes);
    bytes.set(header);
    let offset = HEADER_BYTES;
    for (const { mark, value } of tokens) {
      offset = bytes.writeUInt16LE(Buffer.byteLength(mark), offset);
      offset += bytes.write(mark, offset);
      offset += bytes.write(value, offset, 'latin1');
    }
    if (payload) bytes.set(payload.bytes, payloadStart);
    return new Entry(bytes, tokens, payloadStart);
  }

  /** Gives `undefined` for bytes that are not a whole entry of this format. */
  static parse(bytes: Buffer): Entry | undefined {
    if (bytes.length < HEADER_BYTES || bytes.readUInt16LE(AT.magic) !== MAGIC) return undefined;
    const kind = bytes[AT.kind] as number;
    if (bytes[AT.version] !== FORMAT_VERSION || kind < Kind.value || kind > Kind.block) return undefined;
    const payloadStart = bytes.length - bytes.readUInt32LE(AT.payloadBytes);
    const count = bytes.readUInt16LE(AT.tokenCount);
    if (count === 0) return payloadStart === HEADER_BYTES ? new Entry(bytes, NO_TOKENS, payloadStart) : undefined;
    let offset = HEADER_BYTES;
    let left = count;
    for (; left > 0 && offset + 2 <= payloadStart; left--) offset += 2 + bytes.readUInt16LE(offset) + NONCE_BYTES;
    return left === 0 && offset === payloadStart ? new Entry(bytes, undefined, payloadStart) : undefined;
  }

  get hasTokens(): boolean {
    return this.payloadStart > HEADER_BYTES;
  }

  /** Made on first use. A hit needs only `marks` and `tokensOtherThan`, which keep nothing in memory. */
  get tokens(): readonly Token[] {
    if (this.#tokens) return this.#tokens;
    const tokens: Token[] = [];
    for (let at = HEADER_BYTES; at < this.payloadStart; ) {
      const end = this.#valueOfToken(at);
      tokens.push({ mark: this.bytes.toString('utf8', at + 2, end), value: nonceAt(this.bytes, end) });
      at = end + NONCE_BYTES;
    }
    this.#tokens = tokens;
    return tokens;
  }

  /** Those of its first `most` tokens. Slices of one string cost far less than a call of Node's decoder for each. */
  marks(most = Infinity): string[] {
    const { bytes, payloadStart } = this;
    const text = this.hasTokens ? bytes.toString('latin1', 0, payloadStart) : '';
    const marks: string[] = [];
    for (let at = HEADER_BYTES; at < payloadStart && marks.length < most; ) {
      const end = this.#valueOfToken(at);
      let bits = 0;
      for (let index = at + 2; index < end; index++) bits |= bytes[index] as number;
      marks.push(bits < 0x80 ? text.slice(at + 2, end) : bytes.toString('utf8', at + 2, end));
      at = end + NONCE_BYTES;
    }
    return marks;
  }

  /** The places of the tokens whose value is not the one at the same place in `current`. */
  tokensOtherThan(current: readonly { readonly token: string | undefined }[]): number[] {
    const others: number[] = [];
    for (let at = HEADER_BYTES, place = 0; at < this.payloadStart; at += NONCE_BYTES, place++) {
      at = this.#valueOfToken(at);
      const value = current[place]?.token ?? '';
      let isSame = value.length === NONCE_BYTES;
      for (let index = 0; isSame && index < NONCE_BYTES; index++)
        isSame = this.bytes[at + index] === value.charCodeAt(index);
      if (!isSame) others.push(place);
    }
    return others;
  }

  /** A token is the length of its mark, the mark, and its value. This gives where the value of the one at `at` begins. */
  #valueOfToken(at: number): number {
    return at + 2 + this.bytes.readUInt16LE(at);
  }

  get kind(): Kind {
    return this.bytes[AT.kind] as Kind;
  }

  get codec(): number {
    return this.bytes[AT.codec] as number;
  }

  get compressed(): boolean {
    return ((this.bytes[AT.flags] as number) & COMPRESSED) !== 0;
  }

  /** True if `leaseUntil` is the end of a pause after a failed load, rather than of someone's lease. */
  get paused(): boolean {
    return ((this.bytes[AT.flags] as number) & PAUSED) !== 0;
  }

  /** Names one write. Only a `touch` and the renewal of a lease keep it. */
  get nonce(): string {
    return nonceAt(this.bytes, AT.nonce);
  }

  /** Whether its tokens cover all that it was made from: it was set, or loaded while its loader's reads were tracked. */
  get complete(): boolean {
    return COMPLETE.every((byte, index) => this.bytes[AT.complete + index] === byte);
  }

  get change(): number {
    return this.bytes.readUInt32LE(AT.change);
  }

  get startedAt(): number {
    return this.bytes.readDoubleLE(AT.startedAt);
  }

  get freshUntil(): number {
    return this.bytes.readDoubleLE(AT.freshUntil);
  }

  get staleUntil(): number {
    return this.bytes.readDoubleLE(AT.staleUntil);
  }

  get expiresAt(): number {
    return this.bytes.readDoubleLE(AT.expiresAt);
  }

  get leaseUntil(): number {
    return this.bytes.readDoubleLE(AT.leaseUntil);
  }

  /** False if `leaseUntil` is 0, or next to it. One byte tells, which every hit can afford. */
  get hasLeaseTime(): boolean {
    return this.bytes[AT.leaseUntil + 7] !== 0;
  }

  get costMs(): number {
    const stored = this.bytes.readUInt32LE(AT.costMs);
    return stored < LINEAGE ? stored : 0;
  }

  /** Names a line of entries that have replaced each other with no delete between. An entry that was given none starts one. */
  get lineage(): number {
    const stored = this.bytes.readUInt32LE(AT.costMs);
    return stored < LINEAGE ? (this.bytes.readUInt32LE(AT.nonce) | LINEAGE) >>> 0 : stored;
  }

  /** A view of the entry's own bytes. */
  get payload(): Buffer {
    return this.bytes.subarray(this.payloadStart);
  }

  get contents(): Payload {
    return { bytes: this.payload, codec: this.codec, compressed: this.compressed };
  }

  /** A new copy of its value, or `undefined` for "does not exist". Throws if it cannot be read. */
  decode(encoding: Encoding): unknown {
    return this.kind === Kind.absent ? undefined : decodeValue(this, encoding);
  }

  /** A copy with a new nonce. It is leased or paused only if `revision` says so. */
  revise(revision: Revision): Entry {
    const bytes = Buffer.from(this.bytes);
    bytes.set(randomNonce(), AT.nonce);
    if (this.complete) bytes.set(COMPLETE, AT.complete);
    bytes[AT.flags] = (this.compressed ? COMPRESSED : 0) | (revision.paused ? PAUSED : 0);
    bytes.writeDoubleLE(revision.leaseUntil ?? 0, AT.leaseUntil);
    bytes.writeUInt32LE(revision.change ?? this.change, AT.change);
    bytes.writeDoubleLE(revision.startedAt ?? this.startedAt, AT.startedAt);
    bytes.writeDoubleLE(revision.freshUntil ?? this.freshUntil, AT.freshUntil);
    bytes.writeDoubleLE(revision.staleUntil ?? this.staleUntil, AT.staleUntil);
    bytes.writeDoubleLE(revision.expiresAt ?? this.expiresAt, AT.expiresAt);
    return new Entry(bytes, this.#tokens, this.payloadStart);
  }

  /** The same write with another lifetime, so that what depends on it stays valid. A refresh of it is cancelled. */
  prolong(lifetime: Revision, now: number): Entry {
    const revised = this.revise(lifetime);
    if (this.leaseUntil <= now) this.bytes.copy(revised.bytes, AT.nonce, AT.nonce, AT.nonce + NONCE_BYTES);
    return revised;
  }

  /** The same write with a longer lease. */
  renew(leaseUntil: number): Entry {
    const bytes = Buffer.from(this.bytes);
    bytes.writeDoubleLE(leaseUntil, AT.leaseUntil);
    return new Entry(bytes, this.#tokens, this.payloadStart);
  }

  /** The same write, as the next in a line. */
  withLineage(lineage: number): Entry {
    const bytes = Buffer.from(this.bytes);
    bytes.writeUInt32LE(lineage, AT.costMs);
    return new Entry(bytes, this.#tokens, this.payloadStart);
  }

  /** The same write around another form of its payload. It shares no memory with other buffers. */
  withPayload(payload: Payload): Entry {
    const bytes = Buffer.allocUnsafeSlow(this.payloadStart + payload.bytes.length);
    this.bytes.copy(bytes, 0, 0, this.payloadStart);
    bytes.set(payload.bytes, this.payloadStart);
    bytes[AT.flags] = (this.paused ? PAUSED : 0) | (payload.compressed ? COMPRESSED : 0);
    bytes[AT.codec] = payload.codec;
    bytes.writeUInt32LE(payload.bytes.length, AT.payloadBytes);
    return new Entry(bytes, this.#tokens, this.payloadStart);
  }
}
