import type { Item, RingwayError } from '@ringway/contract';
import type { Moment } from './patience.ts';

/** An `invalidation` is an unconditional delete. Whatever is neither that nor a plain read counts as a `write`. */
export type RequestKind = 'read' | 'invalidation' | 'write';

/** Takes a request's result. The requests of a batch share one, and are told apart by their `place`. */
export type Resolve<T> = (result: T, place: number) => void;
export type Reject = Resolve<Error>;

/** One call on its way to a node. Each protocol adds what it needs to write the call and to read its reply. */
export class Request {
  /** The key that it reads or may change, as the server knows it. A read without one is never shared. */
  readonly key: string | undefined;
  /** The bytes of value that it carries. */
  readonly size: number;
  /** When it was first written. Its deadline runs from then. */
  written: Moment | undefined = undefined;
  /** What ended its first try, if this is its second. */
  firstFault: RingwayError | undefined = undefined;
  readonly #resolve: Resolve<never>;
  readonly #reject: Reject;
  readonly #place: number;
  #joined: Request[] | undefined = undefined;

  constructor(resolve: Resolve<never>, reject: Reject, size: number, key?: string, place = 0) {
    this.#resolve = resolve;
    this.#reject = reject;
    this.#place = place;
    this.size = size;
    this.key = key;
  }

  /** Whether its reply will do for a later read of its key. A second try has only what is left of its timeout. */
  get isJoinable(): boolean {
    return this.firstFault === undefined;
  }

  get kind(): RequestKind {
    return 'write';
  }

  /** How many requests it counts as on the wire: one for each key. */
  get weight(): number {
    return 1;
  }

  /** How many reads and writes wait for its reply. */
  get callers(): number {
    return this.#joined === undefined ? this.weight : this.weight + this.#joined.length;
  }

  /** Makes this read answer another one too. */
  join(read: Request): void {
    this.#joined ??= [];
    this.#joined.push(read);
  }

  /**
   * Gives the caller a result, whose type the protocol knows from the kind of request. Callers who never change an
   * item's bytes may share them.
   */
  resolve(result: unknown, isShareable = false): void {
    const joined = this.#joined;
    this.#resolve((joined && !isShareable ? ownCopy(result) : result) as never, this.#place);
    if (joined) for (const read of joined) read.resolve(isShareable ? result : ownCopy(result), isShareable);
  }

  reject(error: Error): void {
    this.#reject(error, this.#place);
    if (this.#joined) for (const read of this.#joined) read.reject(error);
  }

  /**
   * Asked of an unsent request when the server closes or resets an idle connection. One that only made sense on that
   * connection settles itself and says false.
   */
  carryOver(): boolean {
    return true;
  }
}

/** Gives each caller of a hit its own bytes. They are copied on first use, so 1,000 copies need not exist at once. */
function ownCopy(result: unknown): unknown {
  const item = result as Item | undefined;
  if (item?.bytes === undefined) return result;
  let bytes: Buffer | undefined;
  return {
    ...item,
    get bytes(): Buffer {
      bytes ??= Buffer.from(item.bytes);
      return bytes;
    },
  };
}
