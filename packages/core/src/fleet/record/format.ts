import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { RECORD_PREFIX } from '@ringway/contract';
import { isViewLease, PHASES } from '@ringway/options';
import { MAX_FENCES } from '../fences.ts';
import type { FleetRecord, Link, Proposal, Return, Side } from './record.ts';

const MAGIC = Buffer.from('RWFL');
const VERSION = 1;
const SIGNED_AT = 5;
const NONCE_AT = 6;
const SIGNATURE_AT = 14;
const LABEL_BYTES = 3;
const SIGNATURE_BYTES = 32;
const MAX_TEXT_BYTES = 16 * 2 ** 20;

/** Why this process must neither follow nor overwrite a copy. */
export type Objection = 'signed' | 'unsigned' | 'another secret' | 'a later format';

/** The key of the record that `names` identify. It is short and plain, so that no store rewrites it. */
export function recordKey(names: readonly string[]): string {
  return RECORD_PREFIX + createHash('sha256').update(JSON.stringify(names)).digest('hex').slice(0, 16);
}

const digests = new WeakMap<FleetRecord, string>();

/** Equal for equal records. */
export function digestOf(record: FleetRecord): string {
  const digest = digests.get(record) ?? createHash('sha256').update(textOf(record)).digest('hex');
  digests.set(record, digest);
  return digest;
}

function textOf(record: FleetRecord): string {
  return JSON.stringify(record, (_, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

/** Differs for each writing of a copy, even of the same record. */
export function nonceOf(bytes: Buffer): string {
  return bytes.toString('hex', NONCE_AT, SIGNATURE_AT);
}

/** What a copy says of the node that it was written for. It is the start of the copy's nonce. */
export function labelOf(id: string): string {
  return createHash('sha256').update(id).digest().toString('hex', 0, LABEL_BYTES);
}

/** What a copy says of the times that its server had gone back. It follows the label. */
export function eraMarkOf(era: number): string {
  return (era && 1 + (era % 0xffff)).toString(16).padStart(4, '0');
}

/** Turns one record's copies into bytes and back. */
export class RecordFormat {
  readonly #key: string;
  readonly #secret: string | undefined;
  /** Nearly every copy that is read holds the same record as the one before. */
  #last: { readonly body: Buffer; readonly record: FleetRecord } | undefined;

  constructor(key: string, secret: string | undefined) {
    this.#key = key;
    this.#secret = secret;
  }

  /** `nonceStart` is in hexadecimal. The rest of the nonce is random. */
  encode(record: FleetRecord, nonceStart = ''): Buffer {
    if (this.#last?.record !== record) {
      const packed = deflateRawSync(textOf(record));
      this.#last = { record, body: Buffer.concat([this.#sign(packed), packed]) };
    }
    const flags = Buffer.of(VERSION, this.#secret === undefined ? 0 : 1);
    const nonce = randomBytes(SIGNATURE_AT - NONCE_AT);
    nonce.write(nonceStart, 'hex');
    return Buffer.concat([MAGIC, flags, nonce, this.#last.body]);
  }

  /** Gives `undefined` for bytes that are no record, which count as a missing copy. */
  decode(bytes: Buffer): FleetRecord | Objection | undefined {
    if (bytes.length < SIGNATURE_AT || !bytes.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
    if (bytes[MAGIC.length] !== VERSION) return 'a later format';
    const isSigned = bytes[SIGNED_AT] === 1;
    if (isSigned !== (this.#secret !== undefined)) return isSigned ? 'signed' : 'unsigned';
    const body = bytes.subarray(SIGNATURE_AT);
    if (this.#last?.body.equals(body)) return this.#last.record;
    const packed = body.subarray(isSigned ? SIGNATURE_BYTES : 0);
    if (packed.length === 0) return undefined;
    if (isSigned && !timingSafeEqual(this.#sign(packed), body.subarray(0, SIGNATURE_BYTES))) return 'another secret';
    const record = unpack(packed);
    if (record) this.#last = { body, record };
    return record;
  }

  /** Covers the key, so that one application's record cannot pass for another's. */
  #sign(packed: Buffer): Buffer {
    if (this.#secret === undefined) return Buffer.alloc(0);
    return createHmac('sha256', this.#secret).update(this.#key).update(packed).digest();
  }
}

function unpack(packed: Buffer): FleetRecord | undefined {
  try {
    const record = JSON.parse(inflateRawSync(packed, { maxOutputLength: MAX_TEXT_BYTES }).toString());
    return isRecord(record) ? record : undefined;
  } catch {
    return undefined;
  }
}

const areTexts = (values: readonly unknown[]): boolean =>
  Array.isArray(values) && values.every((value) => typeof value === 'string');
const areNumbers = (...values: number[]): boolean => values.every((value) => Number.isFinite(value) && value >= 0);
const isSide = ({ url, ring, voucher = '', ejected = [] }: Side): boolean =>
  areTexts([url, ring, voucher]) && areTexts(ejected);
const isProposal = (side: Proposal): boolean =>
  isSide(side) && areNumbers(side.announceForMs, side.switchForMs) && isSide(side.wished ?? side);
const isReturn = ({ id, epoch, since, count }: Return): boolean => areTexts([id]) && areNumbers(epoch, since, count);
const isLink = (link: Link): boolean =>
  isProposal(link) && areNumbers(link.epoch, link.since) && areTexts(link.gone) && (link.returns ?? []).every(isReturn);

/** It may throw on a value of another shape. */
function isRecord(record: FleetRecord): boolean {
  const { generation, epoch, revision, leaseMs, phaseSince, floor, assertedAt, links, phase, next, rivals } = record;
  return (
    areNumbers(generation, epoch, revision, leaseMs, phaseSince, floor, assertedAt) &&
    isViewLease(leaseMs) &&
    [[record.id], record.struck, record.rings, record.inherited ?? []].every(areTexts) &&
    [undefined, ...PHASES].includes(phase) &&
    [undefined, 'draft', 'restored', 'reset'].includes(record.pending) &&
    (!record.abandoned || phase === 'announce') &&
    links.length >= (phase ? 2 : 1) &&
    links.length <= MAX_FENCES + 2 &&
    links.every(isLink) &&
    areNumbers(record.clears ?? 0, record.newsSince ?? 0, record.newsEnded ?? 0) &&
    areNumbers(record.ejects?.afterMs ?? 0, record.ejects?.from ?? 0) &&
    [record.clearable ?? [], record.filtered ?? []].every(areTexts) &&
    (record.cleared ?? []).every((each) => areTexts([each.path]) && areNumbers(each.epoch, each.since)) &&
    (next === undefined || isProposal(next)) &&
    [rivals ?? [], record.replaced ?? []].every((sides) => sides.every(isSide))
  );
}
