import { types } from 'node:util';
import { RingwayError } from '@ringway/contract';
import type { MemoizeSettings } from '@ringway/options';
import { keyOfCall } from './memoize.ts';

/** Matches what a batch function returned to the keys that it was asked for. Order is never trusted: SQL keeps none. */
export function valuesByKey(answer: unknown, keys: readonly string[], settings: MemoizeSettings): Map<string, unknown> {
  const { keyOf, groupBy } = settings;
  const idOf = keyOf ?? groupBy;
  const asked = new Set(keys);
  const values = new Map<string, unknown>(groupBy ? keys.map((key) => [key, []]) : []);
  for (const [id, row] of pairsOf(answer, idOf)) {
    const key = id === undefined ? undefined : keyOfCall(settings, [id]);
    // Left alone, ids that differ in form, such as in their case, would all be remembered as absent.
    if (key === undefined || !asked.has(key)) refuse('returned a row whose id was not asked for, or has another form');
    if (groupBy) (values.get(key) as unknown[]).push(row);
    else if (values.has(key)) refuse('returned two rows for one id. For a list of rows, use groupBy instead of keyOf');
    else values.set(key, row);
  }
  return values;
}

function pairsOf(answer: unknown, idOf: ((row: unknown) => unknown) | undefined): Iterable<[unknown, unknown]> {
  if (!idOf) return types.isMap(answer) ? answer : refuse('must return a Map by id, or else needs keyOf or groupBy');
  if (typeof answer !== 'object' || answer === null || !(Symbol.iterator in answer))
    refuse('must return a list of rows');
  const rows = [...(types.isMap(answer) ? answer.values() : (answer as Iterable<unknown>))];
  return rows.filter((row) => row !== undefined && row !== null).map((row) => [idOf(row), row]);
}

function refuse(problem: string): never {
  throw new RingwayError('INVALID_VALUE', `The function of memoizeMany ${problem}`);
}
