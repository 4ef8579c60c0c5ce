import type { Socket } from 'node:net';

export type Flow = 'pass' | 'hold' | 'drop';

/** Past this, a held sender is made to wait, as it would be by a full network buffer. */
const MAX_HELD_BYTES = 16 * 1024 * 1024;

/** One direction of one connection. What it holds is delivered on release even if the sender has gone by then. */
export class Valve {
  /** Whether bytes or a hang-up were dropped, which leaves the connection beyond repair. */
  dropped = false;
  heldBytes = 0;
  readonly #from: Socket;
  readonly #to: Socket;
  #flow: Flow;
  #held: Buffer[] = [];
  #ended = false;

  constructor(from: Socket, to: Socket, flow: Flow) {
    this.#from = from;
    this.#to = to;
    this.#flow = flow;
    const end = (): void => {
      this.#ended = true;
      this.#drain();
    };
    from.on('end', end).on('close', end);
    // A failure reaches the other side as a hang-up, through 'close'.
    from.on('error', () => {});
    from.on('data', (chunk: Buffer) => {
      this.#held.push(chunk);
      this.heldBytes += chunk.length;
      this.#drain();
    });
    to.on('drain', () => this.#drain()).on('close', () => this.#drain());
  }

  setFlow(flow: Flow): void {
    this.#flow = flow;
    this.#drain();
  }

  #drain(): void {
    if (this.#flow === 'drop') {
      this.dropped ||= this.heldBytes > 0 || this.#ended;
    } else if (this.#flow === 'pass' && this.#to.writable) {
      for (const chunk of this.#held) this.#to.write(chunk);
      if (this.#ended) this.#to.end();
    }
    if (this.#flow !== 'hold') {
      this.#held = [];
      this.heldBytes = 0;
    }
    if (this.heldBytes > MAX_HELD_BYTES || this.#to.writableNeedDrain) this.#from.pause();
    else this.#from.resume();
  }
}
