import { type NodeAddress, RingwayError } from '@ringway/contract';
import { formatFleetUrl } from '@ringway/options';
import { nodeName } from '@ringway/ring';

const addressOf = ({ host, port }: NodeAddress): string => nodeName({ host, port });

/**
 * Refuses a change that leads from a group to the same group under another URL, as far as that can be seen. Each
 * write would store on one side and delete on the other, which is the same server. `members` are the known servers of `from`.
 */
export function refuseSameServers(
  from: readonly NodeAddress[],
  to: readonly NodeAddress[],
  members: readonly string[] = [],
): void {
  const [old, next] = [from[0] as NodeAddress, to[0] as NodeAddress];
  if (!old.group || old.database !== next.database) return;
  const [before, after] = [from, to].map((nodes) => nodes.map(addressOf).sort()) as [string[], string[]];
  const isAlike = nameOfGroup(old) === nameOfGroup(next);
  if (isAlike && before.join() === after.join()) return;
  if (!after.some((address) => members.includes(address) || (isAlike && before.includes(address)))) return;
  const problem = `${formatFleetUrl(to)} leads to the same servers as ${formatFleetUrl(from)}`;
  throw new RingwayError('INVALID_OPTION', `${problem}, so the fleet does not change. Deploy the new URL instead`);
}

function nameOfGroup({ group }: NodeAddress): string | undefined {
  return group?.kind === 'sentinel' ? `sentinel ${group.name}` : group?.kind;
}
