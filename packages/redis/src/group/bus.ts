import { performance } from 'node:perf_hooks';
import { type Bus, type BusListener, type GroupSettings, type NodeAddress, RingwayError } from '@ringway/contract';
import { createRedisBus } from '../bus.ts';
import { accessTo, nameOf } from './access.ts';
import { kindOf, Lookout } from './lookout.ts';
import type { GroupView } from './view.ts';

/** Far longer than one process can be behind another in hearing of a failover. */
const UNSURE_FOR_MS = 60_000;

/**
 * A bus on a cluster or under sentinels. Every process uses the primary of the channel's slot, since a cluster
 * passes messages between its nodes without telling anyone of those that it loses.
 */
export function createRedisGroupBus(
  seeds: readonly NodeAddress[],
  settings: GroupSettings,
  channel: string,
  listener: BusListener,
): Bus {
  return new GroupBus(seeds, settings, channel, listener);
}

class GroupBus implements Bus {
  readonly #seed: NodeAddress;
  readonly #settings: GroupSettings;
  readonly #channel: string;
  readonly #listener: BusListener;
  readonly #lookout: Lookout;
  #current: { readonly name: string; readonly bus: Bus } | undefined;
  #publishedAt = -Infinity;
  /** Whether messages may have gone to a primary that other processes had left already. */
  #owesWarning = false;
  #state: 'starting' | 'up' | 'down' | 'closed' = 'starting';

  constructor(seeds: readonly NodeAddress[], settings: GroupSettings, channel: string, listener: BusListener) {
    this.#seed = seeds[0] as NodeAddress;
    this.#settings = settings;
    this.#channel = channel;
    this.#listener = listener;
    this.#lookout = new Lookout(seeds, settings, { onView: (view) => this.#follow(view) });
    void this.#lookout.look().then(() => this.#current ?? this.#goDown(this.#noPrimary()));
  }

  publish(message: string): Promise<void> {
    this.#publishedAt = performance.now();
    return this.#current?.bus.publish(message) ?? Promise.reject(this.#noPrimary());
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    this.#lookout.close();
    await this.#current?.bus.close();
  }

  #follow({ shards }: GroupView): void {
    const slot = kindOf(this.#seed).slotOf(this.#channel);
    const shard = shards.find(({ ranges }) => ranges.some(([first, last]) => first <= slot && slot <= last));
    if (!shard || nameOf(shard.primary) === this.#current?.name) return;
    const { address, settings } = accessTo(shard.primary, this.#seed, this.#settings);
    const { name } = settings;
    if (this.#current) {
      this.#owesWarning ||= performance.now() - this.#publishedAt < UNSURE_FOR_MS;
      void this.#current.bus.close();
      this.#goDown(
        new RingwayError('CONNECTION_LOST', `${this.#current.name}: the bus moves to ${name}`, { node: name }),
      );
    }
    const bus = createRedisBus(address, settings, this.#channel, {
      onUp: () => {
        this.#state = 'up';
        this.#listener.onUp();
        if (this.#owesWarning)
          bus.publish('').then(
            () => {
              this.#owesWarning = false;
            },
            () => {},
          );
      },
      onDown: (error) => {
        this.#lookout.hurry();
        this.#goDown(error);
      },
      onMessage: (message) => this.#listener.onMessage(message),
    });
    this.#current = { name, bus };
  }

  #goDown(error: RingwayError): void {
    if (this.#state === 'down' || this.#state === 'closed') return;
    this.#state = 'down';
    this.#listener.onDown(error);
  }

  #noPrimary(): RingwayError {
    const { name } = this.#settings;
    return this.#lookout.failure ?? new RingwayError('UNAVAILABLE', `${name}: no primary is known`, { node: name });
  }
}
