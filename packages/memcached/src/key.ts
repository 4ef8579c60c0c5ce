import { createHash } from 'node:crypto';
import { RESERVED_PREFIX } from '@ringway/contract';

const MAX_KEY_BYTES = 250;
/** A UTF-16 unit takes at most three bytes of UTF-8, so a key this short needs no measuring. */
const SURELY_FITS = Math.floor(MAX_KEY_BYTES / 3);
const SPACE_OR_CONTROL = /[^!-~\u0080-\uffff]/;

/**
 * The key as memcached stores it, on either protocol. This is a security boundary: after a key that is too long
 * or holds a line break, a text server runs what follows as commands.
 */
export function wireKey(key: string): string {
  const fits = key.length <= SURELY_FITS || Buffer.byteLength(key) <= MAX_KEY_BYTES;
  if (fits && key !== '' && !SPACE_OR_CONTROL.test(key)) return key;
  return `${RESERVED_PREFIX}h:${createHash('sha256').update(key).digest('hex')}`;
}
