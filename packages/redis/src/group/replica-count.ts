import { isIP } from 'node:net';
import { nameOf } from './access.ts';
import { namesOf } from './identity.ts';
import type { Endpoint, ListedReplica } from './view.ts';

/** A replica that its primary shows as attached. */
interface AttachedReplica extends Endpoint {
  /** How much of the primary's stream of writes it has acknowledged. */
  readonly offset: number;
}

/** How far the primary's own stream has come, by its INFO. */
export function offsetIn(info: string): number {
  return Number(/^(?:master|primary)_repl_offset:(\d+)/m.exec(info)?.[1] ?? Infinity);
}

/**
 * Which replicas of one primary must have a write. WAIT counts replicas and does not name them, so these are
 * all that are attached, whatever the group thinks of them, and also the others that it could promote.
 */
export class ReplicaCount {
  listed: readonly ListedReplica[] = [];
  #attached: readonly AttachedReplica[] = [];
  /** Behind NAT, the primary and the group know one replica by different addresses, and only numbers can be compared. */
  #addressesAgree = false;

  /** Takes the attached replicas from the primary's INFO. */
  read(info: string): void {
    const online = info.matchAll(/^(?:slave|replica)\d+:ip=([^,]+),port=(\d+),state=online(?:,offset=(\d+))?/gm);
    this.#attached = Array.from(online, ([, host = '', port, offset]) => ({
      host,
      port: Number(port),
      offset: Number(offset),
    }));
  }

  /** The count for WAIT that proves all to have a write. A replica that an old list calls failed may have recovered since. */
  needed(isListFresh: boolean): number {
    const unknown = this.#attached.filter((attached) => !this.#listingOf(attached));
    this.#addressesAgree ||= unknown.length < this.#attached.length;
    const missing = this.#unseen().filter(({ failed }) => !failed || !isListFresh);
    const unexplained = missing.filter((replica) => {
      // The group may know by its host name what the primary knows by its IP address, or the other way round.
      const twin = unknown.findIndex(
        ({ host, port }) =>
          !this.#addressesAgree ||
          (port === (replica.announced ?? replica).port && !isIP(host) !== !isIP((replica.announced ?? replica).host)),
      );
      return twin < 0 || unknown.splice(twin, 1).length === 0;
    });
    return this.#attached.length + unexplained.length;
  }

  /** Whether some replica can never be promoted, so that `needed` asks for too much. */
  hasBystanders(isListFresh: boolean): boolean {
    return isListFresh && this.listed.some(({ isBystander }) => isBystander);
  }

  /**
   * Whether every replica but the bystanders has the stream up to `offset`. A lower count from WAIT would not show that,
   * since a bystander's acknowledgement could stand in for another's.
   */
  haveReached(offset: number): boolean {
    return (
      this.#unseen().every(({ failed, isBystander }) => failed || isBystander) &&
      this.#attached.every((attached) => attached.offset >= offset || this.#listingOf(attached)?.isBystander)
    );
  }

  #listingOf(attached: Endpoint): ListedReplica | undefined {
    return this.listed.find((replica) => namesOf(replica).includes(nameOf(attached)));
  }

  #unseen(): ListedReplica[] {
    const seen = new Set(this.#attached.map((attached) => this.#listingOf(attached)));
    return this.listed.filter((replica) => !seen.has(replica));
  }
}
