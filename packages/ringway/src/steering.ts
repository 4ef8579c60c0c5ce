import { isDeepStrictEqual } from 'node:util';
import { type NodeAddress, RingwayError } from '@ringway/contract';
import {
  type Fleet,
  type FleetSpec,
  type FleetSteering,
  type FleetUrl,
  Resharder,
  readOptions,
  type SetNodesOptions,
} from '@ringway/core';
import { specOf } from './fleet-spec.ts';
import type { Configuration } from './options/configuration.ts';
import { LAYOUT_READERS, PACE_READERS, type RouterSettings } from './options/router-options.ts';

export const DEFAULT_DISCOVER_EVERY_MS = 10_000;
const DEFAULT_ANNOUNCE_FOR_MS = 10_000;
const DEFAULT_SWITCH_FOR_MS = 300_000;
/** Processes notice a change up to one poll apart, and caches of DNS add to that. */
const POLLS_PER_ANNOUNCEMENT = 3;

/** Turns the URLs given to a running cache into changes of its fleet. What a URL leaves out stays as it is. */
export class Steering implements FleetSteering {
  readonly #fleet: Fleet;
  readonly #configuration: Configuration;
  readonly #resharder: Resharder;
  readonly #onStop: () => void;

  constructor(fleet: Fleet, configuration: Configuration, onStop: () => void) {
    this.#fleet = fleet;
    this.#configuration = configuration;
    this.#resharder = new Resharder(fleet);
    this.#onStop = onStop;
  }

  setNodes(url: FleetUrl, options: SetNodesOptions | undefined): Promise<void> {
    return this.change(() => {
      const like = this.#fleet.layout.spec.nodes[0] as NodeAddress;
      return readNodes(this.#configuration, url, 'setNodes', like);
    }, options);
  }

  async change(
    read: () => { nodes: NodeAddress[]; parameters: RouterSettings },
    options?: SetNodesOptions,
  ): Promise<void> {
    const { settings } = this.#configuration;
    const { discover, discoverEvery = DEFAULT_DISCOVER_EVERY_MS } = settings;
    const usualMs = discover ? POLLS_PER_ANNOUNCEMENT * discoverEvery : DEFAULT_ANNOUNCE_FOR_MS;
    const given = { ...settings, ...readOptions(PACE_READERS, options, 'setNodes') };
    const pace = { announceForMs: given.announceFor ?? usualMs, switchForMs: given.switchFor ?? DEFAULT_SWITCH_FOR_MS };
    await this.#resharder.change(() => this.#describe(read()), pace);
  }

  stop(): void {
    this.#onStop();
    this.#resharder.close();
  }

  #describe({ nodes, parameters }: { nodes: NodeAddress[]; parameters: RouterSettings }): Promise<FleetSpec> {
    const { settings } = this.#configuration;
    for (const [name, value] of Object.entries(parameters)) {
      if (name in LAYOUT_READERS || isDeepStrictEqual(value, settings[name as keyof RouterSettings])) continue;
      const live = Object.keys(LAYOUT_READERS).join(', ');
      throw new RingwayError('INVALID_OPTION', `${name} cannot change while running; the nodes, ${live} can`);
    }
    const { ring, replicas } = this.#fleet.layout.spec;
    const next = { stores: settings.stores, replicas, ...ring, ...parameters };
    if (settings.gutter !== undefined && next.replicas > 1) {
      throw new RingwayError('INVALID_OPTION', 'Use either replicas or a gutter, not both');
    }
    return specOf(nodes, next);
  }
}

/** Reads a URL for a running fleet. A bare list of hosts means more nodes `like` the ones that it has. */
export function readNodes(
  configuration: Configuration,
  url: FleetUrl,
  what: string,
  like: NodeAddress,
): { nodes: NodeAddress[]; parameters: RouterSettings } {
  const lists = [url].flat();
  const isBare =
    lists.length > 0 && lists.every((list) => typeof list === 'string' && /\S/.test(list) && !/:\/\/|@/.test(list));
  if (!isBare || like.backend === 'memory') return configuration.readUrl(url, what, like.protocol);
  const { nodes, parameters } = configuration.readUrl(
    `${like.backend}://${lists.join(',').trim()}`,
    what,
    like.protocol,
  );
  const { tls, username, password, database } = like;
  return {
    nodes: nodes.map((node) => ({ ...node, tls, username, password, database: node.database || database })),
    parameters,
  };
}
