import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';

type Chunks = AsyncIterable<Buffer>;

export const STANDARD_INPUT = '-';

const GZIP = '1f8b';
const ENCODING_BY_MARK: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/**
 * Streams a file or a pipe as text without its byte order mark. Its first bytes, not its name, say whether it is
 * gzipped or UTF-16. `onBytes` gets the count of bytes read from it so far.
 */
export async function* readText(path: string, onBytes: (bytesRead: number) => void): AsyncGenerator<string> {
  const file = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
  try {
    const stored = await peek(file);
    const plain = stored.mark === GZIP ? await peek(gunzip(stored.chunks)) : stored;
    // Fatal, because replacing bad bytes would make different keys equal.
    const decoder = new TextDecoder(ENCODING_BY_MARK[plain.mark] ?? 'utf-8', { fatal: true });
    for await (const chunk of plain.chunks) {
      onBytes(file.bytesRead);
      yield decoder.decode(chunk, { stream: true });
    }
    yield decoder.decode();
  } finally {
    file.destroy();
  }
}

/** A failure of either stream reaches whoever reads the result. */
function gunzip(chunks: Chunks): Chunks {
  return pipeline(Readable.from(chunks), createGunzip(), () => {});
}

/** The first two bytes in hex, and the whole stream. A pipe cannot be read twice. */
async function peek(source: Chunks): Promise<{ mark: string; chunks: Chunks }> {
  const rest = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await rest.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { mark: head.toString('hex', 0, 2), chunks: chunks() };
}
