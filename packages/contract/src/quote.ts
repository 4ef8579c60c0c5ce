import { inspect } from 'node:util';

/** A wrong value, for a message. Objects and URLs are only named, since they may hold a password or a private key. */
export function quoteValue(value: unknown): string {
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'object' && value !== null) return 'an object';
  if (typeof value === 'string' && /@|:\/\//.test(value)) return 'a URL';
  return inspect(value, { maxStringLength: 80 });
}
