import { type GroupSettings, RingwayError } from '@ringway/contract';
import { announced, hasAddress } from './cluster.ts';
import type { Endpoint } from './view.ts';

const REDIRECT = /^(MOVED|ASK) \d+ (.*):(\d+)$/;

export function isRedirect({ message }: Error): boolean {
  return REDIRECT.test(message);
}

/** A cluster node's answer that it did not run a command, and which node would. */
export class Redirect {
  readonly to: Endpoint;
  /** Whether the slot has moved for good, or is on its way and this key is not with its old owner. */
  readonly isFinal: boolean;

  constructor({ message }: Error, by: Endpoint, settings: GroupSettings) {
    const [, word, host = '', port] = REDIRECT.exec(message) ?? [];
    this.to = announced(host, Number(port), by, settings);
    if (!hasAddress(this.to)) {
      throw new RingwayError('UNAVAILABLE', "the cluster has no address for the key's primary", { keyOnly: true });
    }
    this.isFinal = word === 'MOVED';
  }
}
