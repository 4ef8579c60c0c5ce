import { types } from 'node:util';

/** The built-in classes whose content is not in their fields. */
export type BuiltIn = 'Map' | 'Set' | 'Date' | 'RegExp' | 'Error' | 'ArrayBuffer' | 'view';

/** `instanceof` sees through a proxy, and `util.types` knows the objects of other realms, such as Jest's. */
export function builtInOf(value: object): BuiltIn | undefined {
  if (ArrayBuffer.isView(value)) return 'view';
  if (value instanceof Map || types.isMap(value)) return 'Map';
  if (value instanceof Set || types.isSet(value)) return 'Set';
  if (value instanceof Date || types.isDate(value)) return 'Date';
  if (value instanceof RegExp || types.isRegExp(value)) return 'RegExp';
  if (value instanceof Error || types.isNativeError(value) || value instanceof DOMException) return 'Error';
  return types.isAnyArrayBuffer(value) ? 'ArrayBuffer' : undefined;
}
