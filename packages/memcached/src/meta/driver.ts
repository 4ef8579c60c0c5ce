import type { Socket } from 'node:net';
import { NO_VERSION, type NodeAddress, RECORD_PREFIX, RingwayError, type StoreSettings } from '@ringway/contract';
import { type Driver, type Link, notACounter, openSocket, type Protocol, suspectTls, writeChunks } from '@ringway/wire';
import { Command, type Operands, type Results, tagAfter, type Verb } from '../command.ts';
import {
  atConnectionLimit,
  CONNECTION_LIMIT,
  loginFailed,
  malformed,
  outOfMemory,
  outOfStep,
  tooLarge,
} from '../faults.ts';
import { CasVersion } from '../version.ts';
import { encodeLines } from './lines.ts';
import { OwnCas, REFUSES_OWN_CAS, SERVER_FAILED } from './own-cas.ts';
import { MetaParser, type MetaReply } from './parser.ts';
import { suspectSasl } from './sasl-suspect.ts';

const UNAUTHENTICATED = 'CLIENT_ERROR unauthenticated';
/** How a dump of the keys begins the line of one that belongs to the fleet's record. */
const OWN_KEY_LISTED = `key=${encodeURIComponent(RECORD_PREFIX)}`;
/** The classic `add` gives no CAS value. This belongs to no connection, so a write against it is a conflict. */
const UNKNOWN_VERSION = new CasVersion(Symbol('no connection'), 1);

/** Every connection reads into this, since the parser is done with a chunk before the next is read. */
let receiveBuffer: Buffer | undefined;

export function metaProtocol(address: NodeAddress, settings: StoreSettings): Protocol<Command, MetaReply> {
  const ownCas = new OwnCas();
  return {
    open: (link) => new MetaDriver(address, settings, link, ownCas),
    suspects: [...suspectTls(address, settings, 'memcacheds'), suspectSasl(address, settings)],
  };
}

class MetaDriver implements Driver<Command, MetaReply> {
  readonly socket: Socket;
  readonly #address: NodeAddress;
  readonly #link: Link<Command, MetaReply>;
  readonly #forRouter: boolean;
  readonly #ownCas: OwnCas;
  #nextTag = 0;
  #awaitedTag = 0;
  #stats: [string, string][] = [];

