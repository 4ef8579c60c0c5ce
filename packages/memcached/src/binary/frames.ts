import { type Chunk, Output } from '@ringway/wire';
import { type Command, tagAfter, type Verb } from '../command.ts';

export const HEADER_BYTES = 24;
export const REQUEST_MAGIC = 0x80;
export const RESPONSE_MAGIC = 0x81;
const DECREMENT = 0x06;
/** As a counter's expiry: do not create it. */
const MUST_EXIST = 0xffffffff;

/** A read is a GETK. memcached gathers its misses with other replies, but gives each miss of a GET a write of its own. */
const OPCODES: Partial<Record<Verb, number>> = {
  get: 0x0c,
  peek: 0x0c,
  set: 0x01,
  overwrite: 0x01,
  add: 0x02,
  delete: 0x04,
  count: 0x05,
  ping: 0x0a,
  stats: 0x10,
  touch: 0x1c,
  login: 0x21,
};

export function opcodeOf({ verb, operands }: Command): number {
  return verb === 'count' && (operands.delta ?? 0) < 0 ? DECREMENT : (OPCODES[verb] as number);
}

const USUAL_FRAME_BYTES = 72;

/** The start of a frame is made here and then copied out. Each verb uses as much of it as its extras need. */
const START = Buffer.alloc(HEADER_BYTES + 20);
const FIELDS = new DataView(START.buffer, START.byteOffset, START.length);
const [BARE, TOUCHING, STORING] = [0, 4, 8].map((extras) => START.subarray(0, HEADER_BYTES + extras)) as [
  Buffer,
  Buffer,
  Buffer,
];

/** The frames of a batch, tagged from `firstTag` on. memjs would allocate five buffers for each. */
export function encodeFrames(commands: readonly Command[], firstTag: number): Chunk[] {
  const out = new Output(commands, USUAL_FRAME_BYTES);
  let tag = firstTag;
  for (const command of commands) {
    const { key, size, operands } = command;
    const keyBytes = Buffer.byteLength(key);
    const start = withExtras(command);
    const extrasBytes = start.length - HEADER_BYTES;
    FIELDS.setUint8(0, REQUEST_MAGIC);
    FIELDS.setUint8(1, opcodeOf(command));
    FIELDS.setUint16(2, keyBytes);
    FIELDS.setUint8(4, extrasBytes);
    FIELDS.setUint32(8, extrasBytes + keyBytes + size);
    FIELDS.setUint32(12, tag);
    FIELDS.setBigUint64(16, operands.cas === undefined ? 0n : BigInt(operands.cas));
    out.bytes(start).text(key);
    if (operands.value !== undefined) out.value(operands.value);
    tag = tagAfter(tag);
  }
  return out.finish();
}

/** Writes the command's extras, and gives the part of `START` that ends with them. */
function withExtras({ verb, operands }: Command): Buffer {
  switch (verb) {
    case 'set':
    case 'overwrite':
    case 'add':
      FIELDS.setUint32(HEADER_BYTES, operands.flags ?? 0);
      FIELDS.setUint32(HEADER_BYTES + 4, operands.expiry ?? 0);
      return STORING;
    case 'touch':
      FIELDS.setUint32(HEADER_BYTES, operands.expiry ?? 0);
      return TOUCHING;
    case 'count': {
      const { delta = 0, expiry = MUST_EXIST } = operands;
      FIELDS.setBigUint64(HEADER_BYTES, BigInt(Math.abs(delta)));
      FIELDS.setBigUint64(HEADER_BYTES + 8, BigInt(Math.max(delta, 0)));
      FIELDS.setUint32(HEADER_BYTES + 16, expiry);
      return START;
    }
    default:
      return BARE;
  }
}
