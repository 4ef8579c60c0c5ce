import { performance } from 'node:perf_hooks';
import { RingwayError, type StoreSettings } from '@ringway/contract';
import { asFault, blame, isRefusal } from './blame.ts';
import { Deadline } from './deadline.ts';
import type { Driver, Link, Protocol } from './driver.ts';
import { askLogin, type Login, type LoginSource } from './login.ts';
import { Patience, thisMoment } from './patience.ts';
import { Queue } from './queue.ts';
import type { Request } from './request.ts';
import { type Stage, socketFault, timeoutFault } from './socket.ts';
import { Window } from './window.ts';

const KEEP_ALIVE_MS = 30_000;
/** This many keys are worth a write of their own: the server works on them while the next are encoded. */
const KEYS_PER_WRITE = 512;

/**
 * The peer closed a connection that was `idle`; or had `forgotten` an idle one, and hung up on its next requests
 * without a byte of reply; or `rebuffed` its greeting by hanging up. The rest are `broken`.
 */
export type Ending = 'idle' | 'forgotten' | 'rebuffed' | 'broken';

export interface ConnectionOwner<R> {
  /** The TCP or the TLS handshake began. */
  onHandshake(): void;
  /** The connection became ready, or a reply made room on it. */
  onRoom(): void;
  /** The owner settles the requests that were `unanswered`. */
  onEnd(fault: RingwayError, ending: Ending, unanswered: readonly R[]): void;
}

/** One socket, from connect to its first fault, and the requests written to it. It is never reused. */
export class Connection<R extends Request, Reply> implements Link<R, Reply> {
  readonly generation = Symbol('connection');
  readonly startedAt = performance.now();
  /** When the handshake that is under way began. `Infinity` during the name's lookup, and from the greeting on. */
  handshakeSince = Infinity;
  /** Whether it waits for the application's functions to give a login. */
  awaitsLogin = false;
  readonly #settings: StoreSettings;
  readonly #owner: ConnectionOwner<R>;
  readonly #driver: Driver<R, Reply>;
  readonly #deadline: Deadline;
  readonly #patience: Patience;
  readonly #inFlight = new Queue<R>();
  readonly #window = new Window();
  #stage: Stage = 'connecting';
  #silentSinceIdle = false;
  #callers = 0;

