import { RingwayError } from '@ringway/contract';

/**
 * Keeps a second Keyv from taking an adapter over. A Keyv writes its namespace into its adapter, so the first one would
 * then read and clear the second one's keys. Keyv does not announce itself, but each version has its steps:
 *
 *     Keyv 5:                     on('error'), write the namespace
 *     Keyv 6: read the namespace, on('error'), write the namespace if it has one
 *
 * An application's own `on`, and `keyv.namespace = name`, are each only half of that.
 */
export class Owner {
  #exists = false;
  #lastStep: 'read' | 'listen' | 'listen again' | undefined;

  onRead(): void {
    this.#note('read');
  }

  onListen(namespace: string | undefined): void {
    const isKeyv6 = this.#lastStep === 'read';
    // A Keyv 6 without a namespace writes none, so this is the last chance to refuse it.
    if (isKeyv6 && this.#exists && namespace) throw taken();
    this.#note(this.#exists ? 'listen again' : 'listen');
    this.#exists ||= isKeyv6;
  }

  /** The same namespace again does no harm, as when tests start one NestJS module many times. */
  onWrite(isChange: boolean): void {
    const step = this.#lastStep;
    this.#lastStep = undefined;
    if (step === 'listen again' && isChange) throw taken();
    this.#exists ||= step === 'listen';
  }

  #note(step: 'read' | 'listen' | 'listen again'): void {
    this.#lastStep = step;
    void Promise.resolve().then(() => {
      this.#lastStep = undefined;
    });
  }
}

function taken(): RingwayError {
  return new RingwayError('INVALID_OPTION', 'Another Keyv uses this adapter. Give each its own new KeyvRingway(cache)');
}
