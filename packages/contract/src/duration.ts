import ms, { type StringValue } from 'ms';
import { RingwayError } from './errors.ts';
import { quoteValue } from './quote.ts';

/** A number of milliseconds, or text with a unit, such as `'250ms'`, `'10m'` or `'2 days'`. */
export type Duration = number | string;

/** Reads a duration as milliseconds: zero or more, possibly `Infinity`. `name` is the option that an error blames. */
export function parseDuration(value: unknown, name: string): number {
  const durationMs = typeof value === 'string' ? fromText(value.trim()) : value;
  if (typeof value === 'string' && durationMs && /^\s*\d*\.?\d+\s*$/.test(value)) {
    // Such text comes from a variable or from another client's URL, where it most often means seconds.
    const remedy = `write '${durationMs}s' for seconds, or '${durationMs}ms' for milliseconds`;
    throw new RingwayError('INVALID_OPTION', `${name} must have a unit; ${remedy}`);
  }
  if (typeof durationMs === 'number' && durationMs >= 0) return durationMs;
  throw new RingwayError(
    'INVALID_OPTION',
    `${name} must be milliseconds or a duration with one unit, such as '500ms', '10m' or '180d'; got ${quoteValue(value)}`,
  );
}

function fromText(text: string): number | undefined {
  if (/^infinity$/i.test(text)) return Infinity;
  return text === '' ? undefined : ms(text as StringValue);
}
