import { describeThrown, RingwayError } from '@ringway/contract';

/** Anything thrown, as a `RingwayError`. */
export function asFault(thrown: unknown): RingwayError {
  if (thrown instanceof RingwayError) return thrown;
  return new RingwayError('STORE_FAILED', describeThrown(thrown), { cause: thrown });
}

/** The error that a caller sees: what happened, on which node, and whether the request was sent. */
export function blame(node: string, fault: RingwayError, sent: boolean): RingwayError {
  const { code, message, keyOnly, replyCode, cause } = fault;
  return new RingwayError(code, `${node}: ${message}`, { node, sent, keyOnly, replyCode, cause });
}

/** Whether the node turned down one request, and the connection is still good. */
export function isRefusal(fault: RingwayError): boolean {
  return fault.keyOnly || fault.code === 'REFUSED' || fault.code === 'VALUE_TOO_LARGE';
}
