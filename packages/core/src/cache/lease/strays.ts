import type { CancelTimer, Clock } from '@ringway/contract';
import { mapInChunks } from '../../batches.ts';
import type { Node } from '../../node/node.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { isLeased, storeTtlMs } from '../entry/lifetime.ts';
import { pollDelayMs } from './backoff.ts';

/**
 * Leases that this process may have left on a node that failed: a claim whose reply was lost, or one whose fill
 * never arrived. Nobody is loading under them, so each is released as soon as its node answers again.
 */
export class Strays {
  readonly #clock: Clock;
  readonly #byNode = new Map<Node, Map<Entry, string>>();
  #cancelTimer: CancelTimer | undefined;
  #polls = 0;
  #stopped = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `leased` is what the key may hold. */
  add(node: Node, key: string, leased: Entry): void {
    if (this.#stopped || !isLeased(leased, this.#clock.now())) return;
    this.#byNode.set(node, (this.#byNode.get(node) ?? new Map()).set(leased, key));
    this.#schedule();
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTimer?.();
  }

  #schedule(): void {
    this.#cancelTimer ??= this.#clock.setTimer(pollDelayMs(this.#polls++), () => this.#sweep(), {
      background: true,
    });
  }

  #sweep(): void {
    const now = this.#clock.now();
    this.#cancelTimer = undefined;
    for (const [node, strays] of this.#byNode) {
      for (const leased of strays.keys()) if (!isLeased(leased, now)) strays.delete(leased);
      if (strays.size > 0 && !node.accepting) continue;
      this.#byNode.delete(node);
      void mapInChunks([...strays], ([leased, key]) =>
        this.#release(node, key, leased).catch(() => this.add(node, key, leased)),
      );
    }
    if (this.#byNode.size > 0) this.#schedule();
    else this.#polls = 0;
  }

  async #release(node: Node, key: string, leased: Entry): Promise<void> {
    const item = await node.get(key);
    const held = item && Entry.parse(item.bytes);
    if (!item || held?.nonce !== leased.nonce) return;
    const unleased = held.kind === Kind.placeholder ? undefined : held.revise({});
    const isReleased = await (unleased
      ? node.put(key, unleased.bytes, storeTtlMs(unleased, this.#clock.now()), item.version)
      : node.delete(key, item.version));
    // A version does not survive a reconnect, so the lease may still be there.
    if (!isReleased) this.add(node, key, leased);
  }
}
