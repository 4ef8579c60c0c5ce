import { performance } from 'node:perf_hooks';
import { afterReading, detached, messageOf, RECORD_PREFIX, RingwayError, type StoreSettings } from '@ringway/contract';
import { blame } from './blame.ts';
import { Connection, type ConnectionOwner, type Ending } from './connection.ts';
import { Deadline } from './deadline.ts';
import { diagnose } from './diagnosis.ts';
import type { Protocol } from './driver.ts';
import type { Request } from './request.ts';
import { Unsent } from './unsent.ts';

/** The most that may be unanswered on one node, sent or not. */
const MAX_REQUESTS = 131_072;
/** Room beyond that for invalidations and the fleet's record, without which no invalidation is confirmed. */
const RESERVED_REQUESTS = 131_072;
const MAX_BYTES = 256 * 2 ** 20;
const MIN_BULK_READS = 32;

/**
 * The ordered path to one node. It connects when there is something to send, writes each turn of the event loop's
 * requests together, and sends none after rejecting it. Only a forgotten connection makes it send one twice.
 */
export class Pipeline<R extends Request, Reply> {
  readonly #protocol: Protocol<R, Reply>;
  readonly #settings: StoreSettings;
  readonly #unsent = new Unsent<R>();
  #connection: Connection<R, Reply> | undefined;
  #flushDue = false;
  #closed = false;
  /** After a fault, callers do not wait out a slow reconnect: they get one timeout, and the attempt goes on. */
  #faulted = false;
  readonly #connectWait: Deadline;
  #waitingSince = 0;
  #stopDiagnosis: (() => void) | undefined;

