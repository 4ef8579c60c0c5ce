import { RingwayError } from '@ringway/contract';
import type { Confirmation } from '@ringway/core';

/** Rejects on an unconfirmed write, for interfaces whose only way to report one is an error. */
export async function insistOnConfirmation(action: string, ...writes: Promise<Confirmation>[]): Promise<void> {
  // A transaction reports the confirmation at its own end.
  if ((await Promise.all(writes)).every(({ confirmed, deferred }) => confirmed || deferred)) return;
  throw new RingwayError(
    'UNAVAILABLE',
    `${action} was not confirmed: a cache node did not acknowledge it, so other processes may still read the old state`,
    { sent: true },
  );
}
