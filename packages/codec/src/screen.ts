import { countFields } from './built-ins.ts';
import { checkEncodedSize } from './encoded-size.ts';

/** A value of more objects may repeat its parts, and a deeper one may be circular. */
const FEW_OBJECTS = 4096;
const MAX_OBJECTS = 2 ** 30;
const MAX_DEPTH = 64;

/**
 * A plain value is made only of what a built-in codec writes as it is: plain objects, arrays, text, numbers, dates
 * and buffers. Most values are, and need no walk. Throws `VALUE_TOO_LARGE` if the value, plain or not, would explode.
 */
export function isPlain(value: unknown, json: boolean): boolean {
  if (allowanceAfter(value, FEW_OBJECTS, 0, json) >= 0) return true;
  checkEncodedSize(value);
  return allowanceAfter(value, MAX_OBJECTS, 0, json) >= 0;
}

export function isJsonNumber(value: number): boolean {
  return Number.isFinite(value) && !Object.is(value, -0);
}

/** How many more objects may follow this value. Negative if it is not plain. */
function allowanceAfter(value: unknown, allowance: number, depth: number, json: boolean): number {
  if (typeof value !== 'object') return isPlainPrimitive(value, json) ? allowance : -1;
  if (value === null) return allowance;
  if (depth > MAX_DEPTH) return -1;
  let left = allowance - 1;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) {
    for (const name in value) {
      if (left < 0 || name === 'toJSON' || name === '__proto__' || !name.isWellFormed()) return -1;
      left = allowanceAfter((value as Record<string, unknown>)[name], left, depth + 1, json);
    }
    return left;
  }
  if (prototype === Array.prototype) {
    const items = value as unknown[];
    for (let at = 0; at < items.length && left >= 0; at++) left = allowanceAfter(items[at], left, depth + 1, json);
    return left >= 0 && countFields(items) === 0 ? left : -1;
  }
  if (prototype !== Date.prototype) return prototype === Buffer.prototype ? left : -1;
  for (const _field in value) return -1;
  return left;
}

function isPlainPrimitive(value: unknown, json: boolean): boolean {
  if (typeof value === 'string') return json || value.isWellFormed();
  if (typeof value === 'number') return json ? isJsonNumber(value) : !Object.is(value, -0);
  return typeof value === 'bigint' ? !json : typeof value !== 'function' && typeof value !== 'symbol';
}
