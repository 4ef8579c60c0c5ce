import { inspect, types } from 'node:util';
import { RingwayError } from './errors.ts';

// Messages end up in logs, so they hold no key, no cached value and no secret. These say what may be said instead.

const IDENTIFIER = /^[\p{ID_Start}_$][\p{ID_Continue}$]{0,39}$/u;

/** What kind of thing an argument is. One in the wrong place may be a password or a value. */
export function kindOf(value: unknown): string {
  if (value === undefined || value === null || typeof value === 'boolean') return String(value);
  if (typeof value === 'string') return /@|:\/\//.test(value) ? 'a URL' : value === '' ? 'empty text' : 'text';
  if (typeof value === 'object') return Array.isArray(value) ? 'an array' : 'an object';
  return `a ${typeof value}`;
}

/** A wrong setting of an option that takes a number or a word. An object or a URL may hold a secret, and is only named. */
export function quoteValue(value: unknown): string {
  const kind = kindOf(value);
  return typeof value === 'object' || kind === 'a URL' ? kind : inspect(value, { maxStringLength: 80 });
}

/** One step of the path to a part of a value. A name that no program would give a field is data, such as an address. */
export function quoteField(name: unknown): string {
  if (typeof name === 'number') return `[${name}]`;
  return typeof name === 'string' && IDENTIFIER.test(name) ? `.${name}` : '[…]';
}

/** The class, code and place of an error from the application or a library. Its message may quote the key or the row. */
export function describeThrown(thrown: unknown): string {
  if (thrown instanceof RingwayError) return thrown.message;
  if (!(thrown instanceof Error) && !types.isNativeError(thrown)) return kindOf(thrown);
  const { name, code, message, stack } = thrown as NodeJS.ErrnoException;
  const shownCode = typeof code === 'string' && /^[A-Z\d_]{1,40}$/.test(code) ? ` ${code}` : '';
  const place = /^ +(at .*:\d+\)?)$/m.exec(String(stack).replace(message, ''))?.[1];
  return `${name}${shownCode}${place ? ` ${place}` : ''}`;
}
