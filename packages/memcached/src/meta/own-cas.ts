import { randomInt } from 'node:crypto';
import type { RingwayError } from '@ringway/contract';

/** What a probe gives if the server turns the flag `E` down, as memcached before 1.6.27 does. */
export const REFUSES_OWN_CAS = Symbol('refuses E');

/** What a probe gives if a proxy says that its server has failed. An early proxy says so of one that refuses the flag too. */
export const SERVER_FAILED = Symbol('server failed');

const FIRST_VERSION = '1.6.27';

/** Far above any server's own count, and low enough to stay an exact number. */
const LEAST = 2 ** 48;

/**
 * Chooses the CAS value of each write, where the server allows it. A server's own values start again when it restarts,
 * and behind a proxy no connection shows that:
 *
 *     loader:  lease (CAS 1)                                   fill against 1: an old value is stored
 *     others:                 (restart), delete, lease (CAS 1)
 */
export class OwnCas {
  #next = LEAST + 16 * randomInt(LEAST - 1);
  #isOn = false;
  #skipsProbe = false;
  #hasGivenUp = false;

  /** Sends a connection's first request, with a CAS value to see whether the server takes one, and gives its result. */
  async probe(
    ping: (cas: number | undefined) => Promise<unknown>,
    askVersion: () => Promise<string>,
  ): Promise<unknown> {
    const skips = this.#skipsProbe || this.#hasGivenUp;
    this.#isOn = this.#skipsProbe = false;
    if (skips) return ping(undefined);
    const byVersion = async (): Promise<unknown> => {
      const version = /^\d[\d.]*/.exec(await askVersion())?.[0] ?? '';
      return version.localeCompare(FIRST_VERSION, 'en', { numeric: true }) >= 0 || REFUSES_OWN_CAS;
    };
    const answer = ping(this.#next).then((given) => (given === SERVER_FAILED ? byVersion() : given));
    const result = await answer.catch((error: RingwayError) => {
      // A server that hangs up on an unknown flag gets a plain request on the next connection.
      this.#skipsProbe = error.code === 'UNREACHABLE';
      throw error;
    });
    this.#isOn = result === true;
    // A proxy drops its connection to a server that has complained, with other clients' requests, so once is enough.
    this.#hasGivenUp = result === REFUSES_OWN_CAS;
    return this.#hasGivenUp ? ping(undefined) : result;
  }

  giveUp(): void {
    this.#hasGivenUp ||= this.#isOn;
  }

  /** The flag for a write, with its space; or nothing. */
  nextFlag(): string {
    return this.#isOn ? `E${this.#next++} ` : '';
  }
}
