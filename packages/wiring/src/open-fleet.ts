import { type GroupSettings, RingwayError, systemClock } from '@ringway/contract';
import { createLayout, Emitter, Fleet, type FleetSteering, type Layout } from '@ringway/core';
import { type Configuration, checkCombination, DEFAULTS, LAYOUT_READERS, type RouterSettings } from '@ringway/options';
import { Coordination, isCoordinated } from './coordination.ts';
import { followTogether } from './damping.ts';
import { defaultClock } from './default-clock.ts';
import { fixedFleet } from './fixed-fleet.ts';
import { specOf } from './fleet-spec.ts';
import { Follower } from './follower.ts';
import { Steering } from './steering.ts';

export interface OpenFleet {
  readonly fleet: Fleet;
  readonly steering: FleetSteering;
  readonly maxValueBytes: number;
}

export function storeSettingsOf(settings: RouterSettings): Omit<GroupSettings, 'name'> {
  const {
    timeout: timeoutMs = DEFAULTS.timeout,
    connectTimeout = Math.max(DEFAULTS.connectTimeout, timeoutMs),
    tls,
    clock = systemClock,
    confirm,
    addressMap,
    sentinelUsername,
    sentinelPassword,
  } = settings;
  return {
    timeoutMs,
    connectTimeoutMs: connectTimeout,
    tls,
    clock,
    confirm,
    addressMap,
    sentinelUsername,
    sentinelPassword,
  };
}

/** Builds the fleet that a configuration describes. It contacts no node, except to ask a group for its shards or to read the record. */
export async function openFleet(
  configuration: Configuration<RouterSettings & { trustRestarts?: boolean }>,
  client: 'cache' | 'router',
  maxDeferred: number = DEFAULTS.maxDeferred,
): Promise<OpenFleet> {
  const { nodes, settings } = configuration;
  const { gutterTtl = DEFAULTS.gutterTtl, probeInterval = DEFAULTS.probeInterval } = settings;
  checkCombination(settings);
  const layout = await createLayout(await specOf(nodes, settings));
  const gutter = await gutterOf(configuration);
  const events = new Emitter();
  const follower = settings.discover && new Follower(configuration, events);
  const found = follower ? await follower.first() : nodes;
  const first = found && follower ? await createLayout({ ...layout.spec, nodes: found }) : layout;
  const fleet = new Fleet(first, {
    ...storeSettingsOf({ ...settings, clock: settings.clock ?? defaultClock(nodes) }),
    events,
    client,
    trustRestarts: settings.trustRestarts,
    maxDeferred,
    probeIntervalMs: probeInterval,
    gutter: gutter && { layout: gutter, ttlMs: gutterTtl },
  });
  await fleet.started();
  if (!found) fleet.awaitNodes(new RingwayError('UNREACHABLE', 'Discovery has not found any node yet'));
  const coordination = isCoordinated(settings) ? new Coordination(fleet, configuration) : undefined;
  await coordination?.start(found);
  if (coordination) follower?.follow(followTogether(coordination));
  const changer = coordination ?? fixedFleet(fleet, configuration);
  const steering = new Steering(fleet, configuration, changer, () => follower?.stop());
  return { fleet, steering, maxValueBytes: settings.maxValueBytes ?? DEFAULTS.maxValueBytes };
}

/** Of the parameters of the gutter's URL, only the ring settings have an effect. */
async function gutterOf({ settings: { gutter, stores }, readUrl }: Configuration): Promise<Layout | undefined> {
  if (gutter === undefined) return undefined;
  const { nodes, parameters } = readUrl(gutter, 'gutter');
  const ring = Object.entries(parameters).filter(([name]) => name in LAYOUT_READERS);
  return createLayout(await specOf(nodes, { stores, ...Object.fromEntries(ring) }));
}
