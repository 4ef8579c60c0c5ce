import type { NodeAddress } from '@ringway/contract';
import { formatFleetUrl } from '@ringway/options';
import type { RedisFacts } from '@ringway/redis';
import { numberIn } from '../fleet/facts.ts';
import type { Server } from '../fleet/servers.ts';
import { bytes, count } from '../terminal/figures.ts';
import type { WarningCode } from './codes.ts';
import { assessMembership } from './group.ts';
import { type Assessment, failure, isOlder, type Problem, warning } from './problem.ts';

const OLDEST = '6.0';
const EVICT_ANY_KEY = 'Set maxmemory-policy to allkeys-lru or allkeys-lfu';

export function assessRedis(facts: RedisFacts, server: Server, maxValueBytes: number): Assessment {
  const { info, config } = facts;
  const itemLimitBytes = numberIn(config['proto-max-bulk-len']);
  // Hosted servers often forbid CONFIG, and INFO tells most of the same.
  const settings = {
    maxmemory: info.maxmemory,
    evictionPolicy: config['maxmemory-policy'] ?? info.maxmemory_policy,
    snapshots: config.save === undefined ? undefined : config.save !== '',
    appendOnly: isOn(config.appendonly ?? info.aof_enabled),
    cluster: isOn(info.cluster_enabled),
  };
  const problems = server.membership ? assessMembership(server, facts) : assessLoneNode(server.address, info);
  const warn = (code: WarningCode, message: string, remedy: string): void => {
    problems.push(warning(code, message, remedy));
  };
  if (isOlder(info.redis_version, OLDEST)) warn('OLD_VERSION', `Ringway needs Redis ${OLDEST} or later`, 'Upgrade it');
  if (info.garnet_version !== undefined) {
    const message = "Garnet's scripts are not atomic by default, so a load can overwrite an invalidation";
    warn('GARNET', message, 'Check by hand that it runs with --lua and --lua-transaction-mode');
  }
  if (settings.maxmemory === '0') {
    const message = 'Memory has no limit, so nothing is evicted until the host runs out';
    warn('NO_MEMORY_LIMIT', message, "Set maxmemory, well below the host's memory");
  }
  if (settings.evictionPolicy === 'noeviction') {
    const message = 'The eviction policy is noeviction, so writes fail once memory is full';
    warn('NO_EVICTION', message, EVICT_ANY_KEY);
  } else if (settings.evictionPolicy?.startsWith('volatile-')) {
    const message = `The eviction policy is ${settings.evictionPolicy}, so keys without an expiry are never evicted`;
    warn('PARTIAL_EVICTION', message, `${EVICT_ANY_KEY}, unless those keys must stay`);
  }
  if (settings.snapshots && !settings.appendOnly) {
    const message =
      'A restart from a snapshot brings deleted keys back: a cache ignores the older entries, and a router serves them';
    warn('SNAPSHOTS', message, 'Set appendonly yes to stay warm over a restart, or save "" to start empty');
  }
  if (facts.identity !== 'steady') {
    const message = 'It shows no steady identity, so deleted entries can return after a restart or a failover';
    const remedy =
      facts.identity === 'hidden'
        ? 'Allow the user INFO and TIME, in scripts too. If the service hides run_id, turn snapshots and failovers off'
        : 'If a proxy is in between, list the servers behind it';
    warn('NO_IDENTITY', message, remedy);
  }
  if (itemLimitBytes !== undefined && itemLimitBytes < maxValueBytes) {
    const message = `Values are limited to ${bytes(itemLimitBytes)}, but the cache sends up to ${count(maxValueBytes)} bytes`;
    warn('SMALL_ITEM_LIMIT', message, `Raise proto-max-bulk-len, or set maxValueBytes=${itemLimitBytes}`);
  }
  if (settings.snapshots === undefined || settings.maxmemory === undefined) {
    const remedy = 'Check by hand that it has maxmemory and an allkeys policy';
    warn('SETTINGS_HIDDEN', 'The server does not show this user all its settings', remedy);
  }
  return { version: info.valkey_version ?? info.redis_version, itemLimitBytes, settings, problems };
}

/** A plain `redis://` is for a primary that stands alone. */
function assessLoneNode(address: NodeAddress, info: RedisFacts['info']): Problem[] {
  const urlFor = (group: NodeAddress['group']): string =>
    formatFleetUrl([{ ...address, name: undefined, weight: 1, database: 0, group }]);
  if (isOn(info.cluster_enabled)) {
    return [failure('CLUSTER_NODE', 'It is a Redis Cluster node', `Use ${urlFor({ kind: 'cluster' })}`)];
  }
  if ((info.redis_mode ?? info.server_mode) === 'sentinel') {
    const [, name = 'NAME'] = /^name=([^,]+)/.exec(info.master0 ?? '') ?? [];
    return [
      failure('NOT_PRIMARY', 'It is a sentinel, which holds no keys', `Use ${urlFor({ kind: 'sentinel', name })}`),
    ];
  }
  if (info.role !== 'slave') return [];
  return [failure('NOT_PRIMARY', 'It is a replica, which cannot take invalidations', 'List its primary instead')];
}

function isOn(text: string | undefined): boolean | undefined {
  return text === undefined ? undefined : text === 'yes' || text === '1';
}
