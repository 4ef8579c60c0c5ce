import { performance } from 'node:perf_hooks';
import { networkClock, RingwayError } from '@ringway/contract';
import type { Reject, Resolve } from '@ringway/wire';
import { Command, type Reply } from '../command.ts';
import { groupFault } from '../faults.ts';
import type { Primary } from './primary.ts';
import { isRedirect, Redirect } from './redirect.ts';
import type { SlotMap } from './slot-map.ts';

/** Nodes that point at each other have yet to agree, so from this redirect on each waits a little. */
const HASTY_REDIRECTS = 3;
const PAUSE_MS = 10;

export interface DispatchHost {
  readonly map: SlotMap;
  readonly name: string;
  readonly timeoutMs: number;
  /** Looks for the owner of a slot that has none, and gives the error for its requests should none be found. */
  findOwners(): Promise<RingwayError>;
  onMoved(): void;
  onAnswer(key: string, slot: number, primary: Primary): void;
}

/** A caller's command that waits for its turn. */
interface Errand {
  readonly command: Command;
  readonly key: string;
  /** The node that an ASK named. */
  readonly importer?: Primary | undefined;
  readonly redirects: number;
  readonly firstRedirectAt: number;
}

/** The requests of one slot that may not be sent until those in flight have been answered. */
interface Detour {
  /** They were called before any that is waiting. */
  redirected: Errand[];
  waiting: Errand[];
}

/** One sending of a caller's command, for which a redirect is a result. */
class Attempt extends Command {
  readonly #primary: Primary;

  /** ASKING covers the next command on the wire, so a read that follows one must go out itself. */
  constructor(command: Command, primary: Primary, isAsked: boolean, resolve: Resolve<unknown>, reject: Reject) {
    const key = isAsked && command.kind === 'read' ? undefined : command.key;
    super(resolve, reject, command.name, command.args, command.decode, command.size, key);
    this.#primary = primary;
  }

  override readError(error: Error): unknown {
    if (isRedirect(error)) return new Redirect(error, this.#primary.address, this.#primary.settings);
    throw groupFault(error.message, this.name);
  }
}

const ignore = (): void => {};

function forKeyOnly({ code, message, node, sent, replyCode, cause }: RingwayError): RingwayError {
  return new RingwayError(code, message, { node, sent, replyCode, cause, keyOnly: true });
}

/**
 * Sends each command to the owner of its key's slot, and again only after a redirect, which means that it did not
 * run. A slot has requests in flight on one server at a time. Otherwise:
 *
 *     to the old owner: set 1 (MOVED), set 2                 (MOVED)
 *     to the new owner:                      set 1, delete           set 2
 */
export class Dispatcher {
  readonly #host: DispatchHost;
  readonly #map: SlotMap;
  readonly #inFlight: Uint32Array;
  /** Where each slot's requests in flight went. */
  readonly #sentTo: (Primary | undefined)[];
  readonly #detours = new Map<number, Detour>();
  /** The slots whose requests wait for an owner to be found. */
  readonly #ownerless = new Set<number>();

  constructor(slotCount: number, host: DispatchHost) {
    this.#host = host;
    this.#map = host.map;
    this.#inFlight = new Uint32Array(slotCount);
    this.#sentTo = new Array<Primary | undefined>(slotCount).fill(undefined);
  }

