import { kindOf, type LoginProvider, parseDuration, quoteValue, RingwayError, unknownOption } from '@ringway/contract';

/** Checks one option and gives its value. Scalars may come as text, as they do from a URL. */
export type Reader<T> = (value: unknown, name: string) => T;
export type Readers = Readonly<Record<string, Reader<unknown>>>;
export type Read<R extends Readers> = { -readonly [Name in keyof R]?: ReturnType<R[Name]> };

/** Reads every option that is set, and refuses those that `readers` does not know. `owner` is for messages. */
export function readOptions<R extends Readers>(readers: R, options: unknown, owner: string): Read<R> {
  const read: Record<string, unknown> = {};
  if (options === undefined) return read as Read<R>;
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw wrongKind(`The options of ${owner}`, 'an object', options);
  }
  for (const name of Object.keys(options)) {
    const value = (options as Record<string, unknown>)[name];
    if (!Object.hasOwn(readers, name)) throw unknownOption(name, offered(readers), owner);
    if (value !== undefined) read[name] = (readers[name] as Reader<unknown>)(value, name);
  }
  return read as Read<R>;
}

/** The option that `typed` means when case, dashes and underscores are ignored. */
export function findOption(readers: Readers, typed: string): string | undefined {
  const plain = typed.replace(/[-_]/g, '').toLowerCase();
  return Object.keys(readers).find((name) => name.toLowerCase() === plain);
}

/** Stands in the place of the options with which a deployment once walked a change through its phases. */
export function removed(_value: unknown, name: string): never {
  throw new RingwayError(
    'INVALID_OPTION',
    `${name} is no longer an option: the fleet's record runs the phases of a change. ` +
      'Leave out previous, phase and since, and deploy the new URL with coordinate on, or run ringway reshard',
  );
}

function offered(readers: Readers): string[] {
  return Object.keys(readers).filter((name) => readers[name] !== removed);
}

export function invalidOption(name: string, wanted: string, value: unknown): RingwayError {
  return new RingwayError('INVALID_OPTION', `${name} must be ${wanted}; got ${quoteValue(value)}`);
}

/** For what takes no number or word. Whatever came instead was meant for another place, so it is not quoted. */
export function wrongKind(name: string, wanted: string, value: unknown): RingwayError {
  return new RingwayError('INVALID_OPTION', `${name} must be ${wanted}; got ${kindOf(value)}`);
}

export function duration(value: unknown, name: string): number {
  return parseDuration(value, name);
}

export function positiveDuration(value: unknown, name: string): number {
  const durationMs = duration(value, name);
  if (durationMs === 0) throw invalidOption(name, 'more than 0 (Infinity means no limit)', value);
  return durationMs;
}

export function finiteDuration(value: unknown, name: string): number {
  const durationMs = duration(value, name);
  if (durationMs === 0 || durationMs === Infinity) throw invalidOption(name, 'more than 0 and finite', value);
  return durationMs;
}

export function numberWhere(wanted: string, fits: (value: number) => boolean): Reader<number> {
  return (value, name) => {
    const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
    if (typeof number === 'number' && fits(number)) return number;
    throw invalidOption(name, wanted, value);
  };
}

export function wholeNumber(least: number, most = Infinity): Reader<number> {
  const wanted = `a whole number ${most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`}`;
  return numberWhere(wanted, (value) => value === Math.floor(value) && value >= least && value <= most);
}

export function oneOf<const T extends string>(choices: readonly T[]): Reader<T> {
  return (value, name) => {
    const choice = choices.find((candidate) => typeof value === 'string' && candidate === value.trim().toLowerCase());
    if (choice === undefined) throw invalidOption(name, `one of ${choices.join(', ')}`, value);
    return choice;
  };
}

export function flag(value: unknown, name: string): boolean {
  const text = typeof value === 'object' ? '' : String(value).trim();
  if (/^(true|on|yes|1)$/i.test(text)) return true;
  if (/^(false|off|no|0)$/i.test(text)) return false;
  throw invalidOption(name, 'true or false', value);
}

/** Unlike other readers, it does not quote what it got. */
export function secret(value: unknown, name: string): string {
  if (typeof value === 'string') return value;
  throw new RingwayError('INVALID_OPTION', `${name} must be a string`);
}

/** A part of the servers' login, or a function that gives it. */
export function login(value: unknown, name: string): string | LoginProvider {
  if (typeof value === 'string' || typeof value === 'function') return value as string | LoginProvider;
  throw new RingwayError('INVALID_OPTION', `${name} must be a string, or a function that gives one`);
}

/** Takes a value as it is, if it passes a check. */
export function checked<T>(wanted: string, fits: (value: NonNullable<T>) => boolean): Reader<T> {
  return (value, name) => {
    if (value !== null && fits(value as NonNullable<T>)) return value as T;
    throw wrongKind(name, wanted, value);
  };
}

/** Takes any function, since its signature cannot be checked. */
export function aFunction<F extends (...args: never[]) => unknown>(value: unknown, name: string): F {
  if (typeof value !== 'function') throw wrongKind(name, 'a function', value);
  return value as F;
}
