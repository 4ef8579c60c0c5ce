import { inspect } from 'node:util';
import { afterReading, messageOf, RingwayError } from '@ringway/contract';
import type { Context } from '../context.ts';

/** Reports the failures of loads that an old value has hidden from every caller. */
export class HiddenFailures {
  readonly #context: Pick<Context, 'events' | 'shutdown'>;
  readonly #justReported = new Set<unknown>();

  constructor(context: Pick<Context, 'events' | 'shutdown'>) {
    this.#context = context;
  }

  report(name: string, cause: unknown): void {
    // The callers who shared the load come here together, with the same error.
    if (this.#context.shutdown.interrupted || this.#justReported.has(cause)) return;
    this.#justReported.add(cause);
    afterReading(() => this.#justReported.delete(cause));
    const message = `Loading ${inspect(name, { maxStringLength: 200 })} failed, and its old value is served: ${messageOf(cause)}`;
    this.#context.events.report(new RingwayError('LOAD_FAILED', message, { cause }));
  }
}
