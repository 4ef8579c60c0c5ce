import { createHash } from 'node:crypto';
import type { Node } from '../../node/node.ts';
import { digestOf } from './format.ts';
import { LEASE_MARGIN } from './lease-wait.ts';
import type { FleetRecord } from './record.ts';
import type { Round } from './round.ts';
import type { Moment } from './view-lease.ts';

export const WAIT = 'wait';
/** How long a process that has ended leaves its sighting to those that follow. */
const KEPT_MS = 3_600_000;

/**
 * Lets processes that each live for less than a view lease end a wait between them. The first notes the copies that
 * it saw, and a later one that finds the same copies counts from then. The hosts' clocks may differ, and a server
 * may evict a key early, so both must say that a lease has passed: the clocks, and a key that expires after one.
 */
export async function hasStoodForLease(
  record: FleetRecord,
  nodes: readonly Node[],
  round: Round,
  sent: Moment,
): Promise<boolean> {
  const { copies, votes } = round;
  const seen = nodes.map((node) => copies.on(node)?.nonce ?? node.id).sort();
  const sighting = createHash('sha256')
    .update(`${digestOf(record)}${seen}`)
    .digest('hex')
    .slice(0, 16);
  const [timer, waitMs] = [`${round.key}:timer`, Math.ceil(record.leaseMs * LEASE_MARGIN)];
  const answering = nodes.filter(copies.answers);
  const first = votes.find(WAIT, sighting);
  try {
    if (first) {
      if (sent.wall < first.since + waitMs) return false;
      return (await Promise.all(answering.map((node) => node.get(timer)))).every((item) => !item);
    }
    await Promise.all(answering.map((node) => node.put(timer, Buffer.from(sighting), waitMs, 'always')));
    votes.close(WAIT);
    votes.cast(WAIT, sighting, KEPT_MS);
  } catch {
    // A process that lives long enough ends the wait by its own clock.
  }
  return false;
}
