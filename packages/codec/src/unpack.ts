import { Unpackr } from 'msgpackr';

/** How msgpackr opens the definition of a value's first record, and the byte that would stand for a known one. */
const DEFINITION = [0xd4, 0x72, 0x40] as const;
const FIRST_RECORD = 0x40;

/** In a larger payload, the first definition is too small a part to matter. */
const MAX_BYTES = 1024;
const SLOTS = 256;
/** A shape costs a compilation, so objects that are used as dictionaries must not keep pushing others out. */
const SIGHTINGS_TO_LEARN = 16;

interface Shape {
  readonly definition: Buffer;
  readonly names: string[];
  /** What `unpackr` knows. A value with over 64 shapes defines the first one anew, and so overwrites `names` here. */
  readonly structures: string[][];
  readonly unpackr: Unpackr;
}

const DATE_EXTENSION = 0xff;

const scratch = copyingViews(Buffer.allocUnsafeSlow(MAX_BYTES));
const shapes = new Array<Shape | undefined>(SLOTS).fill(undefined);
const sightings = new Uint8Array(SLOTS);
const general = new Unpackr({ copyBuffers: true });
let isScratchInUse = false;

/**
 * Decodes the MessagePack from `start` on. Each value spells out its field names, and reading those is over half the
 * cost of a small one. So a value that opens with familiar names goes without them to a decoder that has them already.
 */
export function unpackFrom(bytes: Buffer, start: number): unknown {
  const { length } = bytes;
  const shape = length - start <= MAX_BYTES && !isScratchInUse ? shapeAt(bytes, start) : undefined;
  if (!shape) return general.unpack(copyingViews(bytes.subarray(start)));
  let size = 0;
  scratch[size++] = FIRST_RECORD;
  for (let at = start + shape.definition.length; at < length; at++) scratch[size++] = bytes[at] as number;
  shape.structures[0] = shape.names;
  isScratchInUse = true;
  try {
    return shape.unpackr.unpack(scratch, size);
  } finally {
    isScratchInUse = false;
  }
}

/** An application's extension may keep the bytes that it is given, which other callers share or the next decode overwrites. */
function copyingViews(source: Buffer): Buffer {
  source.subarray = copyUnlessDate;
  return source;
}

function copyUnlessDate(this: Buffer, start = 0, end?: number): Buffer {
  const view: Buffer = Buffer.prototype.subarray.call(this, start, end);
  return this[start - 1] === DATE_EXTENSION ? view : Buffer.from(view);
}

/** `undefined` unless the bytes open with a familiar definition, of up to 255 short names. */
function shapeAt(bytes: Buffer, start: number): Shape | undefined {
  if (bytes[start] !== DEFINITION[0] || bytes[start + 1] !== DEFINITION[1] || bytes[start + 2] !== DEFINITION[2]) {
    return undefined;
  }
  const list = bytes[start + 3] ?? 0;
  const isLong = list === 0xdc && bytes[start + 4] === 0;
  if (!isLong && list >> 4 !== 0x9) return undefined;
  let end = start + (isLong ? 6 : 4);
  let hash = 0;
  for (let left = isLong ? (bytes[start + 5] ?? 0) : list & 0xf; left > 0; left--) {
    const name = bytes[end] ?? 0;
    if (name >> 5 !== 0x5) return undefined;
    end += 1 + (name & 0x1f);
    hash = (Math.imul(hash + name, 31) + (bytes[end - 1] ?? 0)) | 0;
  }
  const slot = (hash ^ (hash >>> 8)) & (SLOTS - 1);
  const known = shapes[slot];
  if (known && startsWith(bytes, start, known.definition)) {
    sightings[slot] = 0;
    return known;
  }
  sightings[slot] = ((sightings[slot] as number) + 1) % SIGHTINGS_TO_LEARN;
  if (sightings[slot] > 0 || end > bytes.length) return undefined;
  shapes[slot] = learn(Buffer.copyBytesFrom(bytes, start, end - start));
  return shapes[slot];
}

function startsWith(bytes: Buffer, start: number, definition: Buffer): boolean {
  for (let at = definition.length - 1; at >= 0; at--) if (bytes[start + at] !== definition[at]) return false;
  return true;
}

function learn(definition: Buffer): Shape {
  const names: string[] = general.unpack(definition, { start: DEFINITION.length });
  const structures = [names];
  return { definition, names, structures, unpackr: new Unpackr({ copyBuffers: true, structures }) };
}
