import { types } from 'node:util';
import { RingwayError } from '@ringway/contract';
import { checkKey, MAX_KEY_LENGTH } from '@ringway/options';

const MAX_DEPTH = 100;

/**
 * The key for a call's arguments. One string, number or bigint is its text, so that `write('7')` and a trigger in the
 * database reach `product(7)`. All else is a JSON array, which no such text starts like. docs/formats.md has the rules.
 */
export function keyOfArguments(given: readonly unknown[]): string {
  const args = given.slice(0, given.findLastIndex((argument) => argument !== undefined) + 1);
  const key = (args.length === 1 && plainText(args[0])) || toJson(args, 0);
  checkKey(key);
  return key;
}

function plainText(value: unknown): string | false {
  if (typeof value === 'string') return !value.startsWith('[') && value.isWellFormed() && value;
  return (typeof value === 'bigint' || Number.isFinite(value)) && String(value);
}

function toJson(value: unknown, depth: number): string {
  if (value === undefined) return '{"$undefined":true}';
  if (typeof value === 'string') return JSON.stringify(value);
  if (value === Infinity || value === -Infinity) return `{"$number":"${value}"}`;
  if (value === null || typeof value === 'boolean' || plainText(value)) return String(value);
  if (typeof value !== 'object') return refuse(typeof value === 'number' ? 'NaN' : `a ${typeof value}`);
  if (types.isDate(value))
    return Number.isNaN(+value) ? refuse('an invalid date') : `{"$date":"${value.toISOString()}"}`;
  if (depth > MAX_DEPTH) return refuse('an object that is circular or nested too deeply');
  if (Array.isArray(value)) return `[${joined(value, (item) => toJson(item, depth + 1))}]`;
  // A doubled $ keeps an object from passing for a tagged date.
  const toField = ([name, item]: [string, unknown]): string =>
    `${JSON.stringify(name.startsWith('$') ? `$${name}` : name)}:${toJson(item, depth + 1)}`;
  return `{${joined(fieldsOf(value), toField)}}`;
}

/** Refuses an object whose fields do not tell all about it, since two such calls would share one result. */
function fieldsOf(value: object): [string, unknown][] {
  const prototype = Object.getPrototypeOf(value);
  // Another realm, such as Jest's, has its own `Object`.
  const isPlain =
    prototype === null || (Object.getPrototypeOf(prototype) === null && prototype.constructor?.name === 'Object');
  if (!isPlain) refuse(`an instance of ${prototype.constructor?.name || 'a class'}`);
  if (Object.getOwnPropertySymbols(value).length > 0) refuse('an object with a symbol as a field');
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return fields.sort(([one], [other]) => (one < other ? -1 : 1));
}

/** Stops as soon as the key is too long, so that a huge argument costs little. */
function joined<T>(items: Iterable<T>, write: (item: T) => string): string {
  let text = '';
  for (const item of items) {
    text += text === '' ? write(item) : `,${write(item)}`;
    if (text.length > MAX_KEY_LENGTH) refuse(`arguments of over ${MAX_KEY_LENGTH} characters`);
  }
  return text;
}

function refuse(what: string): never {
  const remedy = 'Pass plain data, or say what identifies a call with the key option';
  throw new RingwayError('INVALID_KEY', `A memoized function cannot make a key from ${what}. ${remedy}`);
}
