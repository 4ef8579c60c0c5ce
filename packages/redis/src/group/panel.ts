import { type GroupSettings, type NodeAddress, RingwayError } from '@ringway/contract';
import { RedisPipeline } from '../redis-pipeline.ts';
import { accessTo, nameOf } from './access.ts';
import type { Endpoint, GroupKind, GroupView } from './view.ts';

interface Informant {
  readonly address: NodeAddress;
  readonly pipeline: RedisPipeline;
}

/** The few servers that are asked about the group, each on a connection of its own. One that fails gives up its seat. */
export class Panel {
  readonly seedNames: readonly string[];
  readonly #kind: GroupKind;
  readonly #seeds: readonly NodeAddress[];
  readonly #settings: GroupSettings;
  readonly #seated = new Map<string, Informant>();
  /** Every server that could be asked, in the order of preference. */
  #candidates = new Map<string, Endpoint>();

  constructor(kind: GroupKind, seeds: readonly NodeAddress[], settings: GroupSettings) {
    this.#kind = kind;
    this.#seeds = seeds;
    this.seedNames = seeds.map(nameOf);
    this.#settings = settings;
    for (const seed of seeds) this.#candidates.set(nameOf(seed), seed);
  }

  get candidateCount(): number {
    return this.#candidates.size;
  }

  /** Takes on the servers of a view. The seeds stay, since their names may come to lead elsewhere. */
  learn(view: GroupView): void {
    const named = [...this.#kind.informantsIn(view), ...this.#seeds];
    const current = new Map(named.map((server) => [nameOf(server), server]));
    const kept = [...this.#candidates].filter(([name]) => current.has(name));
    this.#candidates = new Map([...kept, ...current]);
  }

  /** Sends a server to the back of the queue. */
  unseat(name: string): void {
    const server = this.#candidates.get(name);
    if (server && this.#candidates.delete(name)) this.#candidates.set(name, server);
  }

  /** Gives each member's answer, or its failure. */
  ask(): [name: string, answer: Promise<GroupView | RingwayError>][] {
    const members = new Map([...this.#candidates].slice(0, this.#kind.panelSize));
    for (const [name, { pipeline }] of this.#seated) {
      if (members.has(name)) continue;
      pipeline.close();
      this.#seated.delete(name);
    }
    return Array.from(members, ([name, server]) => [name, this.#askOne(name, server)]);
  }

  close(): void {
    this.#candidates.clear();
    for (const { pipeline } of this.#seated.values()) pipeline.close();
  }

  async #askOne(name: string, server: Endpoint): Promise<GroupView | RingwayError> {
    const { address, pipeline } = this.#seated.get(name) ?? this.#seat(name, server);
    try {
      return await this.#kind.readView(pipeline.ask, address, this.#settings);
    } catch (thrown) {
      this.unseat(name);
      const error = thrown as RingwayError;
      if (error.node !== undefined) return error;
      return new RingwayError(error.code ?? 'PROTOCOL_ERROR', `${name}: ${error.message}`, { node: name });
    }
  }

  #seat(name: string, server: Endpoint): Informant {
    const seed = this.#seeds.find((each) => nameOf(each) === name) ?? (this.#seeds[0] as NodeAddress);
    const { address, settings } = accessTo(server, seed, this.#settings);
    // The login is the kind's business.
    const anonymous = { ...address, username: undefined, password: undefined, loginProviders: undefined };
    const pipeline = new RedisPipeline(anonymous, settings, {
      prepare: (session) => this.#kind.greet(session, address, settings),
    });
    const informant = { address, pipeline };
    this.#seated.set(name, informant);
    return informant;
  }
}
