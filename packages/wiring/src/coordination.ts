import { isDeepStrictEqual } from 'node:util';
import type { NodeAddress } from '@ringway/contract';
import { Coordinator, destination, type Fleet, type Proposal, recordKey } from '@ringway/core';
import { type Configuration, DEFAULTS, type RouterSettings } from '@ringway/options';
import { ringOf, Sides, settingsOf, sideOf } from './sides.ts';
import type { Changer } from './steering.ts';

/** A node that is down refuses requests without I/O, so trying often costs nothing. */
const TRIES_PER_PROBE = 5;
/** Processes notice a change up to one poll apart, and caches of DNS add to that. */
const POLLS_PER_ANNOUNCEMENT = 3;

export function isCoordinated({ coordinate, discover }: RouterSettings): boolean {
  return Boolean(coordinate ?? discover);
}

/** Two applications that only discover the same nodes may differ in their ring settings, and must stay apart. */
function keyOf(settings: RouterSettings & { readonly prefix?: string | undefined }): string {
  const { coordinate, prefix = '' } = settings;
  const name = typeof coordinate === 'string' ? coordinate : '';
  return recordKey(coordinate === undefined ? [name, prefix, ringOf(settings)] : [name, prefix]);
}

/** Changes the fleet of every process, by proposals to the record. */
export class Coordination implements Changer {
  readonly coordinator: Coordinator;
  /** The key under which the nodes hold the record. */
  readonly key: string;
  readonly #fleet: Fleet;
  readonly #settings: RouterSettings;
  readonly #sides: Sides;
  #ownNodes: readonly NodeAddress[] | undefined;

  constructor(fleet: Fleet, { nodes, settings }: Configuration) {
    this.#fleet = fleet;
    this.#settings = settings;
    this.#sides = new Sides(settings);
    this.#sides.name(nodes);
    this.key = keyOf(settings);
    this.coordinator = new Coordinator(fleet, {
      key: this.key,
      secret: settings.fleetSecret,
      leaseMs: settings.viewLease ?? DEFAULTS.viewLease,
      ring: sideOf(nodes, settings).ring,
      retryMs: (settings.probeInterval ?? DEFAULTS.probeInterval) / TRIES_PER_PROBE,
      layoutOf: (side) => this.#sides.layoutOf(side),
    });
  }

  /** Whether the record's name was chosen, and so does not depend on the ring settings. */
  get isNamed(): boolean {
    return this.#settings.coordinate !== undefined;
  }

  /** Reads the record for the first time. `nodes` are this process's own list, if it has one yet. */
  async join(nodes: readonly NodeAddress[] | undefined): Promise<void> {
    this.#fleet.view = this.coordinator;
    if (nodes) this.takeAsOwn(nodes);
    await this.coordinator.renew();
  }

  /** Makes `nodes` this process's own list. The same list again does not undo a login that `setNodes` has given since. */
  takeAsOwn(nodes: readonly NodeAddress[]): Proposal {
    if (!isDeepStrictEqual(nodes, this.#ownNodes)) this.#sides.name(nodes);
    this.#ownNodes = nodes;
    const proposal = this.#describe(nodes, {}, true);
    this.coordinator.own = proposal;
    return proposal;
  }

  /** Joins, and warns if the URL is out of date. */
  async start(nodes: readonly NodeAddress[] | undefined): Promise<void> {
    await this.join(nodes);
    const { coordinator } = this;
    const { own } = coordinator;
    if (!own || !coordinator.record || this.#settings.discover) return;
    // The hosts of an old URL may be gone for good.
    coordinator.own = undefined;
    const { url, ring } = destination(coordinator.record);
    if (url === own.url && ring === own.ring) return;
    const recorded = ring === '' ? url : `${url}?${ring}`;
    const remedy = `Change it to ${recorded} and keep its login and its other parameters, such as coordinate`;
    process.emitWarning(`The fleet's record overrides this process's URL. ${remedy}`, 'RingwayWarning');
  }

  async change(nodes: readonly NodeAddress[], given: RouterSettings): Promise<void> {
    this.#sides.name(nodes);
    // What the URL leaves out is taken from the record as it is now.
    await this.coordinator.renew();
    await this.coordinator.change(this.proposalOf(nodes, given, false));
  }

  /** Also makes the nodes known as ones that may be sent their logins. */
  proposalOf(nodes: readonly NodeAddress[], given: RouterSettings, discovered: boolean): Proposal {
    this.#sides.name(nodes);
    return this.#describe(nodes, given, discovered);
  }

  #describe(nodes: readonly NodeAddress[], given: RouterSettings, discovered: boolean): Proposal {
    const { record } = this.coordinator;
    const ring = record ? settingsOf(destination(record).ring) : this.#settings;
    const settings = { ...this.#settings, ...given };
    const { discover, discoverEvery = DEFAULTS.discoverEvery, switchFor = DEFAULTS.switchFor } = settings;
    const { announceFor = discovered && discover ? POLLS_PER_ANNOUNCEMENT * discoverEvery : 0 } = settings;
    return { ...sideOf(nodes, { ...ring, ...given }), announceForMs: announceFor, switchForMs: switchFor, discovered };
  }
}