  constructor(protocol: Protocol<R, Reply>, settings: StoreSettings, owner: ConnectionOwner<R>) {
    this.#settings = settings;
    this.#owner = owner;
    this.#patience = new Patience(settings.timeoutMs);
    this.#deadline = new Deadline(
      () => this.#remainingMs(),
      () => this.fail(timeoutFault(this.#stage, settings)),
      settings.timeoutMs / 2,
    );
    this.#driver = protocol.open(this);

    const { socket } = this.#driver;
    const lost = (cause?: Error): void => this.fail(socketFault(this.#stage, cause));
    socket.on('error', lost);
    socket.on('end', () => lost());
    socket.on('close', () => lost());
    socket.once('connectionAttempt', () => this.#beginHandshake('connecting'));
    socket.once('secureConnect', () => this.#greet());
    socket.once('connect', () => {
      if (this.#stage === 'ended') return;
      socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
      if ('encrypted' in socket) this.#beginHandshake('securing');
      else this.#greet();
    });
    this.#deadline.watch(settings.connectTimeoutMs);
  }

  get ready(): boolean {
    return this.#stage === 'ready';
  }

  /** How many calls wait for the replies. */
  get callers(): number {
    return this.#callers;
  }

  get bytesInFlight(): number {
    return this.#window.bytes;
  }

  get carriesSmallValues(): boolean {
    return this.#window.carriesSmallValues;
  }

  askLogin(source: LoginSource): Promise<Login> {
    this.awaitsLogin = true;
    return askLogin(source, this.#settings.connectTimeoutMs).finally(() => {
      this.awaitsLogin = false;
    });
  }

  write(requests: readonly R[]): void {
    if (this.#stage === 'ended') return;
    for (const request of requests) this.#window.sent(request);
    this.#transmit(requests);
  }

  /** Writes as many of the requests that `next` gives as there is room for. */
  fill(next: () => R | undefined): void {
    let batch: R[] = [];
    let weight = 0;
    this.#window.adjust();
    while (this.ready && this.#window.hasRoom) {
      const request = next();
      if (request === undefined) break;
      this.#window.sent(request);
      batch.push(request);
      weight += request.weight;
      if (weight < KEYS_PER_WRITE && batch.length !== this.#driver.requestsPerWrite) continue;
      this.#transmit(batch);
      batch = [];
      weight = 0;
    }
    if (batch.length > 0) this.#transmit(batch);
  }

  /** Told before a request is queued behind no other. */
  expectBurst(): void {
    if (this.#inFlight.length === 0) this.#window.rest();
  }

  #transmit(batch: readonly R[]): void {
    // A second try stays first, where its deadline is watched.
    const isSecondTry = batch[0]?.firstFault !== undefined;
    const requests = (!isSecondTry && this.#driver.arrange?.(batch)) || batch;
    if (this.#inFlight.length === 0) this.#silentSinceIdle = true;
    for (const request of requests) {
      this.#inFlight.push(request);
      this.#callers += request.callers;
    }
    try {
      this.#driver.write(requests);
    } catch (thrown) {
      this.fail(thrown);
      return;
    }
    // Stamped last, so that the time spent on encoding is not the node's.
    const now = thisMoment();
    for (const request of requests) request.written ??= now;
    // A second try has only what is left of its timeout, so a look that is due later would be too late.
    if (isSecondTry) this.#deadline.stop();
    this.#deadline.watch(isSecondTry ? 0 : this.#settings.timeoutMs);
  }

  heard(byteCount: number): void {
    this.#silentSinceIdle = false;
    this.#patience.heard(byteCount, performance.now());
    this.#window.heard(byteCount);
  }

  answer(reply: Reply): void {
    const request = this.#inFlight.first;
    if (request === undefined) {
      if (this.#stage !== 'ended') this.fail(new RingwayError('PROTOCOL_ERROR', 'got a reply to no request'));
      return;
    }
    try {
      request.resolve(this.#driver.read(request, reply), this.#settings.sharesBytes);
    } catch (thrown) {
      const fault = asFault(thrown);
      if (!isRefusal(fault)) {
        this.fail(fault);
        return;
      }
      request.reject(this.ready ? blame(this.#settings.name, fault, true) : fault);
    }
    this.#inFlight.advance();
    this.#callers -= request.callers;
    this.#window.answered(request);
    this.#patience.carried(request.size);
    this.#owner.onRoom();
  }

  fail(reason: unknown): void {
    if (this.#stage === 'ended') return;
    const fault = asFault(reason);
    const ending = this.#endingBy(fault);
    const unanswered = this.#inFlight.takeAll();
    this.#stage = 'ended';
    this.#deadline.stop();
    this.#driver.socket.destroy();
    this.#owner.onEnd(fault, ending, unanswered);
  }

  #endingBy({ code }: RingwayError): Ending {
    if (code === 'CONNECTION_LOST' && this.#inFlight.length === 0) return 'idle';
    if (code === 'CONNECTION_LOST' && this.#silentSinceIdle) return 'forgotten';
    return code === 'UNREACHABLE' && this.#stage === 'greeting' ? 'rebuffed' : 'broken';
  }

  #beginHandshake(stage: Stage): void {
    if (this.#stage === 'ended') return;
    this.#stage = stage;
    this.handshakeSince = performance.now();
    this.#owner.onHandshake();
  }

  #greet(): void {
    if (this.#stage === 'ended') return;
    this.#stage = 'greeting';
    this.handshakeSince = Infinity;
    this.#deadline.stop();
    this.#driver.greet().then(
      () => {
        if (this.#stage === 'ended') return;
        this.#stage = 'ready';
        // The greeting's replies say nothing of the values.
        this.#window.rest();
        this.#owner.onRoom();
      },
      (thrown) => this.fail(thrown),
    );
  }

  #remainingMs(): number {
    if (this.#stage === 'connecting' || this.#stage === 'securing') {
      return this.startedAt + this.#settings.connectTimeoutMs - performance.now();
    }
    const written = this.#inFlight.first?.written;
    return written ? this.#patience.remainingMs(written, thisMoment()) : Infinity;
  }
}
