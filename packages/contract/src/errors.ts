/** Why a call failed. The codes are stable; messages are not. */
export type ErrorCode =
  // The caller's input
  | 'INVALID_URL'
  | 'INVALID_OPTION'
  | 'INVALID_KEY'
  | 'INVALID_VALUE'
  | 'VALUE_TOO_LARGE'
  // One request was turned down, and the node is fine
  | 'REFUSED'
  | 'OVERLOADED'
  // The node is not fine
  | 'TIMEOUT'
  | 'CONNECTION_LOST'
  | 'UNREACHABLE'
  | 'UNAVAILABLE'
  | 'AUTH_FAILED'
  | 'MISCONFIGURED'
  | 'PROTOCOL_ERROR'
  | 'STORE_FAILED'
  // The cache
  | 'LOAD_FAILED'
  | 'LOAD_TIMEOUT'
  | 'CONTENDED'
  | 'NOT_STORED'
  | 'NOT_TRACKED'
  | 'UNREADABLE_ENTRY'
  | 'ROLLED_BACK'
  | 'DISCOVERY_FAILED'
  | 'BUS_FAILED'
  | 'CLOSED';

/** What a `RingwayError` may say beyond its code and message. */
export interface ErrorDetails {
  /** The name of the node concerned. */
  readonly node?: string | undefined;
  /** The namespace of `key`. */
  readonly namespace?: string | undefined;
  /** The key concerned. */
  readonly key?: string | undefined;
  /** Whether the request may have reached the node, and so may have taken effect. Default false. */
  readonly sent?: boolean | undefined;
  /** Whether the failure concerns only this request's key, whatever its code. Default false. */
  readonly keyOnly?: boolean | undefined;
  /** The server's own code for the error, such as Redis's `WRONGTYPE`. */
  readonly replyCode?: string | undefined;
  /** The failure that led to this one. It becomes the error's `cause`. */
  readonly cause?: unknown;
}

/** Every failure that Ringway itself raises. Its message holds no key, no cached value and no password. */
export class RingwayError extends Error {
  /** The same for every failure; `code` tells them apart. */
  override readonly name = 'RingwayError';
  /** Why the call failed. Branch on this, since messages may change. */
  readonly code: ErrorCode;
  /** The name of the node concerned, if there is one. */
  readonly node: string | undefined;
  /** True when the request may have reached the node: its outcome is then unknown. */
  readonly sent: boolean;
  /** True when the node still serves other keys, as a proxy does that has lost one of its servers. */
  readonly keyOnly: boolean;
  /** The server's own code for the error, such as Redis's `WRONGTYPE`, if it gave one. */
  readonly replyCode: string | undefined;
  readonly #namespace: string | undefined;
  readonly #key: string | undefined;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.node = details.node;
    this.sent = details.sent ?? false;
    this.keyOnly = details.keyOnly ?? false;
    this.replyCode = details.replyCode;
    this.#namespace = details.namespace;
    this.#key = details.key;
  }

  /** The key that an `error` event concerns, if it is about one. It is a getter, so that logging the error leaves it out. */
  get key(): string | undefined {
    return this.#key;
  }

  /** The namespace of `key`; `undefined` at the cache's root. */
  get namespace(): string | undefined {
    return this.#namespace;
  }
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
