import { checkEncodedSize } from './encoded-size.ts';

/** A value of more objects may repeat its parts, and a deeper one may be circular. */
const FEW_OBJECTS = 4096;
const MAX_OBJECTS = 2 ** 30;
const MAX_DEPTH = 64;

/**
 * A plain value is made only of what a built-in codec writes as it is: plain objects, arrays, text, numbers, dates
 * and buffers, and with `bigInts` those too. Most values are, and for a small one this allocates nothing.
 * Throws `VALUE_TOO_LARGE` if the value, plain or not, would explode.
 */
export function screen(value: unknown, bigInts: boolean): 'plain' | 'unusual' {
  if (allowanceAfter(value, FEW_OBJECTS, 0, bigInts) >= 0) return 'plain';
  checkEncodedSize(value);
  return allowanceAfter(value, MAX_OBJECTS, 0, bigInts) >= 0 ? 'plain' : 'unusual';
}

/** How many more objects may follow this value. Negative if it is not plain. */
function allowanceAfter(value: unknown, allowance: number, depth: number, bigInts: boolean): number {
  if (typeof value !== 'object') {
    const fits = typeof value === 'bigint' ? bigInts : typeof value !== 'function' && typeof value !== 'symbol';
    return fits ? allowance : -1;
  }
  if (value === null) return allowance;
  if (depth > MAX_DEPTH) return -1;
  let left = allowance - 1;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) {
    for (const name in value) {
      if (left < 0 || name === 'toJSON' || name === '__proto__') return -1;
      left = allowanceAfter((value as Record<string, unknown>)[name], left, depth + 1, bigInts);
    }
    return left;
  }
  if (prototype === Array.prototype) {
    const items = value as unknown[];
    for (let at = 0; at < items.length && left >= 0; at++) left = allowanceAfter(items[at], left, depth + 1, bigInts);
    return left;
  }
  return prototype === Date.prototype || prototype === Buffer.prototype ? left : -1;
}
