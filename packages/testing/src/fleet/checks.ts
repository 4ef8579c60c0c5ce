import { inspect } from 'node:util';
import { RingwayError, unknownOption } from '@ringway/contract';

export function invalid(rule: string, value: unknown): RingwayError {
  return new RingwayError('INVALID_OPTION', `${rule}; got ${inspect(value)}`);
}

/** `own` are the options of this backend, beside those that every backend has. */
export function refuseStrays(options: { readonly backend: string }, own: readonly string[]): void {
  const known = ['backend', ...own, 'args', 'runtime'];
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray) throw unknownOption(stray, known, `startFleet for ${options.backend}`);
}

export function checkedCount(name: string, count: number, least: number, most: number): number {
  if (Number.isInteger(count) && count >= least && count <= most) return count;
  throw invalid(`${name} must be a whole number from ${least} to ${most}`, count);
}

export function checkedSwitch(name: string, value: boolean = false): boolean {
  if (typeof value === 'boolean') return value;
  throw invalid(`${name} must be true or false`, typeof value);
}

export function checkedArgs(args: readonly string[] = []): string[] {
  // The flags may hold a password, so they are not quoted.
  if (!Array.isArray(args)) throw invalid("args must be an array, such as ['-m', '128']", typeof args);
  return args.map(String);
}
