import { type GroupSettings, RingwayError, systemClock } from '@ringway/contract';
import { createLayout, Emitter, Fleet, type FleetSteering, type Layout } from '@ringway/core';
import { type Configuration, checkCombination, DEFAULTS, formatFleetUrl, type RouterSettings } from '@ringway/options';
import { Coordination, isCoordinated } from './coordination.ts';
import { followTogether } from './damping.ts';
import { defaultClock } from './default-clock.ts';
import { fixedFleet } from './fixed-fleet.ts';
import { specOf } from './fleet-spec.ts';
import { Follower } from './follower.ts';
import { joinNeighbours } from './neighbours.ts';
import { isPrivate } from './shared-memory.ts';
import { steeringOf } from './steering.ts';

export interface OpenFleet {
  readonly fleet: Fleet;
  readonly steering: FleetSteering;
  readonly maxValueBytes: number;
}

export interface Opening {
  readonly maxDeferred?: number | undefined;
  /** A command follows the fleet's record, but its URL is no wish and makes no record. */
  readonly isCommand?: boolean;
}

export function storeSettingsOf(settings: RouterSettings): Omit<GroupSettings, 'name'> {
  const { timeout: timeoutMs = DEFAULTS.timeout, clock = systemClock } = settings;
  const connectTimeoutMs = settings.connectTimeout ?? Math.max(DEFAULTS.connectTimeout, timeoutMs);
  const { tls, confirm, addressMap, sentinelUsername, sentinelPassword } = settings;
  return { timeoutMs, connectTimeoutMs, tls, clock, confirm, addressMap, sentinelUsername, sentinelPassword };
}

/** Builds the fleet that a configuration describes. It contacts no node, except to ask a group for its shards or to read the record. */
export async function openFleet(
  configuration: Configuration<RouterSettings & { trustRestarts?: boolean }>,
  client: 'cache' | 'router',
  { maxDeferred = DEFAULTS.maxDeferred, isCommand = false }: Opening = {},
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
  const coordination = isCoordinated(settings, client) ? new Coordination(fleet, configuration, found) : undefined;
  let leave = (): void => {};
  if (coordination && !isCommand) {
    coordination.vote(client);
    try {
      if (isOnKnownServers(configuration)) leave = joinNeighbours(coordination.asNeighbour(), formatFleetUrl(nodes));
    } catch (error) {
      await fleet.close();
      throw error;
    }
  }
  // Nobody else can use private nodes, so they need no record until they change.
  if (settings.coordinate || settings.discover || !nodes.every(isPrivate) || settings.stores?.memory) {
    await coordination?.join();
    coordination?.checkOwnList();
  } else {
    fleet.isPrivate = coordination !== undefined;
  }
  // What a command's host finds in DNS says where to look for the record, and must not change the fleet.
  if (coordination && isCommand) follower?.follow(async (listed) => void coordination.takeAsOwn(listed));
  else if (coordination) follower?.follow(followTogether(coordination));
  const steering = steeringOf(fleet, configuration, coordination ?? fixedFleet(fleet, configuration), () => {
    follower?.stop();
    leave();
  });
  return { fleet, steering, maxValueBytes: settings.maxValueBytes ?? DEFAULTS.maxValueBytes };
}

/** Whether equal addresses mean the same server. With a store of the user's own, they need not. */
function isOnKnownServers({ nodes, settings: { stores = {}, discover } }: Configuration): boolean {
  return !discover && nodes.every((node) => !isPrivate(node) && !Object.hasOwn(stores, node.backend));
}

/** Of the parameters of the gutter's URL, only the ring settings have an effect. */
async function gutterOf({ settings: { gutter, stores }, readUrl }: Configuration): Promise<Layout | undefined> {
  if (gutter === undefined) return undefined;
  const { nodes, parameters } = readUrl(gutter, 'gutter');
  return createLayout(await specOf(nodes, { ...parameters, stores }));
}
