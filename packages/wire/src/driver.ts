import type { Socket } from 'node:net';
import type { RingwayError } from '@ringway/contract';
import type { Suspect } from './diagnosis.ts';
import type { Login, LoginSource } from './login.ts';
import type { Request } from './request.ts';

/**
 * A protocol's side of one connection. It raises `RingwayError`s that say only what happened: the connection
 * adds the node's name, and whether each request was sent.
 */
export interface Driver<R extends Request, Reply> {
  /** Still connecting when the driver is made. */
  readonly socket: Socket;
  /** Set if a write should end after so many requests, for the server to start on them. */
  readonly requestsPerWrite?: number;
  /** Logs in and checks the server, through `Link.write`. No caller's request is sent until this resolves. */
  greet(): Promise<void>;
  /** The requests of one write in an order that is cheaper to serve. Those of one key keep theirs. */
  arrange?(requests: readonly R[]): readonly R[];
  /** Sends the requests in order, together. */
  write(requests: readonly R[]): void;
  /**
   * The result that a reply gives its request. Throwing `REFUSED`, `VALUE_TOO_LARGE` or a `keyOnly` error fails
   * that request alone; anything else ends the connection.
   */
  read(request: R, reply: Reply): unknown;
}

/** A connection, as its driver sees it. Once it has ended, these calls do nothing. */
export interface Link<R extends Request, Reply> {
  /** Stands for this connection and no other. It refers to nothing, so keeping it keeps nothing alive. */
  readonly generation: symbol;
  /** The login as it is now. Callers who time out meanwhile are told that this is what they waited for. */
  askLogin(source: LoginSource): Promise<Login>;
  /** Sends requests at once, under the usual deadline. */
  write(requests: readonly R[]): void;
  /** Reports that bytes arrived, whether or not they complete a reply. */
  heard(byteCount: number): void;
  /** Hands over the reply to the oldest unanswered request. */
  answer(reply: Reply): void;
  /** Ends the connection and fails its requests. */
  fail(reason: unknown): void;
}

export interface Protocol<R extends Request, Reply> {
  /** Starts to connect. */
  open(link: Link<R, Reply>): Driver<R, Reply>;
  /** What to look into when a server hangs up on the greeting. */
  readonly suspects: readonly Suspect[];
  /** Told just before waiting requests are written. A request that it gives to `sendFirst` goes ahead of them. */
  onFlush?(sendFirst: (request: R) => void): void;
  /** Told of each connection that ends, an idle one included, unless the pipeline was closed. */
  onEnd?(reason: RingwayError, unanswered: readonly R[]): void;
}
