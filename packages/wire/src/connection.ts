import { performance } from 'node:perf_hooks';
import { RingwayError, type StoreSettings } from '@ringway/contract';
import { asFault, blame, isRefusal } from './blame.ts';
import { Deadline } from './deadline.ts';
import type { Driver, Link, Protocol } from './driver.ts';
import { Patience, thisMoment } from './patience.ts';
import { Queue } from './queue.ts';
import type { Request } from './request.ts';
import { type Stage, socketFault, timeoutFault } from './socket.ts';
import { Window } from './window.ts';

const KEEP_ALIVE_MS = 30_000;

/** The peer closed a connection that was `idle`, or `rebuffed` its greeting by hanging up. The rest are `broken`. */
export type Ending = 'idle' | 'rebuffed' | 'broken';

export interface ConnectionOwner {
  /** The connection became ready, or a reply made room on it. */
  onRoom(): void;
  onEnd(fault: RingwayError, ending: Ending): void;
}

/** One socket, from connect to its first fault, and the requests written to it. It is never reused. */
export class Connection<R extends Request, Reply> implements Link<R, Reply> {
  readonly generation = Symbol('connection');
  readonly startedAt = performance.now();
  readonly #settings: StoreSettings;
  readonly #owner: ConnectionOwner;
  readonly #driver: Driver<R, Reply>;
  readonly #deadline: Deadline;
  readonly #patience: Patience;
  readonly #inFlight = new Queue<R>();
  readonly #window = new Window();
  #stage: Stage = 'connecting';

  constructor(protocol: Protocol<R, Reply>, settings: StoreSettings, owner: ConnectionOwner) {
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
    socket.once('secureConnect', () => this.#greet());
    socket.once('connect', () => {
      if (this.#stage === 'ended') return;
      socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
      if ('encrypted' in socket) this.#stage = 'securing';
      else this.#greet();
    });
    this.#deadline.watch(settings.connectTimeoutMs);
  }

  get ready(): boolean {
    return this.#stage === 'ready';
  }

  get requestsInFlight(): number {
    return this.#inFlight.length;
  }

  get bytesInFlight(): number {
    return this.#window.bytes;
  }

  write(requests: readonly R[]): void {
    if (this.#stage === 'ended') return;
    for (const request of requests) this.#admit(request);
    this.#transmit(requests);
  }

  /** Writes as many of the requests that `next` gives as there is room for. */
  fill(next: () => R | undefined): void {
    const batch: R[] = [];
    this.#window.adjust();
    while (this.#window.hasRoom) {
      const request = next();
      if (request === undefined) break;
      this.#admit(request);
      batch.push(request);
    }
    if (batch.length > 0) this.#transmit(batch);
  }

  /** Told before a request is queued behind no other. */
  expectBurst(): void {
    if (this.#inFlight.length === 0) this.#window.rest();
  }

  #admit(request: R): void {
    this.#inFlight.push(request);
    this.#window.sent(request.size);
  }

  #transmit(requests: readonly R[]): void {
    try {
      this.#driver.write(requests);
    } catch (thrown) {
      this.fail(thrown);
      return;
    }
    // Stamped last, so that the time spent on encoding is not the node's.
    const now = thisMoment();
    for (const request of requests) request.written = now;
    this.#deadline.watch(this.#settings.timeoutMs);
  }

  heard(byteCount: number): void {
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
      request.resolve(this.#driver.read(request, reply));
    } catch (thrown) {
      const fault = asFault(thrown);
      if (!isRefusal(fault)) {
        this.fail(fault);
        return;
      }
      request.reject(this.ready ? blame(this.#settings.name, fault, true) : fault);
    }
    this.#inFlight.advance();
    this.#window.answered(request.size);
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
    const error = blame(this.#settings.name, fault, true);
    for (const request of unanswered) request.reject(error);
    this.#owner.onEnd(fault, ending);
  }

  #endingBy({ code }: RingwayError): Ending {
    if (code === 'CONNECTION_LOST' && this.#inFlight.length === 0) return 'idle';
    return code === 'UNREACHABLE' && this.#stage === 'greeting' ? 'rebuffed' : 'broken';
  }

  #greet(): void {
    if (this.#stage === 'ended') return;
    this.#stage = 'greeting';
    this.#deadline.stop();
    this.#driver.greet().then(
      () => {
        if (this.#stage === 'ended') return;
        this.#stage = 'ready';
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
