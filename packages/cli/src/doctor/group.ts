import type { RedisFacts } from '@ringway/redis';
import { nodeName } from '@ringway/ring';
import { askShards, countSlots, type Membership } from '../fleet/groups.ts';
import type { Server } from '../fleet/servers.ts';
import { counted } from '../terminal/figures.ts';
import { failure, type Problem, warning } from './problem.ts';

const SLOTS = 16_384;

/** What is amiss with a primary or a replica as a part of its cluster or Sentinel group. */
export function assessMembership({ membership, address, settings }: Server, { info, config }: RedisFacts): Problem[] {
  if (membership?.part === 'replica') {
    if (info.role === 'master') {
      const message = `It is listed as a replica of ${membership.shard.primary.settings.name}, but acts as a primary`;
      return [warning('DEPOSED', message, 'If this outlasts a failover, check that the other servers can reach it')];
    }
    if (info.master_link_status !== 'down') return [];
    const message = 'Its link to the primary is down, and writes are not confirmed while it is listed as healthy';
    const remedy = "Look in the replica's log, and check its masterauth and its network";
    return [warning('REPLICA_DETACHED', message, remedy)];
  }
  if (membership?.part !== 'primary') return [];
  const { shard, shards } = membership;
  const problems: Problem[] = [];
  if (info.role === 'slave') {
    const message = 'It is listed as a primary, but acts as a replica';
    problems.push(failure('NOT_PRIMARY', message, 'A failover may be under way: run this again'));
  }
  const unowned = SLOTS - shards.reduce((sum, each) => sum + countSlots(each), 0);
  if (address.group?.kind === 'cluster' && unowned > 0) {
    const message = `The cluster has ${counted(unowned, 'slot')} with no owner, whose keys cannot be cached`;
    problems.push(failure('UNOWNED_SLOTS', message, 'Run redis-cli --cluster fix'));
  }
  if (shards.length > 1 && config['cluster-require-full-coverage'] === 'yes') {
    const message = 'The whole cluster stops serving when one shard is down';
    problems.push(warning('FULL_COVERAGE', message, 'Set cluster-require-full-coverage no on every node'));
  }
  if (shard.replicas.every(({ failed, isBystander }) => failed || isBystander)) {
    const message = 'It has no healthy replica that may be promoted, so nothing can take over from it';
    problems.push(warning('NO_REPLICA', message, 'Give it a replica'));
  } else if (settings.confirm === 'primary') {
    const message = 'With confirm=primary, a failover can bring back entries that were invalidated';
    problems.push(warning('PRIMARY_CONFIRMS', message, 'Leave confirm out, unless the cache may then be stale'));
  }
  return problems;
}

/** Asks one host of the URL by itself, and compares its answer with the group's. */
export async function assessInformant(
  server: Server,
  { shards }: Membership & { part: 'seed' | 'sentinel' },
): Promise<Problem[]> {
  const primariesIn = (list: typeof shards): string =>
    list
      .map(({ primary }) => primary.settings.name)
      .sort()
      .join(', ');
  const own = primariesIn(await askShards([server.address], server));
  if (own === primariesIn(shards)) return [];
  const message = `It disagrees with the others, and names ${own || 'nothing'} as primary`;
  const remedy = 'If this outlasts a failover, check that it belongs to the same group and can reach it';
  return [warning('DISAGREES', message, remedy)];
}

/** A server that does not answer may be sound, and known only by an address that leads nowhere from here. */
export function explainAddress(problem: Problem, { membership, name, address }: Server): Problem {
  if (membership?.part !== 'primary' && membership?.part !== 'replica') return problem;
  const { seeds, shard } = membership;
  if (seeds.some((seed) => nodeName(seed) === name)) return problem;
  const { announced } = [shard.primary, ...shard.replicas].find(({ settings }) => settings.name === name) ?? {};
  const by = address.group?.kind === 'cluster' ? 'the cluster' : 'the sentinels';
  const origin = announced
    ? `This address comes from addressMap, for ${nodeName(announced)}, which was announced by ${by}`
    : `This address is not in the URL: it was announced by ${by}`;
  const remedy = `If it is behind NAT or port mapping, map it with addressMap=${announced ? nodeName(announced) : name}=HOST:PORT. Otherwise: ${problem.remedy}`;
  return { ...problem, message: `${problem.message}. ${origin}`, remedy };
}

/** The cache can do without a replica, or without one of the hosts that it asks. */
export function isDispensable({ membership }: Server): boolean {
  return membership !== undefined && membership.part !== 'primary' && membership.part !== 'group';
}
