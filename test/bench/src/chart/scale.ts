export interface Axis {
  readonly label: string;
  /** Default `'linear'`. A log axis takes positive values only. */
  readonly scale?: 'linear' | 'log';
  /** A value that the axis must reach even if no point does, such as 0. */
  readonly include?: number;
  /** Writes a tick's value. By default, with thousands separators. */
  readonly format?: (value: number) => string;
}

export interface Scale {
  readonly ticks: readonly { readonly value: number; readonly text: string }[];
  /** Where a value lies along the axis, from 0 to 1. */
  share(value: number): number;
}

const MOST_TICKS = 10;
const ROUND = [1, 2, 5];

/** A scale from one round number to another that covers `values`. */
export function fitScale(axis: Axis, values: readonly number[]): Scale {
  const warp = axis.scale === 'log' ? Math.log10 : Number;
  const all = axis.include === undefined ? values : [...values, axis.include];
  if (values.length === 0 || !all.every((value) => Number.isFinite(warp(value)))) {
    throw new RangeError(`The axis "${axis.label}" needs finite values, and positive ones on a log scale`);
  }
  const least = all.reduce((a, b) => Math.min(a, b));
  const most = all.reduce((a, b) => Math.max(a, b));
  const ticks = axis.scale === 'log' ? logTicks(least, most) : linearTicks(least, most);
  const start = warp(ticks[0] as number);
  const span = warp(ticks.at(-1) as number) - start;
  const format = axis.format ?? ((value: number) => value.toLocaleString('en-US', { maximumSignificantDigits: 12 }));
  return {
    ticks: ticks.map((value) => ({ value, text: format(value) })),
    share: (value) => (span === 0 ? 0.5 : (warp(value) - start) / span),
  };
}

function linearTicks(least: number, most: number): number[] {
  if (least === most) return [least];
  const finest = (most - least) / MOST_TICKS;
  const step = roundNumbers(finest, finest, ROUND).at(-1) as number;
  return wholeNumbers(Math.floor(least / step), Math.ceil(most / step)).map((i) => tidy(i * step));
}

function logTicks(least: number, most: number): number[] {
  const ticks = roundNumbers(least, most, ROUND);
  return ticks.length <= MOST_TICKS ? ticks : roundNumbers(least, most, [1]);
}

/** `digits` times powers of ten, from the last that is at most `least` to the first that is at least `most`. */
function roundNumbers(least: number, most: number, digits: readonly number[]): number[] {
  const powers = wholeNumbers(Math.floor(Math.log10(least)) - 1, Math.ceil(Math.log10(most)) + 1);
  const numbers = powers.flatMap((power) => digits.map((digit) => tidy(digit * 10 ** power)));
  return numbers.slice(
    numbers.findLastIndex((number) => number <= least),
    numbers.findIndex((number) => number >= most) + 1,
  );
}

function wholeNumbers(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

/** Drops the error of binary fractions: 3 × 0.1 is 0.3. */
function tidy(number: number): number {
  return Number(number.toPrecision(12));
}
