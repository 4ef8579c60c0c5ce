import { type NodeAddress, RingwayError } from '@ringway/contract';
import { readAddressMap } from './address-map.ts';
import { oneOf, secret } from './readers.ts';

/** The options for `redis+cluster://` and `redis+sentinel://`. Other fleets ignore them. */
export interface GroupOptions {
  /**
   * Who must have a write before it is confirmed. Default `'replicas'`: every replica that could be promoted.
   * `'primary'` saves the wait, and lets a failover undo a confirmed write.
   */
  readonly confirm?: 'replicas' | 'primary' | undefined;
  /**
   * For a group behind NAT or port mapping: from each address that it announces to the one that this process reaches,
   * such as `{ '10.0.0.1:6379': 'localhost:7001' }`. A host without a port stands for all its ports. Also for the bus.
   */
  readonly addressMap?: Readonly<Record<string, string>> | ReadonlyMap<string, string> | undefined;
  /** The user on the sentinels, if they have logins of their own. */
  readonly sentinelUsername?: string | undefined;
  /** The password of the sentinels. By default, sentinels that ask for a login get that of the URL. */
  readonly sentinelPassword?: string | undefined;
}

export const GROUP_READERS = {
  confirm: oneOf(['replicas', 'primary']),
  addressMap: readAddressMap,
  sentinelUsername: secret,
  sentinelPassword: secret,
};

const NO_RING = 'its keys are not placed on a ring';
const OWN_REPLICAS = 'the servers keep replicas of their own';

/** For each option that a group has no use for: why, and the value that asks for nothing. */
const RING_ONLY: Readonly<Record<string, readonly [reason: string, harmless?: unknown]>> = {
  placement: [NO_RING],
  pointsPerWeight: [NO_RING],
  hashTag: ['a cluster always hashes the part of a key between { and }, and sentinels have one primary', '{}'],
  replicas: [OWN_REPLICAS, 1],
  markReplicas: [OWN_REPLICAS, 1],
  discover: ['the servers in the URL say where the others are'],
};

/** Refuses the options that cannot apply, if the nodes are a cluster's or sentinels. */
export function checkGroupOptions([node]: readonly NodeAddress[], settings: object): void {
  if (!node?.group) return;
  for (const [name, value] of Object.entries(settings)) {
    const [reason, harmless] = RING_ONLY[name] ?? [];
    if (reason === undefined || value === harmless) continue;
    throw new RingwayError('INVALID_OPTION', `${name} cannot apply to redis+${node.group.kind}://: ${reason}`);
  }
}
