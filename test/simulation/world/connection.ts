import { type ErrorCode, type Item, RingwayError, type Store, type Version, type When } from 'ringway';
import { TIMEOUT_MS } from '../scenario.ts';
import type { Network } from './network.ts';
import type { Expected, Server, Stored } from './server.ts';

export interface Client {
  readonly name: string;
  readonly slot: number;
  readonly crashed: boolean;
}

interface Socket {
  readonly life: number;
  readonly openedMs: number;
  /** How to fail each request that awaits its reply. */
  readonly waiting: Set<(error: RingwayError) => void>;
  arrivesAtMs: number;
  repliesAtMs: number;
  /** Once a request or a reply is lost, so are all that follow it. */
  losesRequests: boolean;
  losesReplies: boolean;
}

interface Issued {
  readonly item: Stored;
  readonly socket: Socket;
}

/** The share of a timeout within which a timed put must reach its server, as with the real store. */
const IN_TIME = 0.75;

/**
 * One process's store for one node. As with the real ones, requests are applied in order, and a timeout drops the
 * socket and fails all that is in flight. What was sent on a dropped socket may still arrive.
 */
export class Connection implements Store {
  readonly #network: Network;
  readonly #client: Client;
  readonly #server: Server;
  readonly #comparesBytes: boolean;
  #socket: Socket | undefined;
  #closed = false;
  #hasConnected = false;
  readonly #timedPutsMs = new WeakMap<Buffer, number>();

  constructor(network: Network, client: Client, server: Server, backend: string) {
    this.#network = network;
    this.#client = client;
    this.#server = server;
    this.#comparesBytes = backend === 'redis';
  }

