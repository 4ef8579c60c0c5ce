import { RingwayError } from '@ringway/contract';
import { atConnectionLimit, CONNECTION_LIMIT, MAX_REPLY_BYTES, malformed } from '../faults.ts';
import { HEADER_BYTES, RESPONSE_MAGIC } from './frames.ts';

/** Cuts a stream into runs of whole, checked frames, in time linear in their size. */
export class Framer {
  readonly #deliver: (frames: Buffer) => void;
  #pieces: Buffer[] = [];
  #heldBytes = 0;
  #neededBytes = 0;
  #sawFrame = false;

  constructor(deliver: (frames: Buffer) => void) {
    this.#deliver = deliver;
  }

  /** Throws on bytes that are not a frame, after delivering the frames before them. */
  push(chunk: Buffer): void {
    this.#pieces.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#neededBytes) return;
    const bytes = this.#pieces.length === 1 ? chunk : Buffer.concat(this.#pieces);
    let end = 0;
    try {
      for (;;) {
        this.#neededBytes = this.#frameLength(bytes, end);
        if (end + this.#neededBytes > bytes.length) break;
        end += this.#neededBytes;
      }
    } finally {
      this.#pieces = end < bytes.length ? [bytes.subarray(end)] : [];
      this.#heldBytes = bytes.length - end;
      if (end > 0) this.#deliver(bytes.subarray(0, end));
    }
  }

  /** The length of the frame at `at`, or one byte more than has come when its header is incomplete. */
  #frameLength(bytes: Buffer, at: number): number {
    const available = bytes.length - at;
    if (available > 0 && bytes[at] !== RESPONSE_MAGIC) throw this.#sawFrame ? malformed() : notBinary(bytes);
    if (available < HEADER_BYTES) return available + 1;
    this.#sawFrame = true;
    const bodyBytes = bytes.readUInt32BE(at + 8);
    if (bodyBytes > MAX_REPLY_BYTES || bodyBytes < bytes.readUInt16BE(at + 2) + bytes.readUInt8(at + 4)) {
      throw malformed();
    }
    return HEADER_BYTES + bodyBytes;
  }
}

function notBinary(bytes: Buffer): RingwayError {
  if (bytes.includes(CONNECTION_LIMIT)) return atConnectionLimit();
  return new RingwayError(
    'MISCONFIGURED',
    "the server does not speak memcached's binary protocol. Add ?protocol=meta to the URL; for TLS use memcacheds://, and for Redis redis://",
  );
}
