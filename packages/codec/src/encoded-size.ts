import { RingwayError } from '@ringway/contract';
import { builtInOf } from './built-ins.ts';

/** A value may grow to this many bytes when its shared parts are written out, or else by `MAX_GROWTH` times. */
const ALWAYS_ALLOWED_BYTES = 64 * 1024 * 1024;
const MAX_GROWTH = 8;
/** Most values are small and shallow, and are measured without remembering their parts. */
const PLAIN_OBJECTS = 4096;
const PLAIN_DEPTH = 64;

/**
 * Refuses a value that would explode. An encoder writes a shared part once for each path to it, so an array that
 * holds another twice, 40 levels deep, fills any memory before its size could be checked.
 */
export function checkEncodedSize(value: unknown): void {
  if (typeof value !== 'object') return;
  const gauge = new Gauge();
  const bytes = gauge.measure(value, 0);
  if (bytes <= Math.max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * gauge.distinctBytes)) return;
  const message = `The value cannot be cached: it repeats shared parts so often that it would take ${bytes} bytes or more`;
  throw new RingwayError('VALUE_TOO_LARGE', message);
}

/** Finds the least that a value's encoding can take, in time that does not depend on how much of it is shared. */
class Gauge {
  distinctBytes = 0;
  #objects = 0;
  #sizes: Map<object, number> | undefined;

  measure(value: unknown, depth: number): number {
    if (typeof value !== 'object' || value === null) return this.#leaf(typeof value === 'string' ? value.length : 0);
    if (ArrayBuffer.isView(value)) return this.#leaf(value.byteLength);
    if (++this.#objects > PLAIN_OBJECTS || depth > PLAIN_DEPTH) this.#sizes ??= new Map();
    const known = this.#sizes?.get(value);
    if (known !== undefined) return known;
    // A cycle ends here, and the encoder reports it.
    this.#sizes?.set(value, 0);
    let bytes = this.#leaf(0);
    for (const part of partsOf(value)) bytes += this.measure(part, depth + 1);
    this.#sizes?.set(value, bytes);
    return bytes;
  }

  #leaf(length: number): number {
    this.distinctBytes += length + 1;
    return length + 1;
  }
}

function partsOf(value: object): Iterable<unknown> {
  if (Array.isArray(value)) return Object.values(value);
  const builtIn = Object.getPrototypeOf(value) === Object.prototype ? undefined : builtInOf(value);
  const fields = typeof (value as { toJSON?: unknown }).toJSON === 'function' ? [] : Object.values(value);
  if (builtIn === 'Set') return [...(value as Set<unknown>), ...fields];
  if (builtIn === 'Map') return [...(value as Map<unknown, unknown>)].flat().concat(fields);
  return builtIn === 'Error'
    ? [...new Set([(value as Error).cause, (value as AggregateError).errors, ...fields])]
    : fields;
}
