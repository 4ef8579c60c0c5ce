import { describeThrown, RingwayError } from '@ringway/contract';

type Listener = (error: RingwayError) => unknown;

/** The cache may come from another copy of the package, such as its CommonJS build, with classes of its own. */
export function isRingwayError(thrown: unknown): thrown is RingwayError {
  return (thrown as Error | undefined)?.name === 'RingwayError';
}

/** Tells the application of failures that are worked around. A listener that throws or rejects does no harm. */
export class Reporter {
  errors = 0;
  readonly #listener: Listener;
  readonly #warned = new Set<string>();

  constructor(listener: Listener | undefined) {
    this.#listener =
      listener ??
      (({ code, message }): void => {
        if (code !== 'CLOSED') this.#warnOnce(code, `${message} (pass onError to see every such failure)`);
      });
  }

  report(thrown: unknown): void {
    this.errors++;
    const error = isRingwayError(thrown)
      ? thrown
      : new RingwayError('UNAVAILABLE', `The outbox's rows were not sent: ${describeThrown(thrown)}`, {
          cause: thrown,
        });
    new Promise((resolve) => resolve(this.#listener(error))).catch((failure: unknown) =>
      this.#warnOnce('listener', `The outbox's onError threw: ${describeThrown(failure)}`),
    );
  }

  #warnOnce(kind: string, message: string): void {
    if (this.#warned.has(kind)) return;
    this.#warned.add(kind);
    process.emitWarning(message, 'RingwayWarning');
  }
}
