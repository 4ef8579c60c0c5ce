import type { Readable } from 'node:stream';

const KEPT_CHARS = 2000;

/** The end of what a server has printed, which is what explains a failed start. */
export class ServerOutput {
  #text = '';

  follow(stream: Readable): void {
    stream.on('data', (chunk) => {
      this.#text = (this.#text + chunk).slice(-KEPT_CHARS);
    });
  }

  failedStart(server: string, reason: string): Error {
    return new Error(`${server} did not start (${reason.trim()})\n${this.#text}`.trim());
  }
}