  constructor(address: NodeAddress, settings: StoreSettings, link: Link<Command, MetaReply>, ownCas: OwnCas) {
    this.#ownCas = ownCas;
    this.#address = address;
    this.#link = link;
    this.#forRouter = settings.client === 'router';
    const parser = new MetaParser((reply) => this.#receive(reply));
    receiveBuffer ??= Buffer.allocUnsafeSlow(256 * 1024);
    // Node passes the buffer that it was given, and Bun one of its own.
    const callback = (byteCount: number, chunk: Uint8Array): boolean => {
      link.heard(byteCount);
      try {
        parser.push(chunk as Buffer, byteCount);
      } catch (thrown) {
        link.fail(thrown);
      }
      return true;
    };
    this.socket = openSocket(address, settings, { buffer: receiveBuffer, callback });
  }

  /** A login is a `set`, so it is sent only when asked for: any other server would store the password as an item. */
  async greet(): Promise<void> {
    const askVersion = async (): Promise<string> => ((await this.#ask('stats')) as Results['stats']).version ?? '';
    const ping = (): Promise<unknown> => this.#ownCas.probe((cas) => this.#ask('ping', { cas }), askVersion);
    if (await ping()) return;
    const { username, password } = await this.#link.askLogin(this.#address);
    if (!username || !password) throw loginFailed(false);
    await this.#ask('login', { value: `${username} ${password}` });
    await ping();
  }

  write(commands: readonly Command[]): void {
    writeChunks(this.socket, encodeLines(commands, this.#nextTag, this.#forRouter, this.#ownCas));
    this.#nextTag = tagAfter(this.#nextTag + commands.length - 1);
  }

  read(command: Command, reply: MetaReply): Results[Verb] {
    if (reply.tag !== undefined && reply.tag !== this.#awaitedTag) throw outOfStep();
    this.#awaitedTag = tagAfter(this.#awaitedTag);
    const { status, value } = reply;
    if (status === 'text') return this.#readText(command, reply.text);
    switch (command.verb) {
      case 'get':
        if (value) return { bytes: value, version: this.#version(reply), flags: reply.flags };
        if (status === 'EN') return undefined;
        break;
      case 'peek':
        if (value) return { bytes: value, version: NO_VERSION };
        if (status === 'EN') return undefined;
        break;
      case 'overwrite':
        if (status === 'HD' || status === 'NS') return undefined;
        break;
      case 'set':
      case 'add':
        if (status === 'HD') return this.#version(reply);
        if (status === 'NS' || status === 'EX' || status === 'NF') return undefined;
        break;
      case 'delete':
        if (status === 'HD' || status === 'NF' || status === 'EX') return status === 'HD';
        break;
      case 'touch':
        if (status === 'HD' || status === 'EN') return status === 'HD';
        break;
      case 'count':
        if (value) return { value: counterOf(value), version: this.#version(reply) };
        if (status === 'NS' || status === 'EX' || status === 'NF') return undefined;
        break;
      case 'ttl':
        if (status === 'HD' || status === 'EN') return reply.ttl;
        break;
      case 'ping':
        if (status === 'EN' || status === 'HD') return true;
        break;
    }
    throw outOfStep();
  }

  #ask(verb: Verb, operands?: Operands): Promise<unknown> {
    return new Promise((resolve, reject) => this.#link.write([new Command(resolve, reject, verb, '', operands)]));
  }

  #receive(reply: MetaReply): void {
    if (reply.status === 'text') {
      if (reply.text === CONNECTION_LIMIT) throw atConnectionLimit();
      if (reply.text.startsWith(OWN_KEY_LISTED)) return;
      const [, name, value = ''] = /^STAT (\S+) ?(.*)$/.exec(reply.text) ?? [];
      if (name !== undefined) {
        this.#stats.push([name, value]);
        return;
      }
    }
    this.#link.answer(reply);
  }

  #readText({ verb, size, operands }: Command, text: string): Results[Verb] {
    if (verb === 'stats') return Object.fromEntries(this.#stats.splice(0));
    if (verb === 'empty') return text === 'END';
    if (verb === 'login') {
      if (text === 'STORED') return true;
      throw loginFailed(true);
    }
    if (verb === 'ping') {
      if (text === UNAUTHENTICATED) return false;
      if (operands.cas !== undefined) return text.startsWith('SERVER_ERROR') ? SERVER_FAILED : REFUSES_OWN_CAS;
      // A proxy that has no route for the key has still understood the command.
      if (text.startsWith('SERVER_ERROR')) return true;
      throw new RingwayError(
        'MISCONFIGURED',
        "the server does not speak memcached's meta protocol, which needs memcached 1.6.13 or later. Drop ?protocol=meta; for Redis use redis://",
      );
    }
    if (verb === 'add' && this.#forRouter && text === 'STORED') return UNKNOWN_VERSION;
    if (verb === 'add' && this.#forRouter && text === 'NOT_STORED') return undefined;
    if (text.startsWith('SERVER_ERROR object too large')) throw tooLarge(size);
    if (/^SERVER_ERROR out of memory/i.test(text)) throw outOfMemory();
    if (verb === 'count' && text.startsWith('CLIENT_ERROR cannot increment')) throw notACounter();
    // Any other line may be a piece of a value.
    const shown = /^(CLIENT_|SERVER_)?ERROR\b/.test(text) ? JSON.stringify(text.slice(0, 100)) : 'an unknown reply';
    const message = `the server answered ${verb} with ${shown}`;
    // The request was read whole. This is how a proxy answers for the keys of a server that it has lost.
    if (text.startsWith('SERVER_ERROR')) throw new RingwayError('UNAVAILABLE', message, { keyOnly: true });
    // A proxy may have passed the probe to a newer server than this one.
    if (text.startsWith('CLIENT_ERROR invalid flag')) this.#ownCas.giveUp();
    // After any other complaint, the server may be reading a value as commands.
    throw new RingwayError('PROTOCOL_ERROR', message);
  }

  #version({ cas }: MetaReply): CasVersion {
    if (cas === undefined) throw outOfStep();
    return new CasVersion(this.#link.generation, cas);
  }
}

function counterOf(value: Buffer): number {
  const text = value.toString('latin1');
  if (!/^\d+ *$/.test(text)) throw malformed();
  return Number(text);
}
