import type { Socket } from 'node:net';
import { type Clock, type NodeAddress, RingwayError, type StoreSettings } from '@ringway/contract';
import { type Driver, type Link, type Login, type LoginSource, Output, openSocket, type Protocol } from '@ringway/wire';
import { type Redis, ReplyError } from 'ioredis';
import { clientOn } from './client.ts';
import { type Ask, askThrough, type Command, Inquiry, type Reply } from './command.ts';
import { type Awaited, awaited, isTraced, type Receiver, sendConvoy } from './convoy.ts';
import { writeCommand } from './encode.ts';
import { outOfStep, replyFault } from './faults.ts';
import { CONDITIONAL_PUTS, type Fold, intoRuns, READS, runLength } from './folds.ts';
import { logIn } from './login.ts';
import { MAX_MGET_KEYS } from './read-many.ts';

const USUAL_COMMAND_BYTES = 96;

/** A connection that has logged in, and takes no caller's request until it has been prepared. */
export interface Session {
  readonly socket: Socket;
  readonly ask: Ask;
  /** Like `ask`, but gives an error reply as it came. */
  readonly inquire: Ask;
  submit(command: Command): void;
  /** For a connection whose address had no login. */
  logIn(source: LoginSource): Promise<void>;
  /** Ends the connection, and fails its requests. */
  end(reason: RingwayError): void;
  /** Lets runs of commands go as one. */
  fold(fold: Fold): void;
  /** Whether that has been allowed, and the server has not turned it down since. */
  folds(fold: Fold): boolean;
  /** The listener sees each batch of commands as it leaves. */
  onWrite(listener: (commands: readonly Command[]) => void): void;
  onMessage(listener: (message: string) => void): void;
}

/** What the owner of a pipeline does with its connections. */
export interface Hooks extends Pick<Protocol<Command, Reply>, 'onFlush' | 'onEnd'> {
  /** Runs on each new connection, ahead of the callers' requests. */
  prepare(session: Session): Promise<unknown>;
  /** For a subscriber, which cannot log in again. It is called when the login has changed. */
  readonly replace?: () => Promise<void>;
}

export class RedisDriver implements Driver<Command, Reply> {
  readonly socket: Socket;
  /** Redis answers an MGET only when it has run all of it. */
  readonly requestsPerWrite = MAX_MGET_KEYS;
  readonly #address: NodeAddress;
  readonly #hooks: Hooks;
  readonly #link: Link<Command, Reply>;
  readonly #clock: Clock;
  readonly #client: Redis;
  readonly #clientReady: Promise<void>;
  #folds: Fold[] = [];
  readonly #onWrite: ((commands: readonly Command[]) => void)[] = [];
  #spokeRedis = false;

  constructor(address: NodeAddress, settings: StoreSettings, hooks: Hooks, link: Link<Command, Reply>) {
    this.#clock = settings.clock;
    this.#address = address;
    this.#hooks = hooks;
    this.#link = link;
    this.socket = openSocket(address, settings);
    const { client, ready } = clientOn(this.socket, address);
    this.#client = client.on('error', (error) => this.#onGarbage(error));
    this.#clientReady = ready;
  }

