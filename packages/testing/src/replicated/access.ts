import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '@ringway/contract';
import { CONFIG_FILE } from '../fleet/server.ts';
import { LOOPBACK } from '../port.ts';
import type { FleetLogin } from './api.ts';

/** The user of the fleet's own commands and of replication, so that a test may do as it likes with its own. */
export const ADMIN = 'ringway-fleet';
/** The user of the sentinels on the servers that they watch. Taking its rights away cuts a server off from them. */
export const WATCHER = 'ringway-sentinel';

interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** How the servers of one fleet are reached: their users and their certificate. */
export class Access {
  /** Of `ADMIN` and `WATCHER`. */
  readonly password: string = randomUUID();
  readonly tls: { readonly ca: string } | undefined;
  readonly #certificate: Certificate | undefined;

  constructor(certificate: Certificate | undefined) {
    this.#certificate = certificate;
    this.tls = certificate && { ca: certificate.cert };
  }

  /** `kind` is what follows `redis` in the scheme. */
  urlOf(kind: '' | '+cluster' | '+sentinel', login: FleetLogin | undefined, addresses: readonly string[]): string {
    const user = login ? `${encodeURIComponent(login.username ?? '')}:${encodeURIComponent(login.password)}@` : '';
    return `${this.tls ? 'rediss' : 'redis'}${kind}://${user}${addresses.join(',')}`;
  }

  /** The files of a server that listens on `port`, with `lines` at the end of its configuration. */
  filesOf(port: number, login: FleetLogin | undefined, lines: readonly string[]): Record<string, string> {
    const users = [userLine(ADMIN, this.password), userLine(WATCHER, this.password)];
    if (login) users.push(userLine(login.username ?? 'default', login.password));
    if (login?.username && login.username !== 'default') users.push('user default off');
    const listening = this.#certificate
      ? [
          'port 0',
          `tls-port ${port}`,
          'tls-auth-clients no',
          'tls-replication yes',
          'tls-cert-file cert.pem',
          'tls-ca-cert-file cert.pem',
          'tls-key-file key.pem',
        ]
      : [`port ${port}`];
    return {
      [CONFIG_FILE]: `${[...listening, ...users, ...lines].join('\n')}\n`,
      ...(this.#certificate && { 'cert.pem': this.#certificate.cert, 'key.pem': this.#certificate.key }),
    };
  }
}

/** The password is given by its hash, which needs no quoting. */
function userLine(username: string, password: string): string {
  return `user ${username} on #${createHash('sha256').update(password).digest('hex')} ~* &* +@all`;
}

export async function createCertificate(): Promise<Certificate> {
  const directory = await mkdtemp(join(tmpdir(), 'ringway-'));
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=ringway-fleet -keyout key -out cert -addext';
  try {
    await promisify(execFile)('openssl', [...request.split(' '), `subjectAltName=IP:${LOOPBACK},DNS:localhost`], {
      cwd: directory,
    });
    return {
      cert: await readFile(join(directory, 'cert'), 'utf8'),
      key: await readFile(join(directory, 'key'), 'utf8'),
    };
  } catch (error) {
    throw new Error(`A fleet with TLS needs openssl on the PATH, to make its certificate. (${messageOf(error)})`);
  } finally {
    await rm(directory, { recursive: true });
  }
}
