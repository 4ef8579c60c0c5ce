import { types } from 'node:util';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { messageOf, RingwayError } from '@ringway/contract';
import type { Codec, CodecName } from '@ringway/options';
import { Packr } from 'msgpackr';
import { checkJson, checkMessagePack, HARMLESS_BYTES } from './decoded-size.ts';
import { JsonWalk } from './json-walk.ts';
import { MsgpackWalk } from './msgpack-walk.ts';
import { screen } from './screen.ts';
import { unwrap } from './wrappers.ts';

/** The settings that say how a value is written and read. */
export interface Encoding {
  readonly codec: CodecName | Codec;
  readonly compressAbove: number;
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
const CODEC_ID = { msgpack: 1, json: 2, wrapped: 3, own: 255 } as const;

/** The most that a compressed payload may grow to. A larger one is left uncompressed. */
const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

/** Compression must bring a payload down to this share, or it is not worth inflating on every hit. */
const WORTHWHILE_SHARE = 0.9;

const packr = new Packr({
  moreTypes: true,
  useBigIntExtension: true,
  copyBuffers: true,
  writeFunction() {
    throw new TypeError('it holds a function');
  },
});

/** Throws `INVALID_VALUE` or `VALUE_TOO_LARGE` if the value cannot be cached. */
export function encodeValue(value: unknown, { codec, compressAbove }: Encoding): Payload {
  const payload = serialize(value, codec);
  const { bytes } = payload;
  if (bytes.length <= compressAbove || bytes.length > MAX_INFLATED_BYTES) return payload;
  const deflated = deflateRawSync(bytes, { level: 1 });
  const worthwhile = deflated.length <= bytes.length * WORTHWHILE_SHARE;
  return worthwhile ? { bytes: deflated, codec: payload.codec, compressed: true } : payload;
}

function serialize(value: unknown, codec: CodecName | Codec): Payload {
  try {
    if (value === undefined) throw new TypeError('it is undefined, which stands for "does not exist"');
    if (codec === 'msgpack') return toMessagePack(value);
    return codec === 'json' ? toJson(value) : toOwnFormat(value, codec);
  } catch (cause) {
    if (cause instanceof RingwayError && cause.code === 'VALUE_TOO_LARGE') throw cause;
    const tooDeep = cause instanceof RangeError && /call stack/.test(cause.message);
    const reason = tooDeep ? 'it is circular or nested too deeply' : messageOf(cause);
    throw new RingwayError('INVALID_VALUE', `The value cannot be cached: ${reason}`, { cause });
  }
}

function toMessagePack(value: unknown): Payload {
  if (screen(value, true) === 'plain') return { bytes: packr.pack(value), codec: CODEC_ID.msgpack, compressed: false };
  const walk = new MsgpackWalk();
  const bytes = packr.pack(walk.visit(value));
  return { bytes, codec: walk.wrapped ? CODEC_ID.wrapped : CODEC_ID.msgpack, compressed: false };
}

function toJson(value: unknown): Payload {
  const text = JSON.stringify(screen(value, false) === 'plain' ? value : new JsonWalk().visit(value));
  if (text === undefined) throw new TypeError('its toJSON() gave undefined');
  return { bytes: Buffer.from(text), codec: CODEC_ID.json, compressed: false };
}

function toOwnFormat(value: unknown, codec: Codec): Payload {
  if (types.isPromise(value)) throw new TypeError('it is a promise; await it first');
  const encoded = codec.encode(value);
  if (typeof encoded !== 'string' && !types.isUint8Array(encoded)) {
    throw new TypeError('the codec gave neither bytes nor a string');
  }
  return { bytes: Buffer.from(encoded), codec: CODEC_ID.own, compressed: false };
}

/** The payload's bytes, inflated if need be. Throws if they are corrupt. */
export function plainPayload({ bytes, payloadStart, compressed }: Stored): Buffer {
  const payload = bytes.subarray(payloadStart);
  return compressed ? inflateRawSync(payload, { maxOutputLength: MAX_INFLATED_BYTES }) : payload;
}

/** A new copy of the value. The built-in codecs are read whatever `codec` is. Throws if it cannot be read. */
export function decodeValue(stored: Stored, { codec }: Encoding): unknown {
  switch (stored.codec) {
    case CODEC_ID.msgpack:
      return stored.compressed || stored.bytes.length > HARMLESS_BYTES
        ? packr.unpack(checkMessagePack(plainPayload(stored)))
        : packr.unpack(stored.bytes, { start: stored.payloadStart });
    case CODEC_ID.json:
      return JSON.parse(checkJson(plainPayload(stored)).toString());
    case CODEC_ID.wrapped:
      return unwrap(packr.unpack(checkMessagePack(plainPayload(stored))));
    default:
      if (stored.codec !== CODEC_ID.own || typeof codec === 'string')
        throw new Error('it was written by another codec');
      return codec.decode(Buffer.from(plainPayload(stored)));
  }
}
