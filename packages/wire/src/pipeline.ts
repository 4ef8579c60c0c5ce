import { performance } from 'node:perf_hooks';
import { messageOf, RingwayError, type StoreSettings } from '@ringway/contract';
import { blame } from './blame.ts';
import { Connection, type Ending } from './connection.ts';
import { Deadline } from './deadline.ts';
import { diagnose } from './diagnosis.ts';
import type { Protocol } from './driver.ts';
import { Queue } from './queue.ts';
import type { Request } from './request.ts';

/** The most that may be unanswered on one node, sent or not. */
const MAX_REQUESTS = 131_072;
const MAX_BYTES = 256 * 2 ** 20;

/**
 * The ordered path to one node. It connects when there is something to send, writes each turn of the event loop's
 * requests together, and sends none of them twice or after rejecting it.
 */
export class Pipeline<R extends Request, Reply> {
  readonly #protocol: Protocol<R, Reply>;
  readonly #settings: StoreSettings;
  readonly #unsent = new Queue<R>();
  #unsentBytes = 0;
  #connection: Connection<R, Reply> | undefined;
  #flushDue = false;
  #closed = false;
  /** After a fault, callers do not wait out a slow reconnect: they get one timeout, and the attempt goes on. */
  #faulted = false;
  readonly #reconnectWait: Deadline;
  #waitingSince = 0;
  #stopDiagnosis: (() => void) | undefined;

  constructor(protocol: Protocol<R, Reply>, settings: StoreSettings) {
    this.#protocol = protocol;
    this.#settings = settings;
    const { timeoutMs } = settings;
    this.#reconnectWait = new Deadline(
      () => (this.#connection?.ready ? Infinity : this.#waitingSince + timeoutMs - performance.now()),
      () => this.#failUnsent(new RingwayError('TIMEOUT', `not reconnected within ${timeoutMs} ms`)),
      timeoutMs / 2,
    );
  }

  /** Stands for the connection that the next request would use, if one is open. */
  get generation(): symbol | undefined {
    return this.#connection?.generation;
  }

  get closed(): boolean {
    return this.#closed;
  }

  submit(request: R): void {
    const obstacle = this.#obstacleTo(request);
    if (obstacle) {
      request.reject(blame(this.#settings.name, obstacle, false));
      return;
    }
    if (this.#unsent.length === 0) this.#connection?.expectBurst();
    this.#enqueue(request);
    if (this.#connection?.ready) this.#flushSoon();
    else if (this.#unsent.length === 1) this.#awaitConnection();
  }

  close(): void {
    this.#closed = true;
    this.#stopDiagnosis?.();
    this.#connection?.fail(closedFault());
    this.#failUnsent(closedFault());
  }

  #obstacleTo(request: R): RingwayError | undefined {
    if (this.#closed) return closedFault();
    if (this.#unsent.length + (this.#connection?.requestsInFlight ?? 0) >= MAX_REQUESTS) {
      return new RingwayError('OVERLOADED', `${MAX_REQUESTS} requests are already waiting for an answer`);
    }
    if (this.#unsentBytes + (this.#connection?.bytesInFlight ?? 0) + request.size > MAX_BYTES) {
      return new RingwayError('OVERLOADED', `more than ${MAX_BYTES / 2 ** 20} MiB of writes would be unanswered`);
    }
    return undefined;
  }

  #enqueue(request: R): void {
    this.#unsent.push(request);
    this.#unsentBytes += request.size;
  }

  #takeUnsent(): R[] {
    this.#reconnectWait.stop();
    this.#unsentBytes = 0;
    return this.#unsent.takeAll();
  }

  #failUnsent(fault: RingwayError): void {
    const error = blame(this.#settings.name, fault, false);
    for (const request of this.#takeUnsent()) request.reject(error);
  }

  #awaitConnection(): void {
    this.#waitingSince = performance.now();
    if (this.#faulted) this.#reconnectWait.watch(this.#settings.timeoutMs);
    if (!this.#connection && !this.#stopDiagnosis) this.#connect();
  }

  #connect(): void {
    try {
      this.#connection = new Connection(this.#protocol, this.#settings, {
        onRoom: () => this.#flushSoon(),
        onEnd: (fault, ending) => this.#onEnd(fault, ending),
      });
    } catch (cause) {
      // Node throws at once on options that it cannot use, such as an unreadable TLS key.
      this.#failUnsent(new RingwayError('MISCONFIGURED', `cannot open a connection (${messageOf(cause)})`, { cause }));
    }
  }

  #onEnd(fault: RingwayError, ending: Ending): void {
    const attemptPredatesCallers = this.#faulted && this.#waitingSince > (this.#connection?.startedAt ?? Infinity);
    this.#connection = undefined;
    this.#faulted = ending !== 'idle';
    if (ending === 'rebuffed' && this.#protocol.suspects.length > 0) {
      this.#stopDiagnosis = diagnose(this.#protocol.suspects, this.#settings.timeoutMs, (mismatch) => {
        this.#stopDiagnosis = undefined;
        this.#onEnd(mismatch ?? fault, 'broken');
      });
      return;
    }
    if (ending === 'idle') {
      for (const request of this.#takeUnsent()) if (request.carryOver()) this.#enqueue(request);
      if (this.#unsent.length > 0) this.#awaitConnection();
    } else if (fault.code === 'TIMEOUT' && attemptPredatesCallers && this.#unsent.length > 0) {
      // The callers who started this attempt have gone. Those waiting now get their own, in the time they have left.
      this.#connect();
    } else {
      this.#failUnsent(fault);
    }
    if (!this.#closed) this.#protocol.onEnd?.(blame(this.#settings.name, fault, false));
  }

  /** Waiting for the end of the turn gathers the requests of every callback in it, and sees a closed socket first. */
  #flushSoon(): void {
    if (this.#flushDue || this.#unsent.length === 0) return;
    this.#flushDue = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    this.#flushDue = false;
    const connection = this.#connection;
    if (!connection?.ready) return;
    if (this.#faulted) {
      this.#faulted = false;
      this.#reconnectWait.stop();
    }
    connection.fill(this.#dequeue);
  };

  readonly #dequeue = (): R | undefined => {
    const request = this.#unsent.first;
    if (request === undefined) return undefined;
    this.#unsent.advance();
    this.#unsentBytes -= request.size;
    return request;
  };
}

function closedFault(): RingwayError {
  return new RingwayError('CLOSED', 'the connection was closed by close()');
}
