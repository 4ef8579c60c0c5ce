import type { NodeAddress } from '@ringway/contract';
import type { MemcachedFacts } from '@ringway/memcached';
import { numberIn } from '../fleet/facts.ts';
import { bytes, count } from '../terminal/figures.ts';
import { type Assessment, failure, isOlder, type Problem, warning } from './problem.ts';

/** The item limit also covers the key and memcached's own header. */
const ITEM_OVERHEAD_BYTES = 1024;
const OLDEST_FOR_META = '1.6.13';

export function assessMemcached(facts: MemcachedFacts, address: NodeAddress, maxValueBytes: number): Assessment {
  const { stats, settings } = facts;
  const itemLimitBytes = numberIn(settings.item_size_max);
  const problems: Problem[] = [];
  if (settings.cas_enabled === 'no') {
    const remedy = 'Start memcached without -C (--disable-cas)';
    problems.push(failure('NO_CAS', 'CAS is turned off, and leases need it', remedy));
  }
  if (address.protocol === 'meta' && isOlder(stats.version, OLDEST_FOR_META)) {
    const message = `The meta protocol needs memcached ${OLDEST_FOR_META} or later`;
    problems.push(warning('OLD_VERSION', message, 'Upgrade it, or use memcached:// without ?protocol=meta'));
  }
  if (itemLimitBytes !== undefined && itemLimitBytes < maxValueBytes + ITEM_OVERHEAD_BYTES) {
    const message = `Items are limited to ${bytes(itemLimitBytes)}, but the cache sends values of up to ${count(maxValueBytes)} bytes`;
    const neededMiB = Math.ceil((maxValueBytes + ITEM_OVERHEAD_BYTES) / 2 ** 20);
    const remedy = `Start memcached with -I ${neededMiB}m, or set maxValueBytes=${itemLimitBytes - ITEM_OVERHEAD_BYTES}`;
    problems.push(warning('SMALL_ITEM_LIMIT', message, remedy));
  }
  if (settings.evictions === 'off') {
    const message = 'Eviction is off, so writes fail once memory is full';
    problems.push(warning('NO_EVICTION', message, 'Start memcached without -M (--disable-evictions)'));
  }
  if (settings.proxy_enabled === 'yes') {
    const message = "It is memcached's proxy, behind which a failover or all-sync route can undo a confirmed write";
    const remedy = 'Give each key one server with route_direct, and run memcached 1.6.27 or later there';
    problems.push(warning('PROXY', message, remedy));
  }
  if (itemLimitBytes === undefined) {
    const remedy = 'Check by hand that it runs without -C and -M, and that -I is above maxValueBytes';
    problems.push(warning('SETTINGS_HIDDEN', 'The server does not show its settings', remedy));
  }
  const evictions = settings.evictions === undefined ? undefined : settings.evictions === 'on';
  return { version: stats.version, itemLimitBytes, settings: { evictions }, problems };
}
