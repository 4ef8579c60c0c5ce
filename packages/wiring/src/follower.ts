import { type CancelTimer, type Clock, messageOf, type NodeAddress, RingwayError, timeLimit } from '@ringway/contract';
import { abortable, type Emitter } from '@ringway/core';
import { createDiscovery, type Discover } from '@ringway/discovery';
import { type Configuration, DEFAULTS, type DiscoverFunction } from '@ringway/options';
import { defaultClock } from './default-clock.ts';
import { readNodes } from './steering.ts';

/** Long enough for DNS to repeat a lost datagram. */
const LOOK_UP_TIMEOUT_MS = 5000;
/** How often to look while there is no fleet at all. */
const URGENT_EVERY_MS = 1000;

/** Acts on each answer of discovery. The next look-up waits for it. */
export type Listener = (nodes: readonly NodeAddress[]) => Promise<void>;

/** Looks the nodes up, again and again. An empty or failed answer is reported, and changes nothing. */
export class Follower {
  readonly #configuration: Configuration;
  readonly #events: Emitter;
  readonly #clock: Clock;
  readonly #discover: Discover;
  readonly #stop = new AbortController();
  /** `undefined` while there is no fleet. */
  #nodes: readonly NodeAddress[] | undefined;
  #cancelTimer: CancelTimer | undefined;

  constructor(configuration: Configuration, events: Emitter) {
    const { nodes, settings } = configuration;
    const { discover = 'dns', tls, dnsServers, clock = defaultClock(nodes) } = settings;
    this.#configuration = configuration;
    this.#events = events;
    this.#clock = clock;
    // A function's URL names nodes; the others' name what to look up.
    this.#nodes = typeof discover === 'function' ? nodes : undefined;
    this.#discover =
      typeof discover === 'function'
        ? (signal) => this.#ask(discover, signal)
        : createDiscovery(discover, nodes, { timeoutMs: LOOK_UP_TIMEOUT_MS, tls, dnsServers });
  }

  /** The nodes to start with, if there are any. */
  async first(): Promise<readonly NodeAddress[] | undefined> {
    this.#nodes =
      (await this.#discover(this.#stop.signal).catch((error: unknown) => this.#report(error))) ?? this.#nodes;
    return this.#nodes;
  }

  follow(listener: Listener): void {
    if (this.#stop.signal.aborted) return;
    const { discoverEvery = DEFAULTS.discoverEvery } = this.#configuration.settings;
    const poll = (): void =>
      void this.#poll(listener)
        .catch((error: unknown) => this.#report(error))
        .then(() => this.follow(listener));
    const delayMs = this.#nodes ? discoverEvery : Math.min(discoverEvery, URGENT_EVERY_MS);
    this.#cancelTimer = this.#clock.setTimer(delayMs, poll, { background: true });
  }

  stop(): void {
    this.#stop.abort();
    this.#cancelTimer?.();
  }

  async #poll(listener: Listener): Promise<void> {
    const nodes = await this.#discover(this.#stop.signal);
    this.#stop.signal.throwIfAborted();
    await listener(nodes);
    this.#nodes = nodes;
  }

  async #ask(discover: DiscoverFunction, stop: AbortSignal): Promise<NodeAddress[]> {
    const { signal, lift } = timeLimit(this.#clock, LOOK_UP_TIMEOUT_MS, stop);
    try {
      const url = await abortable((async () => discover({ signal }))(), signal);
      return readNodes(this.#configuration, url, 'discovered', this.#configuration.nodes[0] as NodeAddress).nodes;
    } finally {
      lift();
    }
  }

  #report(cause: unknown): undefined {
    if (this.#stop.signal.aborted) return;
    const isOurs = cause instanceof RingwayError && cause.code === 'DISCOVERY_FAILED';
    this.#events.report(
      isOurs ? cause : new RingwayError('DISCOVERY_FAILED', `Discovery failed: ${messageOf(cause)}`, { cause }),
    );
  }
}
