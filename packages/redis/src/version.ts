import { hash } from 'node:crypto';

const MAX_SMALL_BYTES = 512;

/** Redis keeps no version of a key, so the value itself is one. It is hashed only if a write comes to depend on it. */
export class ValueVersion {
  readonly issuer: symbol;
  /** Nobody changes them. */
  readonly bytes: Buffer;

  constructor(issuer: symbol, bytes: Buffer) {
    this.issuer = issuer;
    this.bytes = bytes;
  }

  /** Whether sending the value back costs less than hashing it on both sides. */
  get isSmall(): boolean {
    return this.bytes.length <= MAX_SMALL_BYTES;
  }

  /** SHA-1 is the one digest that a script can compute. */
  digest(): string {
    return hash('sha1', this.bytes);
  }
}
