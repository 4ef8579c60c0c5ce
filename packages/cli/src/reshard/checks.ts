import { type NodeAddress, RingwayError } from '@ringway/contract';
import { nodeId } from '@ringway/core';
import { LAYOUT_READERS, PACE_READERS } from '@ringway/options';
import { nodeName } from '@ringway/ring';
import { refuseSameServers, ringOf } from '@ringway/wiring';
import { askShards } from '../fleet/groups.ts';
import type { CacheConfiguration } from '../fleet/read-url.ts';
import { listServers, type Server } from '../fleet/servers.ts';
import { standInName } from '../fleet/stand-in.ts';

/** Settings that say which record is meant, or which a change by the record cannot alter. */
const FIXED = ['coordinate', 'prefix', 'fleetSecret', 'gutter'];

function refuse(message: string): never {
  throw new RingwayError('INVALID_URL', message);
}

/** Refuses two URLs that leave unclear what should change, or ask for more than a change of the fleet. */
export function checkUrls(from: CacheConfiguration, to: CacheConfiguration): void {
  const [before, after] = [from.settings, to.settings] as [Record<string, unknown>, Record<string, unknown>];
  if (after.discover) refuse('TO_URL must list the new nodes, without discover');
  if (from.nodes[0]?.backend === 'memory') refuse('memory:// lives inside each process; call setNodes there instead');
  const changed = FIXED.find((name) => after[name] !== undefined && after[name] !== (before[name] ?? true));
  if (changed) refuse(`${changed} cannot change while the processes run; give both URLs the same`);
  if (to.nodes[0]?.group) return;
  const ringWithout = (name: string): string => ringOf({ ...from.settings, [name]: undefined });
  const dropped = Object.keys(LAYOUT_READERS).find(
    (name) => after[name] === undefined && name !== 'hashTag' && ringWithout(name) !== ringOf(from.settings),
  );
  if (dropped)
    refuse(`FROM_URL sets ${dropped}, and TO_URL does not. Give it there too, with the value that it should have`);
}

/** The processes learn of new hosts from the record alone, which holds no login. */
export function checkLogins(
  current: readonly NodeAddress[],
  own: readonly NodeAddress[],
  next: readonly NodeAddress[],
  { fleetSecret, tls }: CacheConfiguration['settings'],
): void {
  const known = new Set(current.map(nodeId));
  const added = next.find((node) => !known.has(nodeId(node)));
  if (!added) return;
  const hasLogin = ({ username, password, group }: NodeAddress): boolean =>
    Boolean(username ?? password ?? (group?.kind === 'sentinel' && group.password));
  const kin = own.filter(({ backend }) => backend === added.backend);
  // A password that all the nodes share vouches for the new hosts.
  const canVouch = kin.some(({ password }) => password);
  if (!fleetSecret && !canVouch && (tls?.cert || [...kin, added].some(hasLogin))) {
    refuse(
      `The processes would not send their login to ${nodeName(added)}, since the record is not signed. ` +
        'Give them and this command a fleetSecret, or name the new hosts to each with setNodes or discovery',
    );
  }
  const isOwn = kin.some(({ username, password }) => username === added.username && password === added.password);
  if (hasLogin(added) && !isOwn) {
    refuse(
      `The processes have only FROM_URL's login, and ${nodeName(added)} has another. Call setNodes in each instead`,
    );
  }
}

/** Refuses a TO_URL that leads to the servers of the `current` fleet, where either is a group. */
export async function checkOtherServers(
  current: readonly NodeAddress[],
  from: CacheConfiguration,
  to: CacheConfiguration,
): Promise<void> {
  // A FROM_URL that is out of date says nothing about the current fleet's servers.
  const isCurrent = from.nodes[0]?.group && standInName(from.nodes) === standInName(current);
  const { timeout, connectTimeout, tls } = from.settings;
  const target = { ...to, settings: { ...to.settings, timeout, connectTimeout, tls } };
  const [old, next] = await Promise.all([isCurrent ? membersOf(from) : [], membersOf(target)]);
  refuseSameServers(current, to.nodes, old);
  refuseSameServers(to.nodes, current, next);
}

/** The primaries and replicas of a group. One that does not answer is left to the check of the new nodes. */
async function membersOf(configuration: CacheConfiguration): Promise<string[]> {
  if (!configuration.nodes[0]?.group) return [];
  const [group] = await listServers(configuration);
  const shards = await askShards(configuration.nodes, group as Server).catch(() => []);
  return shards.flatMap(({ primary, replicas }) => [primary, ...replicas]).map(({ address }) => nodeName(address));
}

/** The settings of TO_URL that the change takes on. */
export function changeIn({ settings }: CacheConfiguration): CacheConfiguration['settings'] {
  const unset = Object.fromEntries(Object.keys(LAYOUT_READERS).map((name) => [name, undefined]));
  const given = Object.entries(settings).filter(([name]) => name in LAYOUT_READERS || name in PACE_READERS);
  return { ...unset, ...Object.fromEntries(given) };
}
