import { randomBytes } from 'node:crypto';
import { messageOf } from '@ringway/contract';
import type { Redis } from 'ioredis';
import type { OwnedNode } from '../fleet/node.ts';
import { type Access, ADMIN } from './access.ts';
import type { FleetLogin, RedisNode } from './api.ts';

const TIMEOUT_MS = 20_000;

/** A primary, a replica or a sentinel, as its fleet commands it. */
export class RedisServer {
  /** Its name among its peers, which outlasts a restart. */
  readonly id: string = randomBytes(20).toString('hex');
  readonly node: RedisNode;
  readonly access: Access;
  readonly #owned: OwnedNode;

  constructor(owned: OwnedNode, access: Access, login: FleetLogin | undefined) {
    this.#owned = owned;
    this.access = access;
    this.node = {
      ...owned.node,
      url: access.urlOf('', login, [owned.node.address]),
      command: (name, ...args) => this.converse((client) => client.call(name, ...args)),
    };
  }

  get address(): string {
    return this.node.address;
  }

  get port(): number {
    return this.node.port;
  }

  get state(): OwnedNode['state'] {
    return this.#owned.state;
  }

  /** Each conversation has a connection of its own, so that the server has no clients but the test's in between. */
  async converse<T>(talk: (client: Redis) => Promise<T>): Promise<T> {
    const { host, port, address } = this.node;
    if (this.state !== 'running') throw new Error(`Cannot send a command to node ${address}: it is ${this.state}`);
    const { Redis } = await import('ioredis');
    const client = new Redis({
      host,
      port,
      username: ADMIN,
      password: this.access.password,
      ...(this.access.tls && { tls: { ...this.access.tls } }),
      protocol: 2,
      lazyConnect: true,
      enableReadyCheck: false,
      disableClientInfo: true,
      retryStrategy: null,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
      disconnectTimeout: 0,
    });
    let cause: unknown;
    client.on('error', (error) => {
      cause ??= error;
    });
    try {
      await client.connect();
      return await talk(client);
    } catch (error) {
      // Only the message is kept: the client's error holds the command, which may hold a password.
      throw new Error(`Node ${address}: ${messageOf(cause ?? error)}`);
    } finally {
      client.disconnect();
    }
  }

  /** Runs commands of plain words, in order, and gives their replies. */
  run(...lines: readonly string[]): Promise<unknown[]> {
    const commands = lines.map((line) => line.split(' ') as [string, ...string[]]);
    return this.converse((client) => Promise.all(commands.map((command) => client.call(...command))));
  }

  /** The fields of `INFO replication`. */
  async replication(): Promise<Record<string, string | undefined>> {
    const [text] = await this.run('INFO replication');
    return Object.fromEntries(`${text}`.split('\r\n').map((line) => line.split(/:(.*)/)));
  }
}
