import { finished } from 'node:stream/promises';
import { inspect, isDeepStrictEqual } from 'node:util';
import { type Options, Parser } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import type { Tally } from '../tally.ts';
import type { Hints, Reader } from './format.ts';
import { rowCounter } from './rows.ts';

/** Stands for any run of spaces and tabs. */
const SPACES = ' ';
const DELIMITERS = ['\t', ',', ';', '|'];
/** How many lines a title or comments may take above the heading. */
const MOST_TITLE_LINES = 20;
const CSV: Options = { record_delimiter: '\n', ltrim: true, relax_quotes: true, relax_column_count: true };
const MOST_ROW_LENGTH = 100_000;

export function readTable(tally: Tally, hints: Hints): Reader {
  const { column = '', where = [], delimiter } = hints;
  const names = [column, ...where.map((each) => each.column)].filter((name) => !isNumber(name));
  let firstLine: string | undefined;
  let rows: Reader | undefined;
  function noHeading(): never {
    throw new Error(
      `no heading has ${names.map((name) => inspect(name)).join(' and ')}; the first line is ${inspect(firstLine)}. ` +
        'Give the columns by number, or a --delimiter; or --format json, if it is JSON',
    );
  }
  return {
    read(text, line) {
      if (rows) return rows.read(text, line);
      firstLine ??= text.slice(0, 200);
      const present = delimiter ? [delimiter] : DELIMITERS.filter((sign) => text.includes(sign));
      const fitting = (present.length > 0 ? present : [SPACES])
        .map((sign) => ({ sign, cells: cellsOf(text, sign) }))
        .filter(({ cells }) => names.every((name) => cells.some((cell) => isSame(cell, name))));
      const [fit, rival] = fitting;
      if (!fit) return tally.lines > MOST_TITLE_LINES ? noHeading() : tally.leaveOut('it is above the heading', line);
      if (rival)
        throw new Error(`line ${line} has both ${inspect(fit.sign)} and ${inspect(rival.sign)}. Give --delimiter`);
      rows = rowReader(tally, hints, fit.sign, names.length > 0 ? fit.cells : undefined);
      return rows.read(text, line);
    },
    end: () => (rows ?? noHeading()).end?.(),
  };
}

function rowReader(tally: Tally, hints: Hints, delimiter: string, heading: readonly string[] | undefined): Reader {
  const { column = '', where = [] } = hints;
  const places = new Map([column, ...where.map((each) => each.column)].map((name) => [name, placeOf(name, heading)]));
  const countRow = rowCounter(tally, hints);
  tally.source = `column ${(places.get(column) ?? 0) + 1} of a table that is separated by ${inspect(delimiter)}`;
  if (!heading) tally.notes.push('Columns were given by number, so a heading or a comment counts as a row.');
  // A spreadsheet may pad the heading, or only the rows, with empty cells.
  const width = (heading?.findLastIndex(Boolean) ?? 0) + 1;
  /** The lines that the parser has been given, and has not yet made into a row. */
  const pending: number[] = [];
  let linesTaken = 0;

  function take(record: string[], { lines }: { lines: number }): null {
    const [line = 0, ...rest] = pending.splice(0, lines - linesTaken);
    linesTaken = lines;
    const cells = record.map((cell) => cell.trim());
    if (isDeepStrictEqual(cells, heading)) tally.leaveOut('the heading', line);
    else if (!cells.some(Boolean)) tally.leaveOut('its cells are empty', line);
    else if (heading && (cells.length < width || cells.slice(heading.length).some(Boolean))) {
      tally.reject(`its cells do not match the heading's ${width}; give the columns by number`, line);
    } else countRow((name) => cells[places.get(name) ?? -1], line);
    for (const each of rest) tally.leaveOut('it goes on with a quoted cell', each);
    return null;
  }

  const parser = new Parser({ ...CSV, delimiter, max_record_size: MOST_ROW_LENGTH, on_record: take }).resume();
  const ended = finished(parser).catch(() => {});
  function check(): void {
    if (!parser.errored) return;
    if (!('code' in parser.errored)) throw parser.errored;
    throw new Error(`the row at line ${pending[0]} is too long, or has a quote that is never closed`);
  }
  return {
    read(text, line) {
      pending.push(line);
      parser.write(`${collapse(text, delimiter)}\n`);
      check();
    },
    async end() {
      parser.end();
      await ended;
      check();
    },
  };
}

function placeOf(name: string, heading: readonly string[] = []): number {
  if (isNumber(name)) return Number(name) - 1;
  const [place = -1, other] = [...heading.keys()].filter((at) => isSame(heading[at] as string, name));
  if (other === undefined) return place;
  throw new Error(`columns ${place + 1} and ${other + 1} are both headed ${inspect(name)}. Give the number`);
}

function cellsOf(text: string, delimiter: string): string[] {
  const [cells = []] = parse(collapse(text, delimiter), { ...CSV, delimiter, skip_records_with_error: true });
  return cells.map((cell) => cell.trim());
}

function collapse(text: string, delimiter: string): string {
  return delimiter === SPACES ? text.trim().replace(/\s+/g, ' ') : text;
}

function isNumber(name: string): boolean {
  return /^\d+$/.test(name);
}

function isSame(cell: string, name: string): boolean {
  return cell.toLowerCase() === name.toLowerCase();
}
