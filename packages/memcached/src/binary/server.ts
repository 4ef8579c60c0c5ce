import type { Socket } from 'node:net';
import type { NodeAddress } from '@ringway/contract';
import { endpointOf, type Login } from '@ringway/wire';
import { type Response, Server } from 'memjs';
import { loginFailed } from '../faults.ts';
import { Framer } from './framer.ts';

export interface ServerListener {
  heard(byteCount: number): void;
  /** The response's buffers are views of the receive buffer. */
  respond(response: Response): void;
  fail(reason: unknown): void;
}

/**
 * memjs's `Server`, for the life of one socket: it connects, logs in and parses replies. Its timers, its
 * reconnection and its table of callbacks go unused, since it keeps half-read replies across sockets.
 */
export class SingleUseServer extends Server {
  readonly #listener: ServerListener;
  readonly #framer = new Framer((frames) => super.responseHandler(frames));

  constructor(address: NodeAddress, listener: ServerListener) {
    // memjs hands its port to net.connect, which also takes options. A timeout of 0 is none.
    super(address.host, endpointOf(address) as never, undefined, undefined, { conntimeout: 0 });
    // memjs takes credentials from the environment, and would log in with them as soon as it connects.
    Object.assign(this, { username: undefined, password: undefined });
    this.#listener = listener;
  }

  open(): Socket {
    let opened: Socket | undefined;
    // The first call starts to connect; the second, as for a login, hands over the socket without waiting.
    this.sock(false, () => {});
    this.sock(true, (socket) => {
      opened = socket;
    });
    return opened as Socket;
  }

  /** memjs ignores the list of mechanisms and uses PLAIN, so asking for it would only cost a round trip. */
  logIn({ username, password }: Login): void {
    Object.assign(this, { username, password });
    if (username && password) this.saslAuth();
  }

  override responseHandler(chunk: Buffer): void {
    this.#listener.heard(chunk.length);
    try {
      this.#framer.push(chunk);
    } catch (thrown) {
      this.#listener.fail(thrown);
    }
  }

  /** memjs would copy all that it holds for each chunk, in quadratic time. It now gets whole frames only. */
  override appendToBuffer(frames: Buffer): Buffer {
    (this as { responseBuffer: Buffer }).responseBuffer = frames;
    return frames;
  }

  respond(response: Response): void {
    this.#listener.respond(response);
  }

  /** memjs reports a refused login as a bare string. The rest are socket errors, which the connection sees itself. */
  override error(error: Error | string): void {
    if (typeof error === 'string') this.#listener.fail(loginFailed(Boolean(this.username && this.password)));
  }
}
