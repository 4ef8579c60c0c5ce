const MAX_REQUESTS = 2048;
const MAX_BYTES = 4 * 2 ** 20;
/** The most that a burst sends before any of its replies has shown how large they are. */
const OPENING_REQUESTS = 256;
const MIN_REQUESTS = 16;

/**
 * How much may be on the wire at once. The rest of a burst waits where its deadline has not begun, so a healthy
 * node is not asked for more within one timeout than it can do, and the socket's buffer stays small.
 */
export class Window {
  #requests = 0;
  #bytes = 0;
  /** The limit on requests that keeps the expected replies to about `MAX_BYTES`. */
  #limit = OPENING_REQUESTS;
  #sampleBytes = 0;
  #sampleReplies = 0;

  /** The bytes of value that are on the wire. */
  get bytes(): number {
    return this.#bytes;
  }

  get hasRoom(): boolean {
    return this.#requests < this.#limit && this.#bytes < MAX_BYTES;
  }

  /** Sets the limit for the next write from the replies since the last. */
  adjust(): void {
    if (this.#sampleReplies === 0) return;
    const fitting = Math.floor((MAX_BYTES * this.#sampleReplies) / Math.max(this.#sampleBytes, 1));
    this.#limit = Math.max(MIN_REQUESTS, Math.min(fitting, MAX_REQUESTS));
    this.#sampleBytes = this.#sampleReplies = 0;
  }

  /** Nothing is on the wire or waiting for it, so the next burst may be of another kind. */
  rest(): void {
    this.adjust();
    this.#limit = Math.min(this.#limit, OPENING_REQUESTS);
  }

  sent(size: number): void {
    this.#requests++;
    this.#bytes += size;
  }

  heard(byteCount: number): void {
    this.#sampleBytes += byteCount;
  }

  answered(size: number): void {
    this.#requests--;
    this.#bytes -= size;
    this.#sampleReplies++;
  }
}
