import { RingwayError } from '@ringway/contract';

// Only a RingwayError's text reaches a message. Another error's may quote the value, as `JSON.parse` does.

/** `reason` continues the sentence "The value cannot be cached:". */
export function refusal(reason: string): RingwayError {
  return new RingwayError('INVALID_VALUE', reason);
}

export function unreadable(reason: string): RingwayError {
  return new RingwayError('UNREADABLE_ENTRY', reason);
}

/** An entry is sound, but its writer's `classes` do not suit this reader. As under `schema`, that is a quiet miss. */
export class ClassMismatch extends RingwayError {
  constructor(reason: string) {
    super('UNREADABLE_ENTRY', reason);
  }
}
