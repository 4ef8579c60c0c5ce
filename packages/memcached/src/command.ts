import type { Item } from '@ringway/contract';
import { type Reject, Request, type RequestKind, type Resolve } from '@ringway/wire';
import type { Cas, CasVersion } from './version.ts';

/** What a command does, and what it gives back. */
export interface Results {
  get: { bytes: Buffer; version: CasVersion; flags: number | undefined } | undefined;
  /** A `get` that needs neither version nor flags. */
  peek: Item | undefined;
  set: CasVersion | undefined;
  /** A `set` that has no condition and needs no version. */
  overwrite: undefined;
  add: CasVersion | undefined;
  delete: boolean;
  touch: boolean;
  /** `undefined` when the command's condition did not hold. */
  count: { value: number; version: CasVersion } | undefined;
  /** The seconds that the item has left, or `undefined` on a miss. Only the meta protocol can ask. */
  ttl: number | undefined;
  /** Whether the server holds only the fleet's own keys. The connection is of no use afterwards. Meta only. */
  empty: boolean;
  ping: unknown;
  login: unknown;
  /** The key is the group of statistics, or empty. */
  stats: Record<string, string>;
}

export type Verb = keyof Results;

export interface Operands {
  readonly value?: Buffer | string;
  /** memcached's expiry field. */
  readonly expiry?: number;
  readonly flags?: number;
  /** Makes the command conditional. */
  readonly cas?: Cas | undefined;
  readonly delta?: number;
}

const NO_OPERANDS: Operands = {};

/** One request to memcached, in terms that both protocols can say. */
export class Command<V extends Verb = Verb> extends Request {
  readonly verb: V;
  /** Already safe for the wire. */
  declare readonly key: string;
  readonly operands: Operands;

  constructor(resolve: Resolve<Results[V]>, reject: Reject, verb: V, key: string, operands = NO_OPERANDS, place = 0) {
    super(resolve, reject, operands.value === undefined ? 0 : Buffer.byteLength(operands.value), key, place);
    this.verb = verb;
    this.operands = operands;
  }

  override get isJoinable(): boolean {
    return this.verb !== 'peek' && super.isJoinable;
  }

  override get kind(): RequestKind {
    if (this.verb === 'get' || this.verb === 'peek') return 'read';
    return this.verb === 'delete' && this.operands.cas === undefined ? 'invalidation' : 'write';
  }

  /** Answers that the condition does not hold. */
  conflict(): void {
    this.resolve(this.verb === 'delete' ? false : undefined);
  }

  override carryOver(): boolean {
    if (this.operands.cas === undefined) return true;
    this.conflict();
    return false;
  }
}

/**
 * Replies are matched by order, and each echoes its command's tag as a check. Tags wrap early, which keeps them
 * short, and well inside the 31 bits that memjs can write.
 */
export function tagAfter(tag: number): number {
  return (tag + 1) & 0x1fff;
}
