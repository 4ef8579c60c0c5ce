import { RingwayError } from '@ringway/contract';

/** A 64-bit CAS value: a number where that is exact, since a number costs nothing to make. */
export type Cas = number | bigint;

/** A restarted server hands out the same CAS values again, so one counts only on the connection that got it. */
export class CasVersion {
  readonly generation: symbol;
  readonly cas: Cas;

  constructor(generation: symbol, cas: Cas) {
    // Sent back, a zero would make a conditional write unconditional.
    if (cas === 0) {
      throw new RingwayError(
        'MISCONFIGURED',
        'the server has CAS turned off, and leases need it. Start memcached without -C (--disable-cas)',
      );
    }
    this.generation = generation;
    this.cas = cas;
  }
}
