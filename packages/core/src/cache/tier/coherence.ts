import { randomUUID } from 'node:crypto';
import { type Bus, type BusFactory, type CancelTimer, describeThrown, RingwayError } from '@ringway/contract';
import type { Context } from '../context.ts';
import type { LocalTier } from './local-tier.ts';

const KEYS_PER_MESSAGE = 1000;
const RETRY_MS = 250;

/** Tells other processes' local tiers about this one's writes, and keeps this one's in step with theirs. */
export class Coherence {
  /** Resolves once the bus has first come up or failed. */
  readonly started: Promise<void>;
  readonly #context: Context;
  readonly #tier: LocalTier | undefined;
  readonly #bus: Bus;
  /** Each ends the wait for one message. */
  readonly #waits = new Set<() => void>();
  readonly #id = randomUUID();
  readonly #unsent = new Set<string>();
  /** Set while a message is owed because one was lost. */
  #cancelRetry: CancelTimer | undefined;
  #flushing: Promise<void> | undefined;
  #closed = false;

  constructor(context: Context, createBus: BusFactory, tier: LocalTier | undefined) {
    this.#context = context;
    this.#tier = tier;
    let start = (): void => {};
    this.started = new Promise((resolve) => {
      start = resolve;
    });
    this.#setActive(false);
    this.#bus = createBus({
      onUp: () => {
        this.#setActive(true);
        start();
      },
      onDown: (cause) => {
        this.#setActive(false);
        const message = `The bus is down, so the local tier is bypassed: ${cause.message}`;
        context.events.report(new RingwayError('BUS_FAILED', message, { node: cause.node, cause }));
        start();
      },
      onMessage: (message) => this.#receive(message),
    });
  }

  /**
   * The keys of writes that end together leave in one message. It resolves once the bus has taken that, or after one
   * timeout, so that a process may exit as soon as its write has resolved.
   */
  announce(keys: readonly string[]): Promise<void> | undefined {
    // A replay in the background may end after the one that `close` made, which has announced the same keys.
    if (this.#closed) return undefined;
    // No tier keeps a session, and whoever subscribes to the bus must not learn its id.
    for (const key of keys) if (!this.#context.events.sessionIds.includes(key)) this.#unsent.add(key);
    this.#flushing ??= this.#context.shutdown.track(Promise.resolve().then(() => this.#flush()));
    return this.#flushing;
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#cancelRetry) {
      this.#cancelRetry();
      await this.#publish('all');
    }
    await this.#bus.close();
    for (const end of this.#waits) end();
  }

  #setActive(active: boolean): void {
    if (!this.#tier) return;
    this.#tier.active = active;
    this.#tier.empty();
  }

  async #flush(): Promise<void> {
    const keys = [...this.#unsent];
    this.#flushing = undefined;
    this.#unsent.clear();
    const sending: Promise<void>[] = [];
    for (let start = 0; start < keys.length; start += KEYS_PER_MESSAGE) {
      sending.push(this.#publish(keys.slice(start, start + KEYS_PER_MESSAGE)));
    }
    const { clock, shutdown, timeoutMs } = this.#context;
    await new Promise<void>((resolve) => {
      const end = (): void => {
        this.#waits.delete(end);
        cancel();
        resolve();
      };
      const cancel = clock.setTimer(timeoutMs, end);
      this.#waits.add(end);
      void shutdown.track(Promise.all(sending)).then(end);
    });
  }

  /** Other processes cannot know that a message was lost, so they are told to empty their tiers as soon as can be. */
  async #publish(keys: readonly string[] | 'all'): Promise<void> {
    try {
      await this.#bus.publish(JSON.stringify({ from: this.#id, keys }));
    } catch (cause) {
      if (this.#cancelRetry || this.#closed) return;
      const { clock, events } = this.#context;
      if (keys !== 'all') {
        events.report(new RingwayError('BUS_FAILED', `A write was not announced: ${describeThrown(cause)}`, { cause }));
      }
      const retry = (): void => {
        this.#cancelRetry = undefined;
        void this.#publish('all');
      };
      this.#cancelRetry = clock.setTimer(RETRY_MS, retry, { background: true });
    }
  }

  /** Anything but a list of keys empties the tier, which is also the safe reading of a later version's message. */
  #receive(message: string): void {
    const { from, keys } = parseMessage(message);
    if (from === this.#id) return;
    if (Array.isArray(keys) && keys.every((key) => typeof key === 'string')) this.#tier?.drop(keys);
    else this.#tier?.empty();
  }
}

function parseMessage(message: string): { from?: unknown; keys?: unknown } {
  try {
    return Object(JSON.parse(message));
  } catch {
    return {};
  }
}
