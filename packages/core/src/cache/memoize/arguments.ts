import { types } from 'node:util';

/** The start of a function whose parameters have no default and no rest. */
const FIXED_PARAMETERS = /^(?:async\s+)?[\w$]+\s*=>|^[\w$\s]*\([\w$\s,:{}[\]]*\)\s*(?:=>|\{)/;
const HIDDEN_PARAMETERS = /\barguments\b|\[native code\]/;

/**
 * Gives a function that cuts a call's arguments down to those meant for `run`. `ids.map(product)` also passes an index
 * and the list. In the key they would make a separate entry, which `invalidate(id)` would miss.
 */
export function argumentCutter(run: (...args: never[]) => unknown): (args: unknown[]) => unknown[] {
  const source = Function.prototype.toString.call(run);
  if (FIXED_PARAMETERS.test(source) && !HIDDEN_PARAMETERS.test(source)) {
    return (args) => args.slice(0, isFromMap(args, run) ? Math.min(run.length, 1) : run.length);
  }
  return (args) => (isFromMap(args, run) ? args.slice(0, 1) : args);
}

function isFromMap(args: unknown[], run: { readonly length: number }): boolean {
  const [item, index, list] = args;
  const isItem = Array.isArray(list) && typeof index === 'number' && index in list && list[index] === item;
  return isItem && args.length === 3 && run.length < 3;
}

/**
 * A copy of plain data that a key has been made from. The function runs a round trip later, or as a refresh after the
 * call has ended. Had the caller changed an argument by then, another call's result would be stored under the key.
 */
export function snapshot<T>(data: T): T {
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) return data.map(snapshot) as T;
  if (types.isDate(data)) return new Date(data) as T;
  return Object.fromEntries(Object.entries(data).map(([name, item]) => [name, snapshot(item)])) as T;
}
