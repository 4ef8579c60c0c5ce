import { stat } from 'node:fs/promises';
import { inspect } from 'node:util';
import { messageOf, RingwayError } from '@ringway/contract';
import { readText, STANDARD_INPUT } from './read-text.ts';

/** The longest line of a trace, in characters. */
export const MAX_LINE_LENGTH = 8_192;

/** A carriage return at the very end may be half of a CRLF, so it waits for the next chunk. */
const LINE_END = /\r\n|\n|\r(?!$)/;

export interface TraceProgress {
  /** Keys read so far. */
  readonly requests: number;
  /** Of the file as stored, so compressed if it is gzipped. */
  readonly bytesRead: number;
  /** `undefined` for a pipe. */
  readonly totalBytes: number | undefined;
}

export interface ReadTraceOptions {
  /** Called once for each batch of keys. */
  readonly onProgress?: ((progress: TraceProgress) => void) | undefined;
}

/**
 * Streams the keys of a trace, in batches and in constant memory. A trace is text with one key per line, plain or
 * gzipped; `-` is standard input. Blank lines and the spaces around a key are dropped.
 *
 * A file that cannot be read, is not such text or has no keys fails with `INVALID_VALUE`.
 */
export async function* readTrace(path: string, options: ReadTraceOptions = {}): AsyncGenerator<string[]> {
  let requests = 0;
  let bytesRead = 0;
  try {
    const stats = path === STANDARD_INPUT ? undefined : await stat(path);
    const totalBytes = stats?.isFile() ? stats.size : undefined;
    const text = readText(path, (bytes) => {
      bytesRead = bytes;
    });
    for await (const lines of linesOf(text)) {
      const keys = lines.map((line) => line.trim()).filter((key) => key !== '');
      if (keys.length === 0) continue;
      requests += keys.length;
      options.onProgress?.({ requests, bytesRead, totalBytes });
      // A substring keeps its whole chunk alive for as long as a cache holds it. A clone does not.
      yield structuredClone(keys);
    }
    if (requests === 0) throw new Error('it has no keys');
  } catch (cause) {
    throw new RingwayError('INVALID_VALUE', `Cannot read the trace ${inspect(path)}: ${explain(cause)}`, { cause });
  }
}

async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let unfinished = '';
  let linesBefore = 0;
  for await (const chunk of chunks) {
    if (chunk.includes('\0')) throw new Error('it is binary; a trace is text with one key per line');
    const lines = (unfinished + chunk).split(LINE_END);
    const tooLong = lines.findIndex((line) => line.length - Number(line.endsWith('\r')) > MAX_LINE_LENGTH);
    if (tooLong !== -1) {
      const line = linesBefore + tooLong + 1;
      throw new Error(`line ${line} is longer than ${MAX_LINE_LENGTH} characters; a trace has one key per line`);
    }
    unfinished = lines.pop() ?? '';
    linesBefore += lines.length;
    yield lines;
  }
  yield [unfinished];
}

function explain(failure: unknown): string {
  const code = (failure as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'ENOENT') return 'there is no such file';
  if (code === 'EISDIR') return 'it is a directory';
  if (code === 'EACCES') return 'permission is denied';
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return 'it is not UTF-8 or UTF-16 text, plain or gzipped';
  if (code?.startsWith('Z_')) return `its gzip data is damaged (${messageOf(failure)})`;
  return messageOf(failure);
}
