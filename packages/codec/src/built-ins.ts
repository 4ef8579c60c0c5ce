import { types } from 'node:util';

/** The built-in classes whose content is not in their fields. */
export type BuiltIn = 'Array' | 'Map' | 'Set' | 'Date' | 'RegExp' | 'Error' | 'ArrayBuffer' | 'view';

/** `instanceof` sees through a proxy, and `util.types` knows the objects of other realms, such as Jest's. */
export function builtInOf(value: object): BuiltIn | undefined {
  if (Array.isArray(value)) return 'Array';
  if (ArrayBuffer.isView(value)) return 'view';
  if (value instanceof Map || types.isMap(value)) return 'Map';
  if (value instanceof Set || types.isSet(value)) return 'Set';
  if (value instanceof Date || types.isDate(value)) return 'Date';
  if (value instanceof RegExp || types.isRegExp(value)) return 'RegExp';
  if (value instanceof Error || types.isNativeError(value) || value instanceof DOMException) return 'Error';
  return types.isAnyArrayBuffer(value) ? 'ArrayBuffer' : undefined;
}

/** How many fields an array has beside its items. It lists no keys, which would make a string of each index. */
export function countFields(items: readonly unknown[]): number {
  let count = Object.values(items).length;
  for (let at = 0; at < items.length; at++) if (at in items) count--;
  return count;
}

/** Those fields, such as the `index` of a match. */
export function fieldsOfArray(items: readonly unknown[]): [string, unknown][] {
  const count = countFields(items);
  return count > 0 ? Object.entries(items).slice(-count) : [];
}
