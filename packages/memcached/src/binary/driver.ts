import type { Socket } from 'node:net';
import { NO_VERSION, type NodeAddress, RingwayError, type StoreSettings } from '@ringway/contract';
import { type Driver, type Link, notACounter, type Protocol, suspectTls, writeChunks } from '@ringway/wire';
import type { Response } from 'memjs';
import { Command, type Results, tagAfter, type Verb } from '../command.ts';
import { malformed, outOfMemory, outOfStep, tooLarge } from '../faults.ts';
import { CasVersion } from '../version.ts';
import { encodeFrames, opcodeOf } from './frames.ts';
import { SingleUseServer } from './server.ts';

const STAT = 0x10;
const Status = {
  ok: 0x00,
  notFound: 0x01,
  exists: 0x02,
  tooLarge: 0x03,
  notStored: 0x05,
  notANumber: 0x06,
  outOfMemory: 0x82,
  busy: 0x85,
  temporaryFailure: 0x86,
} as const;

export function binaryProtocol(address: NodeAddress, settings: StoreSettings): Protocol<Command, Response> {
  return {
    open: (link) => new BinaryDriver(address, link, settings.sharesBytes === true),
    suspects: suspectTls(address, settings, 'memcacheds'),
  };
}

class BinaryDriver implements Driver<Command, Response> {
  readonly socket: Socket;
  readonly #address: NodeAddress;
  readonly #server: SingleUseServer;
  readonly #link: Link<Command, Response>;
  readonly #sharesBytes: boolean;
  #nextTag = 0;
  #awaitedTag = 0;
  #stats: [string, string][] = [];

  constructor(address: NodeAddress, link: Link<Command, Response>, sharesBytes: boolean) {
    if (address.tls) throw new Error('memjs has no TLS: use the meta protocol');
    this.#link = link;
    this.#sharesBytes = sharesBytes;
    this.#address = address;
    this.#server = new SingleUseServer(address, {
      heard: (byteCount) => link.heard(byteCount),
      fail: (reason) => link.fail(reason),
      respond: (response) => {
        const { header, key, val } = response;
        if (header.opcode === STAT && key.length > 0) this.#stats.push([key.toString(), val.toString()]);
        else link.answer(response);
      },
    });
    this.socket = this.#server.open();
  }

  /** The no-op follows memjs's login. Its opcode is a line feed, so a text server answers too, and is found out. */
  async greet(): Promise<void> {
    const login = await this.#link.askLogin(this.#address);
    // Asked to write to a socket that has closed, memjs opens another.
    if (!this.socket.destroyed) this.#server.logIn(login);
    await new Promise((resolve, reject) => this.#link.write([new Command(resolve, reject, 'ping', '')]));
  }

  write(commands: readonly Command[]): void {
    writeChunks(this.socket, encodeFrames(commands, this.#nextTag));
    this.#nextTag = tagAfter(this.#nextTag + commands.length - 1);
  }

  read(command: Command, { header, extras, val }: Response): Results[Verb] {
    if (header.opaque !== this.#awaitedTag || header.opcode !== opcodeOf(command)) throw outOfStep();
    this.#awaitedTag = tagAfter(this.#awaitedTag);
    if (header.status !== Status.ok) return unmet(command, header.status);
    switch (command.verb) {
      case 'get':
        return {
          bytes: this.#sharesBytes ? val : Buffer.from(val),
          version: this.#version(header.cas),
          flags: flagsIn(extras),
        };
      case 'peek':
        return { bytes: Buffer.from(val), version: NO_VERSION };
      case 'overwrite':
        return undefined;
      case 'set':
      case 'add':
        return this.#version(header.cas);
      case 'count':
        if (val.length !== 8) throw malformed();
        return { value: Number(val.readBigUInt64BE()), version: this.#version(header.cas) };
      case 'stats':
        return Object.fromEntries(this.#stats.splice(0));
      default:
        return true;
    }
  }

  #version(cas: Buffer): CasVersion {
    const high = cas.readUInt32BE(0);
    const value = high < 2 ** 21 ? high * 2 ** 32 + cas.readUInt32BE(4) : cas.readBigUInt64BE();
    return new CasVersion(this.#link.generation, value);
  }
}

function flagsIn(extras: Buffer): number {
  return extras.length === 4 ? extras.readUInt32BE() : 0;
}

/** The result of a command that did not take effect. */
function unmet({ verb, size }: Command, status: number): Results[Verb] {
  if (verb === 'stats') return {};
  switch (status) {
    case Status.notFound:
    case Status.exists:
    case Status.notStored:
      return verb === 'delete' || verb === 'touch' ? false : undefined;
    case Status.tooLarge:
      throw tooLarge(size);
    case Status.notANumber:
      throw notACounter();
    case Status.outOfMemory:
      throw outOfMemory();
    case Status.busy:
    case Status.temporaryFailure:
      throw new RingwayError('UNAVAILABLE', 'the server is busy or failing for now');
    default:
      throw new RingwayError('PROTOCOL_ERROR', `the server answered ${verb} with status 0x${status.toString(16)}`);
  }
}
