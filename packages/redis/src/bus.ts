import {
  type Bus,
  type BusListener,
  type CancelTimer,
  type NodeAddress,
  RingwayError,
  type StoreSettings,
  setDetachedTimer,
} from '@ringway/contract';
import { Pipeline } from '@ringway/wire';
import { type Ask, askThrough, type Command, type Reply } from './command.ts';
import { redisProtocol, type Session } from './driver.ts';
import { refusal } from './faults.ts';
import { type Role, readRole, wrongScheme } from './greeting.ts';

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
function ping(subscriber: Pipeline<Command, Reply>): Promise<unknown> {
  return askThrough((command) => subscriber.submit(command))('ping').catch(refusal);
}

class RedisBus implements Bus {
  readonly #channel: string;
  readonly #listener: BusListener;
  readonly #address: NodeAddress;
  readonly #settings: StoreSettings;
  #subscriber: Pipeline<Command, Reply>;
  /** The subscriber with a newer login, until it takes over. */
  #successor: Pipeline<Command, Reply> | undefined;
  readonly #publisher: Pipeline<Command, Reply>;
  readonly #askPublisher: Ask = askThrough((command) => this.#publisher.submit(command));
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
    const publishing = redisProtocol(address, settings, (session) => {
      this.#sessions.publisher = session;
      return session.ask('ping').catch(refusal);
    });
    this.#publisher = new Pipeline(publishing, settings);
    this.#beat();
  }

  async publish(message: string): Promise<void> {
    await Promise.all([this.#askPublisher('publish', this.#channel, message), this.#checkRole()]);
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    this.#cancelBeat?.();
    this.#subscriber.close();
    this.#successor?.close();
    this.#publisher.close();
  }

  #newSubscriber(): Pipeline<Command, Reply> {
    const replace = (): Promise<void> => this.#replaceSubscriber();
    const protocol = redisProtocol(this.#address, this.#settings, (session) => this.#subscribe(session), replace);
    const onEnd = (error: RingwayError): void => {
      if (subscriber === this.#subscriber) this.#goDown(error);
    };
    const subscriber: Pipeline<Command, Reply> = new Pipeline({ ...protocol, onEnd }, this.#settings);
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
    if (!isOneWay(await readRole(this.#askPublisher))) return;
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
