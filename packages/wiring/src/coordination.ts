import { isDeepStrictEqual } from 'node:util';
import type { NodeAddress } from '@ringway/contract';
import { Coordinator, destination, type Fleet, type Proposal, recordKey, Upkeep, urlOfList } from '@ringway/core';
import { type Configuration, DEFAULTS, type RouterSettings } from '@ringway/options';
import { membersOf, ringOf, settingsOf } from './lists.ts';
import type { Neighbour } from './neighbours.ts';
import { Sides } from './sides.ts';
import type { Changer } from './steering.ts';

/** A node that is down refuses requests without I/O, so trying often costs nothing. */
const TRIES_PER_PROBE = 5;
/** Processes notice a change up to one poll apart, and caches of DNS add to that. */
const POLLS_PER_ANNOUNCEMENT = 3;

type Client = 'cache' | 'router';

export function isCoordinated({ coordinate, discover }: RouterSettings, client: Client): boolean {
  return Boolean(coordinate ?? discover ?? client === 'cache');
}

/** Two applications that only discover the same nodes may differ in their ring settings, and must stay apart. */
function recordKeyOf(settings: RouterSettings & { readonly prefix?: string | undefined }): string {
  const { coordinate, discover, prefix = '' } = settings;
  const name = typeof coordinate === 'string' ? coordinate : '';
  return recordKey(coordinate === undefined && discover ? [name, prefix, ringOf(settings)] : [name, prefix]);
}

/** Changes the fleet of every process, by proposals to the record. */
export class Coordination implements Changer {
  readonly coordinator: Coordinator;
  /** The key under which the nodes hold the record. */
  readonly key: string;
  readonly #fleet: Fleet;
  readonly #settings: RouterSettings;
  readonly #sides: Sides;
  #ownNodes: readonly NodeAddress[] = [];

  /** `found` is the process's own list, if it has one yet. */
  constructor(fleet: Fleet, { nodes, settings }: Configuration, found: readonly NodeAddress[] | undefined) {
    this.#fleet = fleet;
    this.#settings = settings;
    this.key = recordKeyOf(settings);
    this.#sides = new Sides(settings, this.key);
    this.#sides.name(nodes);
    this.coordinator = new Coordinator(fleet, {
      key: this.key,
      secret: settings.fleetSecret,
      leaseMs: settings.viewLease ?? DEFAULTS.viewLease,
      retryMs: (settings.probeInterval ?? DEFAULTS.probeInterval) / TRIES_PER_PROBE,
      directory: this.#sides,
    });
    if (found) this.takeAsOwn(found);
  }

  /** Whether the record's name does not depend on the ring settings. */
  get isNamed(): boolean {
    return this.#settings.coordinate !== undefined || !this.#settings.discover;
  }

  asNeighbour(): Neighbour {
    const lists = (): string[][] =>
      [this.#ownNodes, this.#fleet.layout.spec.nodes].map((nodes) => [...membersOf(nodes).keys()]);
    return { recordKey: this.key, isExplicit: this.#settings.coordinate !== undefined, lists };
  }

  /** Lets this process vote: for its own list, and on nodes that are down. A command does not. */
  vote(client: Client): void {
    const { settleFor = DEFAULTS.settleFor, probeInterval = DEFAULTS.probeInterval, discover } = this.#settings;
    // A router's values carry no time, so those on a node that returns could not be ignored.
    const { ejectAfter = client === 'cache' ? DEFAULTS.ejectAfter : Infinity } = this.#settings;
    this.coordinator.upkeep = new Upkeep(this.#sides, this.#fleet.events, {
      ...paceOf(this.#settings, false),
      settleForMs: settleFor,
      // One refusal makes a node down until its next probe, which must have had time to answer.
      ejectAfterMs: Math.max(ejectAfter, 2 * probeInterval),
      discovers: discover !== undefined,
      isRouter: client === 'router',
    });
  }

  /** Reads the record, and from then on routes by it. */
  async join(): Promise<void> {
    const { coordinator } = this;
    if (!this.#fleet.view) this.#fleet.follow(coordinator);
    await coordinator.renew();
  }

  /** Makes `nodes` this process's own list. The same list again does not undo a login that `setNodes` has given since. */
  takeAsOwn(nodes: readonly NodeAddress[]): Proposal {
    if (!isDeepStrictEqual(nodes, this.#ownNodes)) {
      this.#sides.name(nodes);
      this.#sides.want(nodes, this.#settings);
    }
    this.#ownNodes = nodes;
    return this.#describe(nodes, {}, true);
  }

  /** Warns if a command has replaced this process's list. */
  checkOwnList(): void {
    const { record, upkeep } = this.coordinator;
    if (!record || !upkeep || upkeep.wishes.wantedIn(record)) return;
    const remedy = `Change it to ${urlOfList(destination(record))} and keep its login and its other parameters`;
    process.emitWarning(`The fleet's record overrides this process's URL. ${remedy}`, 'RingwayWarning');
  }

  async change(nodes: readonly NodeAddress[], given: RouterSettings): Promise<void> {
    this.#sides.name(nodes);
    // What the URL leaves out is taken from the record as it is now.
    await this.join();
    const proposal = this.proposalOf(nodes, given);
    await this.coordinator.change(proposal);
    if (this.#settings.discover) return;
    this.#sides.want(nodes, settingsOf(proposal.ring));
    this.#ownNodes = nodes;
  }

  /** Also makes the nodes known as ones that may be sent their logins. */
  proposalOf(nodes: readonly NodeAddress[], given: RouterSettings): Proposal {
    this.#sides.name(nodes);
    return this.#describe(nodes, given, false);
  }

  #describe(nodes: readonly NodeAddress[], given: RouterSettings, discovered: boolean): Proposal {
    const { record } = this.coordinator;
    const ring = record ? settingsOf(destination(record).ring) : this.#settings;
    const list = this.#sides.spell(nodes, { ...ring, ...given });
    return { ...list, ...paceOf({ ...this.#settings, ...given }, discovered), discovered };
  }
}

function paceOf(settings: RouterSettings, discovered: boolean): Pick<Proposal, 'announceForMs' | 'switchForMs'> {
  const { discover, discoverEvery = DEFAULTS.discoverEvery, switchFor = DEFAULTS.switchFor } = settings;
  const { announceFor = discovered && discover ? POLLS_PER_ANNOUNCEMENT * discoverEvery : 0 } = settings;
  return { announceForMs: announceFor, switchForMs: switchFor };
}
