import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '@ringway/contract';
import { MAX_KEY_LENGTH } from '@ringway/options';
import { DecodeStream } from 'encoding-sniffer';

/** The name that stands for standard input. */
export const STANDARD_INPUT = '-';

/** A log's line may hold a whole value. Past this many characters it is cut short. */
const MAX_KEPT_LENGTH = 1_000_000;

/** A carriage return at the very end may be half of a CRLF, so it waits for the next chunk. */
const LINE_END = /\r\n|\n|\r(?!$)/;

/** UTF-8, unless a byte order mark names another encoding. */
const ENCODING = { transportLayerEncodingLabel: 'utf-8', maxBytes: 3 };

const NOT_TEXT = 'is not text in UTF-8, or in UTF-16 with a byte order mark';

/** Lines that follow each other, without their ends. */
export interface Lines {
  readonly texts: readonly string[];
  /** The number of the first one, counted from 1. */
  readonly first: number;
}

/** Streams the lines of a file or a pipe, plain or gzipped, in batches and in bounded memory. */
export async function* readLines(file: Readable): AsyncGenerator<Lines> {
  let unfinished = '';
  let first = 1;
  let isCut = false;
  // A failure of any stream reaches the loop.
  for await (const chunk of pipeline(unzipped(file), new DecodeStream(ENCODING), () => {})) {
    if (chunk.includes('\0')) throw new Error(`it ${NOT_TEXT}. Unpack any archive but gzip, and save a sheet as CSV`);
    const texts = (unfinished + chunk).split(LINE_END);
    unfinished = texts.pop() ?? '';
    if (isCut && texts.shift() === undefined) {
      unfinished = unfinished.slice(-1);
      continue;
    }
    isCut = unfinished.length > MAX_KEPT_LENGTH;
    if (isCut) {
      texts.push(unfinished);
      unfinished = unfinished.slice(-1);
    }
    yield { texts, first };
    first += texts.length;
  }
  if (!isCut) yield { texts: [unfinished.replace(/\r$/, '')], first };
}

/** Gives back the key that was found on a line. The decoder replaces bad bytes, which would make different keys equal. */
export function checkedKey(key: string, line: number): string {
  if (key.length > MAX_KEY_LENGTH) throw new Error(`line ${line} is longer than ${MAX_KEY_LENGTH} characters`);
  if (key.includes('\uFFFD')) throw new Error(`line ${line} ${NOT_TEXT}`);
  return key;
}

/** Why a file could not be read, as the end of a sentence. */
export function explainUnread(failure: unknown): string {
  const code = (failure as NodeJS.ErrnoException | undefined)?.code;
  if (code === 'ENOENT') return 'there is no such file';
  if (code === 'EISDIR') return 'it is a directory';
  if (code === 'EACCES') return 'permission is denied';
  if (code?.startsWith('Z_')) return `its gzip data is damaged (${messageOf(failure)})`;
  return messageOf(failure);
}

/** gzip starts with the control character 0x1f, as no text does. */
async function* unzipped(file: Readable): AsyncGenerator<Buffer> {
  const chunks: AsyncIterableIterator<Buffer> = file[Symbol.asyncIterator]();
  const { value: head = Buffer.alloc(0) } = await chunks.next();
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* chunks;
  }
  yield* head[0] === 0x1f ? pipeline(Readable.from(whole()), createGunzip(), () => {}) : whole();
}
