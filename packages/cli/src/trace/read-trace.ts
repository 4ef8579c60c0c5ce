import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { RingwayError } from '@ringway/contract';
import { explainUnread, readLines, STANDARD_INPUT } from '../input/lines.ts';
import { QUOTED_REQUEST, readAccessLog } from './formats/access-log.ts';
import type { Hints, Reader } from './formats/format.ts';
import { readJsonLines } from './formats/json-lines.ts';
import { readKeyList } from './formats/key-list.ts';
import { readMemcachedWatch, WATCH_EVENT } from './formats/memcached-watch.ts';
import { MONITOR_LINE, readRedisMonitor } from './formats/redis-monitor.ts';
import { readTable } from './formats/table.ts';
import { Tally } from './tally.ts';

const READERS = {
  keys: readKeyList,
  table: readTable,
  json: readJsonLines,
  'redis-monitor': readRedisMonitor,
  'memcached-watch': readMemcachedWatch,
  'access-log': readAccessLog,
};
/** How a server answers the command that starts its log. */
const GREETING = /^\+?OK$/;

export const FORMATS = Object.keys(READERS) as (keyof typeof READERS)[];

export interface TraceProgress {
  /** Keys read so far. */
  readonly requests: number;
  /** Of the file as stored, so compressed if it is gzipped. */
  readonly bytesRead: number;
  /** `undefined` for a pipe. */
  readonly totalBytes: number | undefined;
}

export interface ReadTraceOptions extends Hints {
  /** Default the process's. */
  readonly stdin?: (() => Readable) | undefined;
  /** Is told what became of each line. */
  readonly tally?: Tally | undefined;
  /** Called once for each batch of lines. */
  readonly onProgress?: ((progress: TraceProgress) => void) | undefined;
}

/**
 * Streams the keys that were read in a trace, in batches and in constant memory. A trace is text in one of the
 * `FORMATS`, plain or gzipped; `-` is standard input.
 *
 * A file that cannot be read, is not such text or has no keys fails with `INVALID_VALUE`.
 */
export async function* readTrace(path: string, options: ReadTraceOptions = {}): AsyncGenerator<string[]> {
  const { tally = new Tally() } = options;
  let file: (Readable & { readonly bytesRead?: number }) | undefined;
  try {
    const stats = path === STANDARD_INPUT ? undefined : await stat(path);
    const totalBytes = stats?.isFile() ? stats.size : undefined;
    file = stats ? createReadStream(path) : (options.stdin?.() ?? process.stdin);
    let reader: Reader | undefined;
    for await (const { texts, first } of readLines(file)) {
      for (const [index, text] of texts.entries()) {
        const line = text.trim();
        if (line === '') continue;
        if (tally.lines++ === 0 && GREETING.test(line) && options.format !== 'keys') {
          tally.leaveOut("the server's OK", first + index);
          continue;
        }
        reader ??= open(line, options, tally);
        reader.read(text, first + index);
      }
      options.onProgress?.({ requests: tally.requests, bytesRead: file.bytesRead ?? 0, totalBytes });
      yield tally.takeKeys();
    }
    await reader?.end?.();
    tally.check();
    yield tally.takeKeys();
  } catch (cause) {
    throw new RingwayError('INVALID_VALUE', `Cannot read the trace ${inspect(path)}: ${explainUnread(cause)}`, {
      cause,
    });
  } finally {
    file?.destroy();
  }
}

function open(firstLine: string, hints: Hints, tally: Tally): Reader {
  const format = FORMATS.find((name) => name === hints.format) ?? guessFormat(firstLine, hints);
  tally.format = format;
  return READERS[format](tally, hints);
}

function guessFormat(firstLine: string, { column, delimiter }: Hints): keyof typeof READERS {
  if (column !== undefined) return !delimiter && firstLine.startsWith('{') ? 'json' : 'table';
  if (MONITOR_LINE.test(firstLine)) return 'redis-monitor';
  if (WATCH_EVENT.test(firstLine)) return 'memcached-watch';
  return QUOTED_REQUEST.test(firstLine) ? 'access-log' : 'keys';
}
