import { afterReading, describeThrown, type ErrorDetails, RingwayError } from '@ringway/contract';
import type { CacheEvents, Unsubscribe } from './events.ts';
import { SessionIds } from './session-ids.ts';

type EventName = keyof CacheEvents;
type Listener = (event: never) => unknown;

/** Delivers events. A listener that throws or rejects cannot harm the call that caused the event. */
export class Emitter {
  /** How many failures were reported. */
  errors = 0;
  readonly sessionIds = new SessionIds();
  readonly #listeners: Record<EventName, readonly Listener[]> = {
    error: [],
    node: [],
    phase: [],
    request: [],
    load: [],
    unconfirmed: [],
    mismatch: [],
  };
  readonly #warned = new Set<string>();
  /** The failures and the changes of health from before anyone could listen. */
  #early: { readonly name: EventName; readonly deliver: () => void }[] = [];
  #isOpen = false;

  on<E extends EventName>(name: E, listener: (event: CacheEvents[E]) => unknown): Unsubscribe {
    if (!Object.hasOwn(this.#listeners, name)) {
      const known = Object.keys(this.#listeners).join(', ');
      throw new RingwayError('INVALID_OPTION', `There is no event '${String(name)}'; the events are ${known}`);
    }
    if (typeof listener !== 'function') throw new RingwayError('INVALID_OPTION', 'A listener must be a function');
    this.#listeners[name] = [...this.#listeners[name], listener];
    if (this.#isOpen && this.#early.length > 0) queueMicrotask(() => this.#deliverEarly(name));
    return () => {
      this.#listeners[name] = this.#listeners[name].filter((other) => other !== listener);
    };
  }

  /** Whether anyone listens, so that an event need not be built for nobody. */
  wants(name: EventName): boolean {
    return this.#listeners[name].length > 0;
  }

  emit<E extends EventName>(name: E, event: CacheEvents[E]): void {
    if (!this.#isOpen && name === 'node') return void this.#early.push({ name, deliver: () => this.emit(name, event) });
    const shown = this.sessionIds.hideIn(event);
    for (const listener of this.#listeners[name]) {
      new Promise((resolve) => resolve(listener(shown as never))).catch((thrown: unknown) =>
        this.#warnOnce('listener', `A listener for '${name}' threw: ${describeThrown(thrown)}`),
      );
    }
  }

  /** The details of a reported failure that say which key it concerns. */
  about(namespace: string | undefined, key: string): ErrorDetails {
    return { namespace, key: this.sessionIds.shown(namespace, key) };
  }

  /** Reports a failure that no caller will see. With no listener, each `kind` gets one process warning. */
  report(error: RingwayError, kind: string = error.code): void {
    this.errors++;
    if (this.#isOpen) this.#deliver(error, kind);
    else this.#early.push({ name: 'error', deliver: () => this.#deliver(error, kind) });
  }

  /** Reports what an operator must hear of, so the first of its kind is a process warning even with a listener. */
  alert(error: RingwayError): void {
    const kind = `alert ${error.code}`;
    this.#warnOnce(kind, error.message);
    this.report(error, kind);
  }

  /** Called as creation ends. What failed meanwhile is delivered once the caller has had its turn to listen. */
  open(): void {
    this.#isOpen = true;
    if (this.#early.length > 0) afterReading(() => this.#deliverEarly());
  }

  #deliverEarly(only?: EventName): void {
    const due = this.#early.filter(({ name }) => name === (only ?? name));
    this.#early = this.#early.filter((event) => !due.includes(event));
    for (const { deliver } of due) deliver();
  }

  #deliver(error: RingwayError, kind: string): void {
    if (this.wants('error')) this.emit('error', error);
    else this.#warnOnce(kind, `${error.message} (listen with on('error') to see every such failure)`);
  }

  #warnOnce(kind: string, message: string): void {
    if (this.#warned.has(kind)) return;
    this.#warned.add(kind);
    process.emitWarning(message, 'RingwayWarning');
  }
}

/** The time in milliseconds since the Unix epoch, with a fraction, for the events that are timed. */
export function preciseNow(): number {
  return performance.timeOrigin + performance.now();
}