  constructor(protocol: Protocol<R, Reply>, settings: StoreSettings) {
    this.#protocol = protocol;
    this.#settings = settings;
    const { timeoutMs } = settings;
    this.#connectWait = new Deadline(
      () => this.#waitCountsFrom() + timeoutMs - performance.now(),
      () => {
        this.#faulted = true;
        this.#failUnsent(
          this.#connection?.awaitsLogin
            ? new RingwayError('AUTH_FAILED', `the password or username function gave no answer within ${timeoutMs} ms`)
            : new RingwayError('TIMEOUT', `not connected within ${timeoutMs} ms`),
        );
      },
      timeoutMs / 2,
    );
  }

  /** Stands for the connection that the next request would use, if one is open. */
  get generation(): symbol | undefined {
    return this.#connection?.generation;
  }

  /** Whether a connection is open and has been greeted. */
  get ready(): boolean {
    return this.#connection?.ready === true;
  }

  get closed(): boolean {
    return this.#closed;
  }

  /**
   * Whether so many reads may go in bulk: several to a request, and not shared. That saves most of their cost, and is
   * harmless for small values. A small batch never does, or one burst could hold hundreds of reads of one large key.
   */
  takesInBulk(readCount: number): boolean {
    return readCount >= MIN_BULK_READS && this.#connection?.carriesSmallValues === true;
  }

  submit(request: R, mayShare = true): void {
    const obstacle = this.#obstacleTo(request);
    if (obstacle) {
      request.reject(blame(this.#settings.name, obstacle, false));
      return;
    }
    const isFirst = this.#unsent.callers === 0;
    if (isFirst) this.#connection?.expectBurst();
    if (mayShare) this.#unsent.add(request);
    else this.#unsent.append(request);
    if (this.#connection?.ready) this.#flushSoon();
    else if (isFirst) this.#awaitConnection();
  }

  close(): void {
    this.#closed = true;
    this.#stopDiagnosis?.();
    this.#connection?.fail(closedFault());
    this.#failUnsent(closedFault());
  }

  #obstacleTo(request: R): RingwayError | undefined {
    if (this.#closed) return closedFault();
    const waiting = this.#unsent.callers + (this.#connection?.callers ?? 0);
    if (waiting >= MAX_REQUESTS && (!isUrgent(request) || waiting >= MAX_REQUESTS + RESERVED_REQUESTS)) {
      return new RingwayError('OVERLOADED', `${waiting} requests are already waiting for an answer`);
    }
    if (this.#unsent.bytes + (this.#connection?.bytesInFlight ?? 0) + request.size > MAX_BYTES) {
      return new RingwayError('OVERLOADED', `more than ${MAX_BYTES / 2 ** 20} MiB of writes would be unanswered`);
    }
    return undefined;
  }

  #takeUnsent(): R[] {
    this.#connectWait.stop();
    return this.#unsent.takeAll();
  }

  #failUnsent(fault: RingwayError): void {
    const error = blame(this.#settings.name, fault, false);
    for (const request of this.#takeUnsent()) request.reject(request.firstFault ?? error);
  }

  /**
   * From when the wait for a connection counts against a call's timeout. With no fault so far, only a cache's does,
   * since it has its loaders to fall back on, and only while the node owes an answer to a handshake.
   */
  #waitCountsFrom(): number {
    if (this.#connection?.ready) return Infinity;
    if (this.#faulted) return this.#waitingSince;
    if (this.#settings.client !== 'cache') return Infinity;
    return Math.max(this.#waitingSince, this.#connection?.handshakeSince ?? Infinity);
  }

  #watchWait(): void {
    const remainingMs = this.#waitCountsFrom() + this.#settings.timeoutMs - performance.now();
    if (this.#unsent.callers > 0 && remainingMs < Infinity) this.#connectWait.watch(Math.max(remainingMs, 0));
  }

  #awaitConnection(since = performance.now()): void {
    this.#waitingSince = since;
    this.#watchWait();
    if (!this.#connection && !this.#stopDiagnosis) this.#connect();
  }

  readonly #owner: ConnectionOwner<R> = {
    onHandshake: () => this.#watchWait(),
    onRoom: () => this.#flushSoon(),
    onEnd: (fault, ending, unanswered) => this.#onEnd(fault, ending, unanswered),
  };

  #connect(): void {
    try {
      this.#connection = detached(() => new Connection(this.#protocol, this.#settings, this.#owner));
    } catch (cause) {
      // Node throws at once on options that it cannot use, such as an unreadable TLS key.
      this.#failUnsent(new RingwayError('MISCONFIGURED', `cannot open a connection (${messageOf(cause)})`, { cause }));
    }
  }

  #onEnd(fault: RingwayError, ending: Ending, unanswered: readonly R[] = []): void {
    const lost = blame(this.#settings.name, fault, true);
    const again = new Set(ending === 'forgotten' ? unanswered.filter((request) => this.#mayRepeat(request)) : []);
    for (const request of unanswered) if (!again.has(request)) request.reject(lost);
    const attemptPredatesCallers = this.#faulted && this.#waitingSince > (this.#connection?.startedAt ?? Infinity);
    this.#connection = undefined;
    this.#faulted = ending !== 'idle';
    // A second try follows a connection that worked, so no mismatch can be the cause.
    const isSecondTry = this.#unsent.first?.firstFault !== undefined;
    if (ending === 'rebuffed' && !isSecondTry && this.#protocol.suspects.length > 0) {
      this.#stopDiagnosis = diagnose(this.#protocol.suspects, this.#settings.timeoutMs, (mismatch) => {
        this.#stopDiagnosis = undefined;
        this.#onEnd(mismatch ?? fault, 'broken');
      });
      return;
    }
    if (ending === 'idle') {
      for (const request of this.#takeUnsent()) if (request.carryOver()) this.#unsent.push(request);
      if (this.#unsent.callers > 0) this.#awaitConnection();
    } else if (again.size > 0) {
      this.#tryAgain([...again], lost, again.size < unanswered.length ? fault : undefined);
    } else if (fault.code === 'TIMEOUT' && attemptPredatesCallers && this.#unsent.callers > 0) {
      // The callers who started this attempt have gone. Those waiting now get their own, in the time they have left.
      this.#connect();
    } else {
      this.#failUnsent(fault);
    }
    if (!this.#closed) this.#protocol.onEnd?.(blame(this.#settings.name, fault, false), unanswered);
  }

  /**
   * The first try may have arrived, or may still. A cache takes a delete that lands twice as it takes an eviction.
   * A router's could remove a later write, and would report that there had been no value.
   */
  #mayRepeat({ kind, firstFault }: R): boolean {
    return !firstFault && (kind === 'read' || (kind === 'invalidation' && this.#settings.client === 'cache'));
  }

  /** Puts `requests` back ahead of the unsent ones. After a `writeFault`, no write that waited may overtake the lost one. */
  #tryAgain(requests: readonly R[], lost: RingwayError, writeFault: RingwayError | undefined): void {
    const unsent = this.#takeUnsent();
    for (const request of requests) {
      request.firstFault = lost;
      this.#unsent.push(request);
    }
    const heldBack = writeFault && blame(this.#settings.name, writeFault, false);
    for (const request of unsent) {
      if (heldBack && request.kind === 'write') request.reject(heldBack);
      else if (request.carryOver()) this.#unsent.push(request);
    }
    this.#awaitConnection(requests[0]?.written?.at);
  }

  /** Waiting for the end of the turn gathers the requests of every callback in it, and sees a closed socket first. */
  #flushSoon(): void {
    if (this.#flushDue || this.#unsent.callers === 0) return;
    this.#flushDue = true;
    afterReading(this.#flush);
  }

  readonly #flush = (): void => {
    this.#flushDue = false;
    const connection = this.#connection;
    if (!connection?.ready) return;
    if (this.#faulted) {
      this.#faulted = false;
      this.#connectWait.stop();
    }
    // A second try stays first, where its deadline is watched.
    const { first } = this.#unsent;
    if (first && !first.firstFault) this.#protocol.onFlush?.(this.#sendFirst);
    connection.fill(this.#unsent.shift);
  };

  readonly #sendFirst = (request: R): void => {
    for (const next of [request, ...this.#takeUnsent()]) this.#unsent.push(next);
  };
}

function closedFault(): RingwayError {
  return new RingwayError('CLOSED', 'the connection was closed by close()');
}

function isUrgent({ kind, key }: Request): boolean {
  return kind === 'invalidation' || key?.startsWith(RECORD_PREFIX) === true;
}
