/** A value of this size is worth a chunk of its own, which saves copying it. */
const OWN_CHUNK_BYTES = 2048;
/** A loop copies so many characters in the time that a call of Node's encoder takes to begin. */
const SHORT_TEXT = 48;

/** What a socket takes. A string stands for its UTF-8. */
export type Chunk = Buffer | string;

/**
 * The bytes of one write to a socket, gathered without a buffer for each part. Text is only joined, which is cheapest,
 * until the first bytes come. From then on all goes into one buffer.
 */
export class Output {
  readonly #chunks: Chunk[] = [];
  readonly #requests: readonly { readonly size: number }[];
  readonly #bytesBesideValue: number;
  #text = '';
  #buffer: Buffer | undefined;
  /** Where the bytes begin that are not in `#chunks` yet. */
  #start = 0;
  #end = 0;

  /** It expects the values of `requests`, and `bytesBesideValue` for each. It grows if there is more. */
  constructor(requests: readonly { readonly size: number }[], bytesBesideValue: number) {
    this.#requests = requests;
    this.#bytesBesideValue = bytesBesideValue;
  }

  text(text: string): this {
    if (text.length >= OWN_CHUNK_BYTES) this.#addChunk(text);
    else if (this.#buffer) this.#encode(text);
    else this.#text += text;
    return this;
  }

  /** Small ones are copied at once. Large ones are not, so they must stay as they are until the socket has sent them. */
  bytes(bytes: Buffer): this {
    if (bytes.length >= OWN_CHUNK_BYTES) {
      this.#addChunk(bytes);
    } else {
      this.#reserve(bytes.length).set(bytes, this.#end);
      this.#end += bytes.length;
    }
    return this;
  }

  value(value: Chunk): this {
    return typeof value === 'string' ? this.text(value) : this.bytes(value);
  }

  /** All that it was given, in order. */
  finish(): Chunk[] {
    this.#endChunk();
    return this.#chunks;
  }

  #encode(text: string): void {
    // A UTF-16 unit takes at most three bytes.
    const buffer = this.#reserve(3 * text.length);
    const start = this.#end;
    let units = text.length <= SHORT_TEXT ? 0 : 0x80;
    for (let index = 0; index < text.length && units < 0x80; index++) {
      const unit = text.charCodeAt(index);
      buffer[start + index] = unit;
      units |= unit;
    }
    this.#end = start + (units < 0x80 ? text.length : buffer.write(text, start));
  }

  #reserve(byteCount: number): Buffer {
    return this.#buffer && this.#end + byteCount <= this.#buffer.length ? this.#buffer : this.#grow(byteCount);
  }

  #grow(byteCount: number): Buffer {
    const text = this.#text;
    this.#text = '';
    this.#endChunk();
    let expectedBytes = 2 * this.#bytesBesideValue;
    for (const { size } of this.#requests)
      expectedBytes += this.#bytesBesideValue + (size < OWN_CHUNK_BYTES ? size : 0);
    this.#buffer = Buffer.allocUnsafe(Buffer.byteLength(text) + Math.max(byteCount, expectedBytes));
    this.#start = 0;
    this.#end = this.#buffer.write(text);
    return this.#buffer;
  }

  #addChunk(chunk: Chunk): void {
    this.#endChunk();
    this.#chunks.push(chunk);
  }

  #endChunk(): void {
    if (this.#text !== '') this.#chunks.push(this.#text);
    if (this.#buffer && this.#end > this.#start) this.#chunks.push(this.#buffer.subarray(this.#start, this.#end));
    this.#text = '';
    this.#start = this.#end;
  }
}
