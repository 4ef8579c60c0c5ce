import { createHmac, scryptSync } from 'node:crypto';
import type { ConnectionOptions } from 'node:tls';
import type { NodeAddress } from '@ringway/contract';

/**
 * Signs a list's hosts with the fleet's login, so that a process with the same login may send it to a host that its
 * own URL lacks. The key is derived slowly, since whoever reads the record could otherwise try passwords against it.
 */
export class Vouchers {
  readonly #salt: string;
  readonly #certificate: unknown;
  #key: { readonly login: string; readonly bytes: Buffer } | undefined;

  constructor(recordKey: string, tls: ConnectionOptions | undefined) {
    this.#salt = recordKey;
    this.#certificate = tls?.key ?? tls?.pfx;
  }

  /** Gives nothing if the login holds no lasting secret. */
  sign(url: string, { username, password, tls }: NodeAddress): string | undefined {
    const secret = typeof password === 'string' ? password : tls && this.#certificate;
    if (!secret) return undefined;
    const login = JSON.stringify([username ?? 'default', Buffer.isBuffer(secret) ? secret.toString() : secret]);
    if (this.#key?.login !== login) this.#key = { login, bytes: scryptSync(login, this.#salt, 32) };
    return createHmac('sha256', this.#key.bytes).update(url).digest('base64url').slice(0, 22);
  }
}
