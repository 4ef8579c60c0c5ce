import { hash } from 'node:crypto';

/** Redis keeps no version of a key, so the value itself is one. It is hashed only if a write comes to depend on it. */
export class ValueVersion {
  readonly issuer: symbol;
  readonly #value: Buffer | string;

  /** `value` is a buffer that nobody else holds, or its bytes as Latin-1 text, which is the cheapest small copy. */
  constructor(issuer: symbol, value: Buffer | string) {
    this.issuer = issuer;
    this.#value = value;
  }

  /** SHA-1 is the one digest that a script can compute. */
  digest(): string {
    const value = this.#value;
    return hash('sha1', typeof value === 'string' ? Buffer.from(value, 'latin1') : value);
  }
}
