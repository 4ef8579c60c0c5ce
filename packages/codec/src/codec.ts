import { isDeepStrictEqual, types } from 'node:util';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { describeThrown, RingwayError } from '@ringway/contract';
import type { ClassList, Codec, CodecName, Schema } from '@ringway/options';
import { Packr } from 'msgpackr';
import { checkJson, checkMessagePack, HARMLESS_BYTES } from './decoded-size.ts';
import { ClassMismatch, refusal, unreadable } from './errors.ts';
import { JsonWalk } from './json-walk.ts';
import { MsgpackWalk } from './msgpack-walk.ts';
import { isPlain } from './screen.ts';
import { unpackFrom } from './unpack.ts';
import { Unwrapper, Wrap } from './wrappers.ts';

/** The settings that say how a value is written and read. */
export interface Encoding {
  readonly codec: CodecName | Codec;
  readonly compressAbove: number;
  readonly classes: ClassList;
  /** The codec does not apply it, but leaves to it what an instance loses. */
  readonly schema: Schema | undefined;
}

/** An encoded value. */
export interface Payload {
  readonly bytes: Uint8Array;
  readonly codec: number;
  readonly compressed: boolean;
}

/** A payload at the end of a larger buffer, where it is decoded without a copy or a view. */
export interface Stored {
  readonly bytes: Buffer;
  readonly payloadStart: number;
  readonly codec: number;
  readonly compressed: boolean;
}

/** The numbers are stored. `wrapped` is MessagePack that holds wrappers, so only its readers pay to look for them. */
const CODEC_ID = { msgpack: 1, json: 2, wrapped: 3, classed: 4, own: 255 } as const;

/** The payload of the codec `classed`, the only one that may hold the wrappers above `typedArray`. */
type Classed = [classNames: readonly string[], wrapped: boolean, value: unknown];
const NO_NAMES: readonly string[] = [];

/** The most that a compressed payload may grow to. A larger one is left uncompressed. */
const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

/** Compression must bring a payload down to this share, or it is not worth inflating on every hit. */
const WORTHWHILE_SHARE = 0.9;

const packr = new Packr({
  moreTypes: true,
  useBigIntExtension: true,
  writeFunction() {
    throw refusal('it holds a function');
  },
});

/** Throws `INVALID_VALUE` or `VALUE_TOO_LARGE` if the value cannot be cached. */
export function encodeValue(value: unknown, encoding: Encoding): Payload {
  const payload = serialize(value, encoding);
  const { bytes } = payload;
  if (bytes.length <= encoding.compressAbove || bytes.length > MAX_INFLATED_BYTES) return payload;
  const deflated = deflateRawSync(bytes, { level: 1 });
  const worthwhile = deflated.length <= bytes.length * WORTHWHILE_SHARE;
  return worthwhile ? { bytes: deflated, codec: payload.codec, compressed: true } : payload;
}

function serialize(value: unknown, encoding: Encoding): Payload {
  const { codec } = encoding;
  try {
    if (value === undefined) throw refusal('it is undefined, which stands for "does not exist"');
    if (codec === 'msgpack') return toMessagePack(value, encoding);
    return codec === 'json' ? toJson(value, encoding) : toOwnFormat(value, codec);
  } catch (cause) {
    if (cause instanceof RingwayError && cause.code === 'VALUE_TOO_LARGE') throw cause;
    const tooDeep = cause instanceof RangeError && /call stack/.test(cause.message);
    const reason = tooDeep ? 'it is circular or nested too deeply' : describeThrown(cause);
    throw new RingwayError('INVALID_VALUE', `The value cannot be cached: ${reason}`, { cause });
  }
}

