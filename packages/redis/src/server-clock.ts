import { performance } from 'node:perf_hooks';
import { networkClock, sleep } from '@ringway/contract';
import type { Command } from './command.ts';
import { PUT_IN_TIME } from './scripts.ts';

/** A write that has failed is waited out, so a long timeout must not make that wait long. */
const LONGEST_WAIT_MS = 1000;
/** The share of the wait that is left for the two clocks to drift apart. */
const MARGIN = 0.25;
/** Twice the rate at which NTP slews a clock. */
const MAX_DRIFT = 0.001;

/** The arguments of a timed put, up to those that `ServerClock` fills in as it leaves. */
export function timedPutArguments(key: string, bytes: Buffer, milliseconds: string | undefined): Command['args'] {
  return [PUT_IN_TIME, '1', key, '0', '0', bytes, milliseconds ?? ''];
}

export function isTimedPut({ name, args }: Command): boolean {
  return name === 'eval' && args[0] === PUT_IN_TIME;
}

/**
 * Follows a server's clock, to give each timed put a span of the server's time in which it may run. A reading is late
 * by its way back, so the server's clock is ahead of the estimate, and the span has ended there before the wait for it
 * ends here. The span has a start too, so that a server whose clock is set back refuses puts until it is read again.
 */
export class ServerClock {
  readonly #waitMs: number;
  readonly #marginMs: number;
  /** The server's time less this process's, and until when that may be relied on. */
  #offsetMs = 0;
  #knownUntil = -Infinity;
  #isTrusted = false;
  #lastPutAt = -Infinity;
  /** When each put left whose connection ended before its reply, by its value. */
  readonly #lostPuts = new WeakMap<Buffer, number>();

  constructor(timeoutMs: number) {
    this.#waitMs = Math.min(timeoutMs, LONGEST_WAIT_MS);
    this.#marginMs = MARGIN * this.#waitMs;
  }

  get isKnown(): boolean {
    return this.#isTrusted && performance.now() < this.#knownUntil;
  }

  /** A new connection may lead to another server. */
  forget(): void {
    this.#isTrusted = false;
    this.note(undefined);
  }

  /** The connection has passed no proxy, behind which each key could meet the clock of another server. */
  trust(): void {
    this.#isTrusted = true;
  }

  /** Takes the time that the server has just told, or `undefined` if it would not. */
  note(timeMs: number | undefined): void {
    const now = performance.now();
    this.#offsetMs = (timeMs ?? 0) - now;
    this.#knownUntil = timeMs === undefined ? -Infinity : now + this.#marginMs / MAX_DRIFT;
  }

  /** Gives the timed puts among commands that are leaving their span. Without a clock, that is one long past. */
  readonly stamp = (commands: readonly Command[]): void => {
    let span: readonly [string, string] | undefined;
    for (const command of commands) {
      if (!isTimedPut(command)) continue;
      span ??= this.#span();
      command.args[3] = span[0];
      command.args[4] = span[1];
    }
  };

  /** Puts go on leaving for a server that hangs. If the first waited for the last, that would cost it a second timeout. */
  noteLost(commands: readonly Command[]): void {
    for (const { args, written } of commands.filter(isTimedPut)) {
      this.#lostPuts.set(args[5] as Buffer, written?.at ?? this.#lastPutAt);
    }
  }

  async outlastPut(bytes: Buffer): Promise<void> {
    const endsAt = (this.#lostPuts.get(bytes) ?? this.#lastPutAt) + this.#waitMs;
    while (performance.now() < endsAt) await sleep(networkClock, endsAt - performance.now());
  }

  #span(): [string, string] {
    if (!this.isKnown) return ['0', '0'];
    this.#lastPutAt = performance.now();
    const start = this.#lastPutAt + this.#offsetMs - this.#marginMs;
    return [String(Math.floor(start)), String(Math.floor(start + this.#waitMs))];
  }
}
