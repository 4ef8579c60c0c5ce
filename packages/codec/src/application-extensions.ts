import { Packr } from 'msgpackr';

const packr = new Packr();
const TRUE = 0xc3;

/** msgpackr has no way to remove an extension, so a yes stays true. */
const extended = new WeakSet<object>();

/**
 * Whether the application has told msgpackr, with `addExtension`, how to write the objects that have this prototype.
 * msgpackr does not list its extensions, but only one of the application's wins over a `toJSON`.
 */
export function hasApplicationExtension(prototype: object): boolean {
  if (extended.has(prototype)) return true;
  const probe = Object.create(prototype, { constructor: { value: undefined }, toJSON: { value: () => true } });
  try {
    if (packr.pack(probe)[0] === TRUE) return false;
  } catch (error) {
    // The probe is hollow, so an extension may fail on it. A value that is nested too deeply proves nothing.
    if (error instanceof RangeError && /call stack/.test(error.message)) throw error;
  }
  extended.add(prototype);
  return true;
}
