import { createLayout, Fleet, type Layout } from '@ringway/core';
import { CACHE_READERS, type Phase, readConfiguration } from '@ringway/options';
import { specOf } from '@ringway/wiring';
import { gains } from '../src/fleet/record/arrangement.ts';

/** A fleet, and when the change to it began. Without a time, the stamps alone tell older entries from newer ones. */
export interface Stage {
  readonly url: string;
  readonly since?: number;
}

interface Pace {
  readonly announceFor: number;
  readonly switchFor: number;
}

/** A client hides its fleet, but asks it for its statistics. */
function fleetOf(client: { stats(): unknown }): Fleet {
  const { stats } = Fleet.prototype;
  let fleet: Fleet | undefined;
  Fleet.prototype.stats = function () {
    fleet = this;
    return stats.call(this);
  };
  client.stats();
  Fleet.prototype.stats = stats;
  if (!fleet || fleet.view) throw new Error('Only a client with coordinate: false can be steered by hand');
  return fleet;
}

/**
 * Takes the place of the record for one client, so that a test can keep processes in different phases for as long as
 * a race needs. It is up to the test to keep them within one phase of each other.
 */
export class ByHand {
  readonly #fleet: Fleet;
  readonly #options: object;
  #stages: { layout: Layout; since?: number }[];
  #queue: Promise<unknown> = Promise.resolve();
  /** The rest of the last move, which runs on after reads have moved. */
  #tail: { done: Promise<void>; hurry: AbortController } | undefined;
  readonly #stop = new AbortController();

  /** `options` are those that the client was opened with. */
  constructor(client: { stats(): unknown }, options: object) {
    this.#fleet = fleetOf(client);
    this.#options = options;
    this.#stages = [{ layout: this.#fleet.layout }];
  }

  /** Routes as if the fleet had been each of `stages` in turn, and the last change were in `phase`. */
  async hold(stages: readonly Stage[], phase?: Phase): Promise<void> {
    this.#stages = [];
    for (const { url, since } of stages) this.#stages.push({ layout: await this.#layoutOf(url), since });
    this.#enter(phase);
  }

  /** Walks through the phases by the clock, and resolves once reads use `url`. A later move cuts the copying short. */
  move(url: string, pace: Pace): Promise<unknown> {
    this.#queue = this.#queue.then(() => this.#move(url, pace));
    return this.#queue;
  }

  /** Leaves the fleet as it is, and no timer behind. */
  stop(): void {
    this.#stop.abort();
  }

  async #move(url: string, { announceFor, switchFor }: Pace): Promise<void> {
    const layout = await this.#layoutOf(url);
    if (layout.topology.signature === this.#fleet.layout.topology.signature) return;
    this.#tail?.hurry.abort();
    await this.#tail?.done;
    this.#stages.push({ layout, since: this.#fleet.clock.now() - 1 });
    this.#enter('announce', 1);
    await this.#wait(announceFor);
    this.#enter('switch');
    const hurry = new AbortController();
    const finish = async () => {
      await Promise.all([this.#wait(announceFor), this.#wait(switchFor, hurry.signal)]);
      this.#enter('drain');
      await this.#wait(announceFor);
      this.#enter(undefined);
    };
    this.#tail = { hurry, done: finish() };
  }

  async #layoutOf(url: string): Promise<Layout> {
    const { nodes, settings } = readConfiguration(CACHE_READERS, url, this.#options, 'a test');
    return createLayout(await specOf(nodes, settings));
  }

  #enter(phase: Phase | undefined, changesBegun = 0): void {
    if (this.#stop.signal.aborted) return;
    const stages = this.#stages;
    const fences = stages.slice(1).map(({ layout, since = -Infinity }, index) => ({
      covers: gains(stages[index].layout.topology, layout.topology, []),
      earlierStamps: [0, index + 1] as const,
      since,
    }));
    this.#fleet.arrange({
      from: phase && { layout: stages.at(-2).layout, gone: [] },
      to: { layout: stages.at(-1).layout, gone: [] },
      phase,
      struck: [],
      stamp: fences.length,
      history: { fences, floor: -Infinity, stamps: undefined },
      changesBegun,
    });
  }

  #wait(delayMs: number, hurry?: AbortSignal): Promise<void> | undefined {
    const stop = this.#stop.signal;
    if (delayMs === 0 || stop.aborted) return undefined;
    return new Promise((resolve) => {
      const end = () => {
        cancel();
        stop.removeEventListener('abort', end);
        resolve();
      };
      const cancel = this.#fleet.clock.setTimer(delayMs, end, { background: true });
      for (const signal of [stop, hurry]) signal?.addEventListener('abort', end);
    });
  }
}

/** Opens a client with `create`. If the options have `previous`, it is held in `phase` of the change from there to `url`. */
export async function openHeld(create, url, { previous, phase, since, ...options } = {}) {
  if (previous === undefined) return create(url, options);
  const client = await create(url, { ...options, coordinate: false });
  await new ByHand(client, options).hold([{ url: previous }, { url, since }], phase);
  return client;
}
