import type { Spread } from '../statistics.ts';

const THREE_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3, notation: 'compact' });

export function formatNumber(value: number): string {
  return THREE_DIGITS.format(value);
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function formatRate(perSecond: number): string {
  return COMPACT.format(perSecond).replace('K', 'k');
}

export function formatSize(bytes: number): string {
  return bytes < 1000 ? `${bytes} B` : `${bytes / 1000} KB`;
}

export function formatMicroseconds(us: number): string {
  if (us < 1) return `${formatNumber(1000 * us)} ns`;
  return us < 1000 ? `${formatNumber(us)} µs` : `${formatNumber(us / 1000)} ms`;
}

/** Rounds down, so that a miss never reads as its target. */
export function formatRatio(ratio: number): string {
  const decimals = ratio < 10 ? 2 : 1;
  return (Math.floor(ratio * 10 ** decimals + 1e-9) / 10 ** decimals).toFixed(decimals);
}

export function formatRange({ least, most }: Spread): string {
  return `${formatRatio(least)}–${formatRatio(most)}`;
}
