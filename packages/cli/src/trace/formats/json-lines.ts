import { inspect } from 'node:util';
import type { Tally } from '../tally.ts';
import type { Hints, Reader } from './format.ts';
import { rowCounter } from './rows.ts';

/** A string, or a number outside one. Python also writes NaN and Infinity. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|(-?(?:\d[\d.e+-]*|NaN|Infinity))/gi;

export function readJsonLines(tally: Tally, hints: Hints): Reader {
  tally.source = `the field ${inspect(hints.column)} of JSON lines`;
  const countRow = rowCounter(tally, hints);
  return {
    read(text, line) {
      const object = objectIn(text);
      if (object) countRow((path) => fieldOf(object, path), line);
      else tally.reject('it is not one JSON object; jq -c puts each on a line', line);
    },
  };
}

/** Skips what a logger put before the object. Numbers stay text, since doubles would make different 64-bit IDs equal. */
function objectIn(text: string): object | undefined {
  const json = text.slice(Math.max(0, text.indexOf('{')));
  try {
    return json[0] === '{'
      ? JSON.parse(json.replace(TOKEN, (token, number) => (number ? `"${number}"` : token)))
      : undefined;
  } catch {
    return undefined;
  }
}

/** A dot in a path such as `request.uri` may also be part of a name. */
function fieldOf(object: object, path: string): string | undefined {
  for (const [name, value] of Object.entries(object)) {
    if (value === null) continue;
    if (name === path && typeof value !== 'object') return String(value);
    const inner =
      typeof value === 'object' && path.startsWith(`${name}.`) && fieldOf(value, path.slice(name.length + 1));
    if (inner) return inner;
  }
  return undefined;
}
