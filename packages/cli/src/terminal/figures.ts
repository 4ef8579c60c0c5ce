import ms from 'ms';
import prettyBytes from 'pretty-bytes';

/** Stands for a figure that is not known. */
export const UNKNOWN = '-';

/** A share from 0 to 1. One that is not quite 0 or 1 never reads as if it were. */
export function percent(share: number | undefined): string {
  if (share === undefined) return UNKNOWN;
  const text = (share * 100).toFixed(1);
  if (text === '0.0' && share > 0) return '<0.1%';
  return text === '100.0' && share < 1 - 1e-9 ? '>99.9%' : `${text}%`;
}

export function count(value: number | undefined): string {
  return value?.toLocaleString('en-US') ?? UNKNOWN;
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** In its largest unit, such as `5m`. */
export function duration(valueMs: number): string {
  return ms(Math.round(valueMs));
}

/** In UTC, such as `14:05:09`. */
export function timeOfDay(time: number): string {
  return new Date(time).toISOString().slice(11, 19);
}

export function bytes(value: number | undefined): string {
  return value === undefined ? UNKNOWN : prettyBytes(value, { binary: true });
}
