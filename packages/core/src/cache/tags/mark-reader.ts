import type { Item, RingwayError } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { readAcross } from '../../route/read-across.ts';
import { readManyAcross } from '../../route/read-many-across.ts';
import { Kind } from '../entry/entry.ts';
import { markKey, TokenPrefix } from '../entry/keyspace.ts';
import { type Entries, type Finding, type Found, isFromHolder, withoutEntry } from '../lease/entries.ts';

const KEYS_PER_BATCH = 1024;
/** How many keys one node is asked for at once, whatever the number of entries that wait to be checked. */
const KEYS_AT_ONCE = 8192;

/** One read of a mark, or of a key that a value depends on. Its other fields are set once `batch.answered` resolves. */
export class MarkRead {
  readonly key: string;
  readonly batch: Batch;
  /** What a current token for it holds: the mark's random bytes, or the entry's nonce. */
  token: string | undefined = undefined;
  isAnswered = false;
  /** Kept only for a mark. A thousand rows need not stay in memory until their page has been judged. */
  found: Found | undefined = undefined;
  readonly #isMark: boolean;

  constructor(key: string, batch: Batch, isMark: boolean) {
    this.key = key;
    this.batch = batch;
    this.#isMark = isMark;
  }

  take(found: Found | undefined): void {
    const entry = found?.entry;
    this.token = entry?.kind === Kind.mark ? entry.bytes.toString('latin1', entry.payloadStart) : entry?.nonce;
    this.isAnswered = isFromHolder(found);
    if (this.#isMark) this.found = found;
  }
}

class Batch {
  readonly answered: Promise<void>;
  reads: MarkRead[] = [];
  isSent = false;
  isOver = false;
  end!: () => void;

  constructor() {
    this.answered = new Promise((resolve) => {
      this.end = resolve;
    });
  }
}

interface Queue {
  readonly unsent: Batch[];
  sent: number;
}

/**
 * Reads what tokens are checked against, in batches for each node. Callers share a read until it is sent. Sharing it
 * any later would be wrong: it could answer a caller with something that was deleted before that caller arrived.
 */
export class MarkReader {
  readonly #entries: Entries;
  #unsent = new Map<string, MarkRead>();
  readonly #queues = new Map<Node | undefined, Queue>();
  #isFlushDue = false;

  constructor(entries: Entries) {
    this.#entries = entries;
  }

  read(mark: string): MarkRead {
    const key = markKey(mark);
    let read = this.#unsent.get(key);
    if (!read) {
      read = new MarkRead(key, this.#batchFor(this.#entries.fleet.route.reader(key)), mark[0] !== TokenPrefix.entry);
      read.batch.reads.push(read);
      this.#unsent.set(key, read);
    }
    return read;
  }

  #batchFor(node: Node | undefined): Batch {
    let queue = this.#queues.get(node);
    if (!queue) {
      queue = { unsent: [], sent: 0 };
      this.#queues.set(node, queue);
    }
    if ((queue.unsent.at(-1)?.reads.length ?? Infinity) >= KEYS_PER_BATCH) queue.unsent.push(new Batch());
    if (!this.#isFlushDue) void Promise.resolve().then(this.#flush);
    this.#isFlushDue = true;
    return queue.unsent.at(-1) as Batch;
  }

  readonly #flush = (): void => {
    this.#isFlushDue = false;
    const leaving: [Batch, Queue][] = [];
    let isAnyLeft = false;
    for (const [node, queue] of this.#queues) {
      for (let batch = queue.unsent[0]; batch && queue.sent < KEYS_AT_ONCE; batch = queue.unsent[0]) {
        queue.unsent.shift();
        queue.sent += batch.reads.length;
        leaving.push([batch, queue]);
      }
      isAnyLeft ||= queue.unsent.length > 0;
      if (queue.sent === 0) this.#queues.delete(node);
    }
    // A new table costs less than deleting each key from the old one.
    if (!isAnyLeft) this.#unsent = new Map();
    else for (const [{ reads }] of leaving) for (const { key } of reads) this.#unsent.delete(key);
    for (const [batch, queue] of leaving) this.#send(batch, queue);
  };

  #send(batch: Batch, queue: Queue): void {
    const { reads } = batch;
    batch.isSent = true;
    batch.reads = [];
    const end = (): void => {
      queue.sent -= reads.length;
      batch.isOver = true;
      batch.end();
      if (queue.unsent.length > 0 || queue.sent === 0) this.#flush();
    };
    const keys = reads.map(({ key }) => key);
    const { fleet } = this.#entries;
    const reading =
      reads.length === 1
        ? readAcross(fleet, keys[0] as string, this.#fromNode, this.#fromNoNode, reads[0] as MarkRead)
        : readManyAcross(fleet, keys, this.#fromNode, this.#fromNoNode, reads);
    reading.then(end, end);
  }

  readonly #fromNode = (item: Item | undefined, node: Node, read: MarkRead): unknown =>
    this.#take(read, this.#entries.fromNode(item, node, read.key));

  readonly #fromNoNode = (error: RingwayError | undefined, read: MarkRead): unknown =>
    this.#take(read, this.#entries.fromNoNode(error, read.key));

  #take(read: MarkRead, finding: Finding): unknown {
    if (finding instanceof Promise) return finding.then((found) => this.#take(read, found));
    const eludesClear = finding?.entry && this.#entries.clearing.eludes(read.key, finding.entry);
    return read.take(eludesClear ? withoutEntry(finding) : finding);
  }
}

/** Waits for the reads. It keeps one continuation for each batch, not for each read. */
export async function whenAnswered(reads: readonly MarkRead[]): Promise<void> {
  for (const { batch } of reads) if (!batch.isOver) await batch.answered;
}
