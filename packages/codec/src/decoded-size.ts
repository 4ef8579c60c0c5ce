import { getHeapStatistics } from 'node:v8';
import { unreadable } from './errors.ts';

/** Roughly what the heap spends on a decoded `Map`, on any other object or array, and on a slot in one. */
const MAP_BYTES = 200;
const OBJECT_BYTES = 56;
const SLOT_BYTES = 8;

/** One value may take a third of the heap: arrays need as much again while they grow. */
const BUDGET_BYTES = getHeapStatistics().heap_size_limit / 3;

/** No payload of up to this many bytes can pass the budget, so it is decoded unseen. */
export const HARMLESS_BYTES = BUDGET_BYTES / (MAP_BYTES + SLOT_BYTES);

/** For each MessagePack type from 0xC4 to 0xDF: the bytes of its length field, and its other bytes. */
const LENGTH_BYTES = [1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 0, 0, 0, 0];
const FIXED_BYTES = [0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, 0, 0, 0, 2, 4, 2, 4];

/** Throws on MessagePack that would not fit the heap. One byte of it can stand for a whole `Map`. */
export function checkMessagePack(bytes: Buffer): Buffer {
  let heapBytes = 0;
  for (let at = bytes.length > HARMLESS_BYTES ? 0 : bytes.length; at < bytes.length; ) {
    const type = bytes[at++] as number;
    heapBytes += SLOT_BYTES + objectBytesOf(type);
    if (heapBytes > BUDGET_BYTES) throw tooLargeToDecode();
    if (type >= 0xa0 && type <= 0xbf) at += type - 0xa0;
    if (type < 0xc4 || type > 0xdf) continue;
    const lengthBytes = LENGTH_BYTES[type - 0xc4] as number;
    at += (lengthBytes && lengthBytes + bytes.readUIntBE(at, lengthBytes)) + (FIXED_BYTES[type - 0xc4] as number);
  }
  return bytes;
}

/** msgpackr uses 0x40 to 0x7F for records. */
function objectBytesOf(type: number): number {
  if ((type >= 0x80 && type <= 0x8f) || type === 0xde || type === 0xdf) return MAP_BYTES;
  const isObject = (type >= 0x40 && type <= 0x9f) || (type >= 0xc4 && type <= 0xc9) || (type >= 0xd4 && type <= 0xdd);
  return isObject ? OBJECT_BYTES : 0;
}

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** The same for JSON. */
export function checkJson(bytes: Buffer): Buffer {
  let heapBytes = 0;
  let inString = false;
  for (let at = bytes.length > HARMLESS_BYTES ? 0 : bytes.length; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) at++;
    else if (!inString)
      heapBytes += byte === BRACE || byte === BRACKET ? OBJECT_BYTES : byte === COMMA ? SLOT_BYTES : 0;
    if (heapBytes > BUDGET_BYTES) throw tooLargeToDecode();
  }
  return bytes;
}

function tooLargeToDecode(): Error {
  return unreadable("its value would take over a third of this process's heap");
}
