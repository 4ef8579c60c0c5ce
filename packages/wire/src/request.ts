import type { Moment } from './patience.ts';

/** One call on its way to a node. Each protocol adds what it needs to write the call and to read its reply. */
export class Request {
  /** Gives the caller a result, whose type the protocol knows from the kind of request. */
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: Error) => void;
  /** The bytes of value that it carries. */
  readonly size: number;
  written: Moment | undefined = undefined;

  constructor(resolve: (result: never) => void, reject: (error: Error) => void, size: number) {
    this.resolve = resolve as (result: unknown) => void;
    this.reject = reject;
    this.size = size;
  }

  /**
   * Asked of an unsent request when the server closes an idle connection. One that only made sense on that
   * connection settles itself and says false.
   */
  carryOver(): boolean {
    return true;
  }
}
