import { type NodeAddress, type StoreSettings, systemClock } from '@ringway/contract';
import { createLayout, Emitter, Fleet, type FleetSteering, type FleetUrl, type Layout } from '@ringway/core';
import { specOf } from './fleet-spec.ts';
import { Follower } from './follower.ts';
import type { Configuration } from './options/configuration.ts';
import { checkCombination, checkSince, LAYOUT_READERS, type RouterSettings } from './options/router-options.ts';
import { Steering } from './steering.ts';

/** memcached's default item limit of 1 MiB also covers the key and its own overhead. */
const DEFAULT_MAX_VALUE_BYTES = 1024 * 1024 - 1024;

export interface OpenFleet {
  readonly fleet: Fleet;
  readonly steering: FleetSteering;
  readonly maxValueBytes: number;
}

export function storeSettingsOf(settings: RouterSettings): Omit<StoreSettings, 'name'> {
  const { timeout: timeoutMs = 250, connectTimeout = Math.max(2000, timeoutMs), tls, clock = systemClock } = settings;
  return { timeoutMs, connectTimeoutMs: connectTimeout, tls, clock };
}

/** Builds the fleet that a configuration describes. It contacts no node. */
export async function openFleet(
  configuration: Configuration,
  client: 'cache' | 'router',
  maxDeferred = 100_000,
): Promise<OpenFleet> {
  const { nodes, settings, inCode } = configuration;
  const { previous, phase, since, gutter, gutterTtl = 10_000, probeInterval = 500 } = settings;
  checkCombination(settings);
  const layout = await createLayout(await specOf(nodes, settings));
  const old = await otherFleet(configuration, previous, 'previous', inCode);
  checkSince({ ...settings, since: old?.since }, 'The since of previous');
  const spare = await otherFleet(configuration, gutter, 'gutter', { stores: settings.stores });
  const events = new Emitter();
  const follower = settings.discover && new Follower(configuration, events);
  const storeSettings = storeSettingsOf(settings);
  // Discovery by DNS gives addresses, but the certificates are for the name.
  const { host } = nodes[0] as NodeAddress;
  const tls = settings.discover === 'dns' ? { servername: host, ...storeSettings.tls } : storeSettings.tls;
  const fleet = new Fleet(old?.layout ?? (await follower?.firstLayout(layout)) ?? layout, {
    ...storeSettings,
    tls,
    events,
    client,
    maxDeferred,
    probeIntervalMs: probeInterval,
    gutter: spare && { layout: spare.layout, ttlMs: gutterTtl },
  });
  if (phase) fleet.beginChange(layout, phase, since);
  // During a change, the one before it may still be keeping old entries out.
  const lastingSince = phase ? old?.since : since;
  if (lastingSince !== undefined) fleet.fences.distrustUpTo(lastingSince - 1);
  const steering = new Steering(fleet, configuration, () => follower?.stop());
  follower?.follow(fleet, steering);
  return { fleet, steering, maxValueBytes: settings.maxValueBytes ?? DEFAULT_MAX_VALUE_BYTES };
}

/** Parameters that are not about the fleet have no effect, so that yesterday's URL serves as `previous` unedited. */
async function otherFleet(
  configuration: Configuration,
  url: FleetUrl,
  what: string,
  base: RouterSettings,
): Promise<{ layout: Layout; since: number | undefined } | undefined> {
  if (url === undefined) return undefined;
  const { nodes, parameters } = configuration.readUrl(url, what);
  const own = Object.entries(parameters).filter(([name]) => name in LAYOUT_READERS);
  const spec = await specOf(nodes, { ...base, ...Object.fromEntries(own) });
  return { layout: await createLayout(spec), since: parameters.since };
}
