import { isAnyArrayBuffer } from 'node:util/types';

/** What a number, a boolean, a reference or an empty object counts for. */
const WORD_BYTES = 8;

/**
 * The bytes of data that `value` holds: UTF-8 length for text, byte length for binary data, and for anything else a
 * word plus its contents. An object counts once, however often it is reached. It is not a measure of the heap.
 */
export function estimateSize(value: unknown): number {
  const flat = flatSize(value);
  if (flat !== undefined) return flat;
  let bytes = 0;
  // A set visits what is added while it is being iterated, so cycles end and depth needs no stack.
  const containers = new Set([value as object]);
  for (const container of containers) {
    bytes += WORD_BYTES;
    for (const part of partsOf(container)) {
      const partBytes = flatSize(part);
      if (partBytes === undefined) containers.add(part as object);
      else bytes += partBytes;
    }
  }
  return bytes;
}

/** `undefined` for a value that holds others. */
function flatSize(value: unknown): number | undefined {
  if (typeof value === 'string') return Buffer.byteLength(value);
  if (typeof value !== 'object' || value === null) return WORD_BYTES;
  return ArrayBuffer.isView(value) || isAnyArrayBuffer(value) ? value.byteLength : undefined;
}

function partsOf(container: object): Iterable<unknown> {
  if (container instanceof Set) return container;
  if (container instanceof Map) return [...container.keys(), ...container.values()];
  if (Array.isArray(container)) return Object.values(container);
  return [...Object.keys(container), ...Object.values(container)];
}
