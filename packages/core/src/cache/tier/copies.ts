import { Watchers } from '../../work/watchers.ts';
import type { Coherence } from './coherence.ts';
import type { LocalTier } from './local-tier.ts';

/** Whatever holds on to a key's value outside the nodes: this process's tier and running loads, and others' tiers. */
export class Copies {
  readonly tier: LocalTier | undefined;
  readonly coherence: Coherence | undefined;
  readonly watchers = new Watchers();

  constructor(tier: LocalTier | undefined, coherence: Coherence | undefined) {
    this.tier = tier;
    this.coherence = coherence;
  }

  /** Tells them all that the stored keys have changed. */
  announce(keys: readonly string[]): Promise<void> | undefined {
    this.tier?.drop(keys);
    this.watchers.notify(keys);
    return this.coherence?.announce(keys);
  }
}
