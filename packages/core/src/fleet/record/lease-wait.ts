import type { Node } from '../../node/node.ts';
import type { Copies } from './copies.ts';
import { digestOf } from './format.ts';
import type { FleetRecord } from './record.ts';

/** Allows for a clock on another host that runs a little slower. */
export const LEASE_MARGIN = 1.02;

interface Seen {
  readonly nonce?: string | undefined;
  readonly since: number;
  readonly silentSince?: number | undefined;
}

/**
 * Tells when every view lease on an earlier record has run out: a lease after this one was seen on every node that
 * answers. A copy that was written again starts the wait anew, since the node may have held an older one meanwhile:
 *
 *     waiter:  see the record                                          see the record
 *     node:                   evict it
 *     others:                          put back an older one, lease it, repair
 */
export class LeaseWait {
  #digest: string | undefined;
  #seen = new Map<string, Seen>();

  /** Notes a round that found `record` on each of `nodes` that answered, and gives the time at which the wait ends. */
  note(record: FleetRecord, nodes: readonly Node[], copies: Copies, now: number): number {
    const before = digestOf(record) === this.#digest ? this.#seen : undefined;
    this.#digest = digestOf(record);
    this.#seen = new Map();
    let latest = -Infinity;
    for (const node of nodes) {
      // The shards of a group have one id.
      const place = `${node.id} ${node.name}`;
      const [last, copy] = [before?.get(place), copies.on(node)];
      const seen: Seen = copy
        ? { nonce: copy.nonce, since: last && last.nonce === copy.nonce ? last.since : now }
        : { since: now, ...last, silentSince: last?.silentSince ?? now };
      this.#seen.set(place, seen);
      latest = Math.max(latest, seen.silentSince ?? seen.since);
    }
    return latest + record.leaseMs * LEASE_MARGIN;
  }
}