  async greet(): Promise<void> {
    await this.#clientReady;
    this.socket.prependListener('data', (chunk) => this.#link.heard(chunk.length));
    const submit = (command: Command): void => this.#link.write([command]);
    const ask = askThrough(submit);
    await this.#logIn(ask, this.#address);
    await this.#hooks.prepare({
      socket: this.socket,
      ask,
      inquire: askThrough(submit, Inquiry),
      submit,
      logIn: (source) => this.#logIn(ask, source),
      end: (reason) => this.#link.fail(reason),
      fold: (fold) => void this.#folds.push(fold),
      folds: (fold) => this.#folds.includes(fold),
      onWrite: (listener) => void this.#onWrite.push(listener),
      onMessage: (listener) => this.#client.on('message', (_channel, message) => listener(message)),
    });
  }

  arrange(commands: readonly Command[]): readonly Command[] {
    return this.#folds.includes(CONDITIONAL_PUTS) ? intoRuns(commands) : commands;
  }

  write(commands: readonly Command[]): void {
    for (const listener of this.#onWrite) listener(commands);
    const isOneByOne = isTraced();
    this.socket.cork();
    for (let at = 0; at < commands.length; ) {
      const out = new Output(isOneByOne ? [] : commands, USUAL_COMMAND_BYTES);
      const replies: Awaited[] = [];
      do at = this.#encode(commands, at, out, replies);
      while (at < commands.length && !isOneByOne);
      sendConvoy(this.#client, out.finish(), replies);
    }
    this.socket.uncork();
  }

  read(command: Command, reply: Reply): unknown {
    this.#spokeRedis = true;
    return reply instanceof Error ? command.readError(reply) : command.decode(reply);
  }

  async #logIn(ask: Ask, source: LoginSource): Promise<void> {
    const askLogin = (from: LoginSource): Promise<Login> => this.#link.askLogin(from);
    const stopRenewing = await logIn({ ask, askLogin, clock: this.#clock, replace: this.#hooks.replace }, source);
    if (this.socket.destroyed) stopRenewing();
    else this.socket.once('close', stopRenewing);
  }

  /** Writes the command at `start`, with those that can be folded into it, and gives the index after them. */
  #encode(commands: readonly Command[], start: number, out: Output, replies: Awaited[]): number {
    for (const fold of this.#folds) {
      const count = runLength(fold, commands, start);
      if (count < 2) continue;
      fold.write(out, commands.slice(start, start + count));
      replies.push(awaited(fold.name, [], this.#unfolding(fold, count)));
      return start + count;
    }
    const { name, args } = commands[start] as Command;
    writeCommand(out, name, args);
    replies.push(awaited(name, args, name === 'mget' ? this.#bulk : this.#single));
    return start + 1;
  }

  readonly #single: Receiver = {
    resolve: (reply) => this.#link.answer(reply),
    reject: (error) => this.#onRejection(error, 1),
  };

  readonly #bulk: Receiver = { ...this.#single, reject: (error) => this.#onFoldRejection(READS, error, 1) };

  #unfolding(fold: Fold, count: number): Receiver {
    return {
      resolve: (reply) => {
        const replies = fold.unfold(reply, count);
        if (!Array.isArray(replies) || replies.length !== count) this.#link.fail(outOfStep());
        else for (const each of replies) this.#link.answer(each);
      },
      reject: (error) => this.#onFoldRejection(fold, error, count),
    };
  }

  /** The user's rights may have narrowed since the greeting, and then one forbidden key would fail its whole run. */
  #onFoldRejection(fold: Fold, error: Error, requestCount: number): void {
    this.#folds = this.#folds.filter((other) => other !== fold);
    this.#onRejection(error, requestCount);
  }

  #onRejection(error: Error, requestCount: number): void {
    if (error instanceof ReplyError) for (let i = 0; i < requestCount; i++) this.#link.answer(error);
    else this.#onGarbage(error);
  }

  /** ioredis could not decode a reply, or had no command for it. Socket errors have ended the link before this. */
  #onGarbage(error: Error): void {
    const unasked = /Last error: (.*)/.exec(error.message)?.[1];
    const stated = unasked === undefined ? undefined : replyFault(unasked);
    this.#link.fail(stated && stated.code !== 'REFUSED' ? stated : this.#garbageFault());
  }

  #garbageFault(): RingwayError {
    return this.#spokeRedis
      ? new RingwayError('PROTOCOL_ERROR', 'got a malformed reply')
      : new RingwayError('MISCONFIGURED', 'the server is not Redis. For memcached use memcached://, for TLS rediss://');
  }
}
