import type { View } from '../fleet/view.ts';

/**
 * Lets reads that overlap share one check of the view lease, since reading two clocks would cost a hit several
 * percent. A read is covered by any check made after it began, so it may be sent first and checked when answered.
 */
export class Burst {
  /** How many reads are on their way. */
  size = 0;
  /** How many checks have passed. */
  checks = 0;
  readonly #view: Pick<View, 'isCurrent' | 'renew'>;

  constructor(view: Pick<View, 'isCurrent' | 'renew'>) {
    this.#view = view;
  }

  /** Whether the lease holds. If not, a renewal leaves together with the caller's request. */
  holdsOrRenews(): boolean {
    if (this.#view.isCurrent()) return true;
    void this.#view.renew();
    return false;
  }

  /** Whether the lease has been seen to hold since `checks` had that value. */
  hasHeldSince(checks: number): boolean {
    if (this.checks === checks && this.#view.isCurrent()) this.checks++;
    return this.checks > checks;
  }
}