  submit(command: Command, key: string, slot: number): void {
    const owner = this.#map.ownerOf(slot);
    const detour = this.#detours.size > 0 ? this.#detours.get(slot) : undefined;
    if (owner && !detour && (this.#inFlight[slot] === 0 || this.#sentTo[slot] === owner)) {
      this.#send(command, key, slot, owner, undefined);
      return;
    }
    (detour ?? this.#detourOf(slot)).waiting.push({ command, key, redirects: 0, firstRedirectAt: Infinity });
    if (!owner) this.#awaitOwner(slot);
  }

  /** Fails the requests that have not been handed to a primary. */
  abandon(error: RingwayError): void {
    for (const slot of [...this.#detours.keys()]) this.#failDetour(slot, error);
  }

  #detourOf(slot: number): Detour {
    const detour = this.#detours.get(slot) ?? { redirected: [], waiting: [] };
    this.#detours.set(slot, detour);
    return detour;
  }

  #send(command: Command, key: string, slot: number, primary: Primary, errand: Errand | undefined): void {
    (this.#inFlight[slot] as number)++;
    this.#sentTo[slot] = primary;
    const answered = (result: unknown): void => {
      if (result instanceof Redirect) {
        this.#follow(result, slot, errand ?? { command, key, redirects: 0, firstRedirectAt: Infinity });
      } else {
        this.#host.onAnswer(key, slot, primary);
        if (this.#detours.size > 0) this.#dropOvertaken(slot, key);
        command.resolve(result);
      }
      this.#landed(slot);
    };
    const isAsked = errand?.importer !== undefined;
    const failed = (thrown: Error): void => {
      // The caller's node is the slot's owner, whose other slots do not suffer from a fault of the importer.
      const error = isAsked ? forKeyOnly(thrown as RingwayError) : thrown;
      command.reject(error);
      // Those that waited behind it have had their one timeout.
      if ((error as RingwayError).code === 'TIMEOUT') this.#failDetour(slot, error as RingwayError);
      this.#landed(slot);
    };
    if (isAsked) primary.submit(new Command<Reply>(ignore, ignore, 'asking', [], (reply) => reply));
    primary.submit(new Attempt(command, primary, isAsked, answered, failed));
  }

  #follow({ to, isFinal }: Redirect, slot: number, errand: Errand): void {
    const now = performance.now();
    const firstRedirectAt = Math.min(errand.firstRedirectAt, now);
    const redirects = errand.redirects + 1;
    const target = this.#map.primaryAt(to);
    if (isFinal) {
      this.#map.move(slot, target);
      this.#host.onMoved();
    }
    if (redirects > HASTY_REDIRECTS && now - firstRedirectAt > this.#host.timeoutMs) {
      errand.command.reject(this.#unavailable(`its nodes do not agree on who owns slot ${slot}`));
      return;
    }
    const importer = isFinal ? undefined : target;
    this.#detourOf(slot).redirected.push({ ...errand, importer, redirects, firstRedirectAt });
  }

  /** A node can redirect one request and run the next, as when a move is called off. The first must then never run. */
  #dropOvertaken(slot: number, key: string): void {
    const detour = this.#detours.get(slot);
    if (!detour || detour.redirected.length === 0) return;
    detour.redirected = detour.redirected.filter(({ command, key: other }) => {
      if (other !== key || command.name === 'get') return true;
      command.reject(this.#unavailable(`slot ${slot} changed hands, and a later request for the key ran first`));
      return false;
    });
  }

  #landed(slot: number): void {
    if (--(this.#inFlight[slot] as number) > 0 || this.#detours.size === 0) return;
    const detour = this.#detours.get(slot);
    if (!detour) return;
    const isHasty = detour.redirected.every(({ redirects }) => redirects < HASTY_REDIRECTS);
    // Never at once: the connection that has just answered or failed has yet to put itself in order.
    if (isHasty) void Promise.resolve().then(() => this.#resume(slot));
    else networkClock.setTimer(PAUSE_MS, () => this.#resume(slot));
  }

  /** Sends the slot's oldest requests, for as long as they go to the same server. */
  #resume(slot: number): void {
    const detour = this.#detours.get(slot);
    if (!detour || this.#inFlight[slot] !== 0) return;
    const errands = [...detour.redirected, ...detour.waiting];
    const owner = this.#map.ownerOf(slot) as Primary;
    const target = errands[0]?.importer ?? owner;
    const others = errands.findIndex(({ importer }) => (importer ?? owner) !== target);
    if (others < 0) this.#detours.delete(slot);
    else this.#detours.set(slot, { redirected: [], waiting: errands.splice(others) });
    for (const errand of errands) this.#send(errand.command, errand.key, slot, target, errand);
  }

  #awaitOwner(slot: number): void {
    const isFirst = this.#ownerless.size === 0;
    this.#ownerless.add(slot);
    if (!isFirst) return;
    void this.#host.findOwners().then((error) => {
      const slots = [...this.#ownerless];
      this.#ownerless.clear();
      for (const each of slots) {
        if (this.#map.ownerOf(each)) this.#resume(each);
        else this.#failDetour(each, error);
      }
    });
  }

  #failDetour(slot: number, { code, message, node, cause, keyOnly }: RingwayError): void {
    const detour = this.#detours.get(slot);
    if (!detour) return;
    this.#detours.delete(slot);
    const unsent = new RingwayError(code, message, { node, cause, keyOnly });
    for (const { command } of [...detour.redirected, ...detour.waiting]) command.reject(unsent);
  }

  #unavailable(problem: string): RingwayError {
    const { name } = this.#host;
    return new RingwayError('UNAVAILABLE', `${name}: ${problem}`, { node: name, keyOnly: true });
  }
}
