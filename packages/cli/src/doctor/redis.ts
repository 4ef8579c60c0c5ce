import type { RedisFacts } from '@ringway/redis';
import { numberIn } from '../fleet/facts.ts';
import { bytes, count } from '../terminal/figures.ts';
import { type Assessment, failure, isOlder, type Problem, warning } from './problem.ts';

const OLDEST = '6.0';
const REVIVES = 'so a restart brings back entries that were invalidated';

export function assessRedis({ info, config }: RedisFacts, maxValueBytes: number): Assessment {
  const itemLimitBytes = numberIn(config['proto-max-bulk-len']);
  // Hosted servers often forbid CONFIG, and INFO tells most of the same.
  const settings = {
    maxmemory: info.maxmemory,
    evictionPolicy: config['maxmemory-policy'] ?? info.maxmemory_policy,
    snapshots: config.save === undefined ? undefined : config.save !== '',
    appendOnly: isOn(config.appendonly ?? info.aof_enabled),
    cluster: isOn(info.cluster_enabled),
  };
  const problems: Problem[] = [];
  const warn = (code: string, message: string, remedy: string): void => {
    problems.push(warning(code, message, remedy));
  };
  if (settings.cluster) {
    const message = 'It is a Redis Cluster node, and Ringway places the keys itself';
    problems.push(failure('CLUSTER_NODE', message, 'Use servers with cluster-enabled no'));
  }
  if (info.role === 'slave' || info.redis_mode === 'sentinel') {
    const message = `It is a ${info.role === 'slave' ? 'replica' : 'sentinel'}, which cannot take invalidations`;
    problems.push(failure('NOT_PRIMARY', message, 'List its primary instead'));
  }
  if (isOlder(info.redis_version, OLDEST)) warn('OLD_VERSION', `Ringway needs Redis ${OLDEST} or later`, 'Upgrade it');
  if (settings.maxmemory === '0') {
    const message = 'Memory has no limit, so nothing is evicted until the host runs out';
    warn('NO_MEMORY_LIMIT', message, "Set maxmemory, well below the host's memory");
  }
  if (settings.evictionPolicy === 'noeviction') {
    const message = 'The eviction policy is noeviction, so writes fail once memory is full';
    warn('NO_EVICTION', message, 'Set maxmemory-policy to allkeys-lru or allkeys-lfu');
  } else if (settings.evictionPolicy?.startsWith('volatile-')) {
    const message = `The eviction policy is ${settings.evictionPolicy}, so keys without an expiry are never evicted`;
    warn(
      'PARTIAL_EVICTION',
      message,
      'Set maxmemory-policy to allkeys-lru or allkeys-lfu, unless those keys must stay',
    );
  }
  if (settings.snapshots) warn('SNAPSHOTS', `Snapshots are on, ${REVIVES}`, 'Set save "", and delete the dump file');
  if (settings.appendOnly) warn('APPEND_ONLY', `The append-only file is on, ${REVIVES}`, 'Set appendonly no');
  if (itemLimitBytes !== undefined && itemLimitBytes < maxValueBytes) {
    const message = `Values are limited to ${bytes(itemLimitBytes)}, but the cache sends up to ${count(maxValueBytes)} bytes`;
    warn('SMALL_ITEM_LIMIT', message, `Raise proto-max-bulk-len, or set maxValueBytes=${itemLimitBytes}`);
  }
  if (settings.snapshots === undefined || settings.maxmemory === undefined) {
    const remedy = 'Check by hand that it has maxmemory, an allkeys policy, save "" and appendonly no';
    warn('SETTINGS_HIDDEN', 'The server does not show this user all its settings', remedy);
  }
  return { version: info.valkey_version ?? info.redis_version, itemLimitBytes, settings, problems };
}

function isOn(text: string | undefined): boolean | undefined {
  return text === undefined ? undefined : text === 'yes' || text === '1';
}
