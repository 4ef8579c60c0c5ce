import {
  type Bus,
  type BusListener,
  type CancelTimer,
  type NodeAddress,
  RingwayError,
  type StoreSettings,
  setDetachedTimer,
} from '@ringway/contract';
import type { Session } from './driver.ts';
import { refusal } from './faults.ts';
import { type Role, readRole, wrongScheme } from './greeting.ts';
import { RedisPipeline } from './redis-pipeline.ts';

const HEARTBEAT_MS = 1000;
/** The wait before reconnecting doubles from this up to the heartbeat. */
const FIRST_RETRY_MS = 50;

/** A bus on one Redis pub/sub channel. It holds two connections, since one that subscribes cannot publish. */
export function createRedisBus(
  address: NodeAddress,
  settings: StoreSettings,
  channel: string,
  listener: BusListener,
): Bus {
  return new RedisBus(address, settings, channel, listener);
}

/** A replica takes PUBLISH, but passes nothing up to its primary, unless both are nodes of a cluster. */
function isOneWay({ isReplica, mode }: Role): boolean {
  return isReplica && mode !== 'cluster';
}

function oneWay(): RingwayError {
  return new RingwayError('UNAVAILABLE', 'the server is a replica, so its primary would not hear this process');
}

/** A ping connects if need be, and proves the subscription live. Even a refusal is an answer. */
function ping({ ask }: Pick<Session, 'ask'>): Promise<unknown> {
  return ask('ping').catch(refusal);
}

class RedisBus implements Bus {
  readonly #channel: string;
  readonly #listener: BusListener;
  readonly #address: NodeAddress;
  readonly #settings: StoreSettings;
  #subscriber: RedisPipeline;
  /** The subscriber with a newer login, until it takes over. */
  #successor: RedisPipeline | undefined;
  readonly #publisher: RedisPipeline;
  /** The latest of each of the two connections. */
  readonly #sessions: { subscriber?: Session; publisher?: Session } = {};
  #state: 'starting' | 'up' | 'down' | 'closed' = 'starting';
  #cancelBeat: CancelTimer | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(address: NodeAddress, settings: StoreSettings, channel: string, listener: BusListener) {
    this.#channel = channel;
    this.#listener = listener;
    this.#address = address;
    this.#settings = settings;
    this.#subscriber = this.#newSubscriber();
    this.#publisher = new RedisPipeline(address, settings, {
      prepare: (session) => {
        this.#sessions.publisher = session;
        return ping(session);
      },
    });
    this.#beat();
  }

  async publish(message: string): Promise<void> {
    await Promise.all([this.#publisher.ask('publish', this.#channel, message), this.#checkRole()]);
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    this.#cancelBeat?.();
    this.#subscriber.close();
    this.#successor?.close();
    this.#publisher.close();
  }

  #newSubscriber(): RedisPipeline {
    const subscriber: RedisPipeline = new RedisPipeline(this.#address, this.#settings, {
      prepare: (session) => this.#subscribe(session),
      replace: () => this.#replaceSubscriber(),
      onEnd: (error) => subscriber === this.#subscriber && this.#goDown(error),
    });
    return subscriber;
  }

  /**
   * Misses no message: the new connection subscribes first, and the old one is closed only when its answer to a later
   * ping shows that it has delivered all that came before.
   */
  async #replaceSubscriber(): Promise<void> {
    if (this.#successor || this.#state === 'closed') throw new RingwayError('UNAVAILABLE', 'the bus is changing');
    const [old, next] = [this.#subscriber, this.#newSubscriber()];
    this.#successor = next;
    try {
      await ping(next);
      await ping(old);
      if (!next.ready) throw new RingwayError('CONNECTION_LOST', 'the new subscription has ended');
      this.#subscriber = next;
      this.#beatAfter(0);
    } finally {
      this.#successor = undefined;
      (this.#subscriber === next ? old : next).close();
    }
  }

  async #subscribe(session: Session): Promise<void> {
    const { ask, onMessage } = session;
    this.#sessions.subscriber = session;
    const role = await readRole(ask);
    if (role.mode === 'sentinel') throw await wrongScheme(ask, this.#address, role.mode);
    if (isOneWay(role)) throw oneWay();
    onMessage((message) => {
      if (this.#state !== 'closed') this.#listener.onMessage(message);
    });
    const reply = await ask('subscribe', this.#channel).catch(refusal);
    if (!(reply instanceof Error)) return;
    throw new RingwayError('AUTH_FAILED', `cannot subscribe to ${JSON.stringify(this.#channel)}: ${reply.message}`);
  }

  /** A connection outlives a failover, so both are ended: the server's name may lead to its successor by now. */
  async #checkRole(): Promise<void> {
    if (!isOneWay(await readRole(this.#publisher.ask))) return;
    const fault = oneWay();
    for (const session of Object.values(this.#sessions)) session.end(fault);
    const { name } = this.#settings;
    throw new RingwayError(fault.code, `${name}: ${fault.message}`, { node: name, sent: true });
  }

  #beat(): void {
    const subscriber = this.#subscriber;
    const pong = ping(subscriber);
    const { generation } = subscriber;
    pong.then(
      () => generation === this.#subscriber.generation && this.#goUp(),
      (error) => subscriber === this.#subscriber && this.#goDown(error),
    );
  }

  #goUp(): void {
    if (this.#state === 'closed') return;
    this.#retryMs = FIRST_RETRY_MS;
    this.#beatAfter(HEARTBEAT_MS);
    // This keeps the other connection open and tested. If it is broken, `publish` tells its caller.
    this.#checkRole().catch(() => {});
    if (this.#state === 'up') return;
    this.#state = 'up';
    this.#listener.onUp();
  }

  #goDown(error: RingwayError): void {
    if (this.#state === 'closed') return;
    if (this.#state === 'up' || this.#cancelBeat === undefined) {
      this.#beatAfter(this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, HEARTBEAT_MS);
    }
    if (this.#state === 'down') return;
    this.#state = 'down';
    this.#listener.onDown(error);
  }

  #beatAfter(delayMs: number): void {
    this.#cancelBeat?.();
    this.#cancelBeat = setDetachedTimer(delayMs, () => {
      this.#cancelBeat = undefined;
      this.#beat();
    });
  }
}