  get(key: string): Promise<Item | undefined> {
    return this.#send(
      (socket) => {
        const item = this.#server.get(key);
        return item && { bytes: Buffer.from(item.bytes), version: { item, socket } };
      },
      (item) => `get ${key}: ${this.#network.describe(item?.bytes)}`,
    );
  }

  put(key: string, bytes: Buffer, ttlMs: number, when: When): Promise<Version | undefined> {
    const sent = Buffer.from(bytes);
    return this.#send(
      (socket) => {
        const item = this.#server.put(key, sent, ttlMs, this.#expect(when, socket));
        return item && { item, socket };
      },
      (done) => `put ${key} = ${this.#network.describe(sent)}${this.#condition(when)}: ${done ? 'done' : 'refused'}`,
    );
  }

  /** Redis tells its time on the first connection. Every third process stands for one behind a proxy, which hides it. */
  keepsTime(): boolean {
    return this.#comparesBytes && this.#hasConnected && this.#client.slot % 3 !== 2;
  }

  putInTime(key: string, bytes: Buffer, ttlMs: number): Promise<boolean> {
    const { timeline } = this.#network;
    const sent = Buffer.from(bytes);
    const deadlineMs = timeline.nowMs + IN_TIME * TIMEOUT_MS;
    this.#timedPutsMs.set(bytes, timeline.nowMs);
    return this.#send(
      () => timeline.nowMs <= deadlineMs && this.#server.put(key, sent, ttlMs, 'always') !== undefined,
      (done) => `put ${key} = ${this.#network.describe(sent)} by ${deadlineMs}: ${done ? 'done' : 'too late'}`,
    );
  }

  outlastPut(bytes: Buffer): Promise<void> {
    const { timeline } = this.#network;
    const leftMs = (this.#timedPutsMs.get(bytes) ?? -Infinity) + TIMEOUT_MS - timeline.nowMs;
    return new Promise((resolve) => (leftMs > 0 ? timeline.after(leftMs, resolve) : resolve()));
  }

  delete(key: string, when: 'always' | Version): Promise<boolean> {
    return this.#send(
      (socket) => this.#server.delete(key, this.#expect(when, socket)),
      (done) => `delete ${key}${this.#condition(when)}: ${done ? 'done' : 'no match'}`,
      when === 'always',
    );
  }

  touch(key: string, ttlMs: number): Promise<boolean> {
    return this.#send(
      () => this.#server.touch(key, ttlMs),
      (found) => `touch ${key}: ${found ? 'done' : 'no match'}`,
    );
  }

  async increment(key: string, delta: number, ttlMs: number): Promise<number> {
    const count = await this.#send(
      () => this.#server.increment(key, delta, ttlMs),
      (result) => `increment ${key}: ${result ?? 'refused'}`,
    );
    if (count === undefined) throw this.#error('REFUSED');
    return count;
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#socket) this.#drop(this.#socket, 'CLOSED');
  }

  #expect(when: When, socket: Socket): Expected {
    if (typeof when === 'string') return when;
    const issued = when as Issued;
    if (this.#comparesBytes) return issued.item.bytes;
    return issued.socket === socket ? issued.item.cas : Number.NaN;
  }

  #condition(when: When): string {
    if (when === 'always') return '';
    return ` if ${when === 'absent' ? 'empty' : this.#network.describe((when as Issued).item.bytes)}`;
  }

  #send<T>(apply: (socket: Socket) => T, describe: (result: T) => string, isInvalidation = false): Promise<T> {
    if (this.#closed || this.#client.crashed)
      return Promise.reject(this.#error(this.#closed ? 'CLOSED' : 'UNREACHABLE', false));
    const { timeline } = this.#network;
    const server = this.#server;
    const sentMs = timeline.nowMs;
    if (this.#network.isFull(this.#client.slot, server.name, isInvalidation)) {
      this.#network.failures++;
      timeline.log?.(this.#client.name, `    finds its queue for ${server.name} full`);
      return Promise.reject(this.#error('OVERLOADED', false));
    }
    const fate = this.#network.fate(this.#client.slot, server.name, this.#socket?.waiting.size ?? 0);
    // Requests of one moment share their fate, which must not replace the socket again and again.
    if (fate.reconnects && this.#socket?.waiting.size === 0 && this.#socket.openedMs < sentMs) this.#socket = undefined;
    const isNew = !this.#socket;
    const socket = this.#open();
    socket.losesRequests ||= fate.trouble === 'lost' || fate.trouble === 'refused';
    socket.arrivesAtMs = Math.max(socket.arrivesAtMs, sentMs + fate.outMs);
    if (fate.trouble === 'refused' || fate.trouble === 'reset') {
      const code = isNew && fate.trouble === 'refused' ? 'UNREACHABLE' : 'CONNECTION_LOST';
      timeline.after(fate.backMs, () => this.#drop(socket, code));
    }
    return new Promise((resolve, reject) => {
      const cancelDeadline = timeline.after(TIMEOUT_MS, () => this.#drop(socket, 'TIMEOUT'));
      const fail = (error: RingwayError) => {
        cancelDeadline();
        reject(error);
      };
      socket.waiting.add(fail);
      if (socket.losesRequests) return;
      timeline.at(socket.arrivesAtMs, () => {
        if (socket.life !== server.life) return this.#drop(socket, 'CONNECTION_LOST');
        const result = apply(socket);
        socket.losesReplies ||= fate.trouble === 'mute';
        socket.repliesAtMs = Math.max(socket.repliesAtMs, timeline.nowMs + fate.backMs);
        const isHeard = socket.waiting.has(fail) && !socket.losesReplies;
        const reply = isHeard ? `reply at ${socket.repliesAtMs}` : 'no reply';
        timeline.log?.(this.#client.name, `    on ${server.name}, ${describe(result)} (sent at ${sentMs}, ${reply})`);
        if (!isHeard) return;
        timeline.at(socket.repliesAtMs, () => {
          socket.waiting.delete(fail);
          cancelDeadline();
          resolve(result);
        });
      });
    });
  }

  #open(): Socket {
    this.#hasConnected = true;
    this.#socket ??= {
      life: this.#server.life,
      openedMs: this.#network.timeline.nowMs,
      waiting: new Set(),
      arrivesAtMs: 0,
      repliesAtMs: 0,
      losesRequests: false,
      losesReplies: false,
    };
    return this.#socket;
  }

  #drop(socket: Socket, code: ErrorCode): void {
    if (this.#socket !== socket) return;
    this.#socket = undefined;
    if (code !== 'CLOSED') {
      this.#network.failures++;
      this.#network.timeline.log?.(this.#client.name, `    loses ${this.#server.name}: ${code}`);
    }
    for (const fail of socket.waiting) fail(this.#error(code));
    socket.waiting.clear();
  }

  #error(code: ErrorCode, sent = code !== 'UNREACHABLE'): RingwayError {
    return new RingwayError(code, code, { node: this.#server.name, sent });
  }
}
