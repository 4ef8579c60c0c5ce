import { RingwayError } from '@ringway/contract';

export function checkDelta(delta: number, node: string): void {
  if (Number.isSafeInteger(delta)) return;
  throw new RingwayError('INVALID_VALUE', `A counter changes by a whole number; got ${delta}`, { node });
}

export function notACounter(): RingwayError {
  return new RingwayError('REFUSED', 'the value is not a counter, which is a decimal number of 0 or more');
}

export function counterOverflow(node: string): RingwayError {
  return new RingwayError('REFUSED', `${node}: the counter would pass Number.MAX_SAFE_INTEGER`, { node, sent: true });
}