/** It takes the lowest codec that can hold the value, so that as many releases as possible can read it. */
function toMessagePack(value: unknown, { classes, schema }: Encoding): Payload {
  const walk = isPlain(value, false) ? undefined : new MsgpackWalk(classes, Boolean(schema));
  const prepared = walk ? walk.visit(value) : value;
  const highestWrapper = walk?.highestWrapper ?? -1;
  const wrapped = highestWrapper >= 0;
  if (classes.size === 0 && highestWrapper <= Wrap.typedArray) {
    return { bytes: packr.pack(prepared), codec: wrapped ? CODEC_ID.wrapped : CODEC_ID.msgpack, compressed: false };
  }
  const classed: Classed = [[...classes.keys()], wrapped, prepared];
  return { bytes: packr.pack(classed), codec: CODEC_ID.classed, compressed: false };
}

/** What JSON text would lose is stored as MessagePack, with JSON's types for the rest. */
function toJson(value: unknown, encoding: Encoding): Payload {
  const { classes, schema } = encoding;
  const walk = isPlain(value, true) && classes.size === 0 ? undefined : new JsonWalk(classes, Boolean(schema));
  const prepared = walk ? walk.visit(value) : value;
  if (prepared === undefined) throw refusal('its toJSON() gave undefined');
  if (classes.size > 0 || walk?.fitsText === false) return toMessagePack(prepared, encoding);
  return { bytes: Buffer.from(JSON.stringify(prepared)), codec: CODEC_ID.json, compressed: false };
}

function toOwnFormat(value: unknown, codec: Codec): Payload {
  if (types.isPromise(value)) throw refusal('it is a promise; await it first');
  const encoded = codec.encode(value);
  if (typeof encoded !== 'string' && !types.isUint8Array(encoded)) {
    throw refusal('the codec gave neither bytes nor a string');
  }
  return { bytes: Buffer.from(encoded), codec: CODEC_ID.own, compressed: false };
}

/** Whether two decoded values are equal. A listed class is compared as it is stored, since its fields may be private. */
export function isSameValue(one: unknown, other: unknown, { codec, classes }: Encoding): boolean {
  if (classes.size === 0 || typeof codec !== 'string') return isDeepStrictEqual(one, other);
  return isDeepStrictEqual(new MsgpackWalk(classes, true).visit(one), new MsgpackWalk(classes, true).visit(other));
}

/** The payload's bytes, inflated if need be. Throws if they are corrupt. */
export function plainPayload({ bytes, payloadStart, compressed }: Stored): Buffer {
  const payload = bytes.subarray(payloadStart);
  return compressed ? inflateRawSync(payload, { maxOutputLength: MAX_INFLATED_BYTES }) : payload;
}

/**
 * A new copy of the value. The built-in codecs are read whatever `codec` is. Throws a `ClassMismatch` if it was
 * written for other `classes`, and another error if it cannot be read.
 */
export function decodeValue(stored: Stored, { codec, classes }: Encoding): unknown {
  switch (stored.codec) {
    case CODEC_ID.msgpack:
      requireClasses(NO_NAMES, classes);
      return unpack(stored);
    case CODEC_ID.json:
      requireClasses(NO_NAMES, classes);
      return JSON.parse(checkJson(plainPayload(stored)).toString());
    case CODEC_ID.wrapped:
      requireClasses(NO_NAMES, classes);
      return new Unwrapper(NO_NAMES, classes).unwrap(unpack(stored));
    case CODEC_ID.classed: {
      const [names, wrapped, value] = unpack(stored) as Classed;
      requireClasses(names, classes);
      return wrapped ? new Unwrapper(names, classes).unwrap(value) : value;
    }
    default:
      if (stored.codec !== CODEC_ID.own || typeof codec === 'string')
        throw unreadable('it was written by another codec');
      return codec.decode(Buffer.from(plainPayload(stored)));
  }
}

function unpack(stored: Stored): unknown {
  return stored.compressed || stored.bytes.length > HARMLESS_BYTES
    ? unpackFrom(checkMessagePack(plainPayload(stored)), 0)
    : unpackFrom(stored.bytes, stored.payloadStart);
}

/** A writer that lacked a class may have stored its instances as text or as plain objects, and nothing shows where. */
function requireClasses(written: readonly string[], classes: ClassList): void {
  if (classes.size === 0) return;
  for (const name of classes.keys()) {
    if (!written.includes(name)) throw new ClassMismatch(`it was written without the class ${name}`);
  }
}
