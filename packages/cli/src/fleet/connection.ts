import { readFile } from 'node:fs/promises';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { inspect } from 'node:util';
import { messageOf } from '@ringway/contract';
import { checkTlsIsUsed, finiteDuration } from '@ringway/options';
import type { Context } from '../command.ts';
import { UsageError } from '../usage-error.ts';
import { type CacheConfiguration, nodesOf } from './read-url.ts';

/** A cache's deadline suits hosts next to the nodes. A person may be further off, and would rather wait. */
const LEAST_TIMEOUT_MS = 2000;

export interface ConnectionFlags {
  readonly timeout?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** Adds how this command reaches the servers: its deadlines, its certificates and the record's secret. */
export async function withConnection(
  configuration: CacheConfiguration,
  flags: ConnectionFlags,
  { io }: Context,
): Promise<CacheConfiguration> {
  const { nodes, settings } = configuration;
  const givenMs = flags.timeout === undefined ? undefined : finiteDuration(flags.timeout, '--timeout');
  const tls = await readTls(flags);
  const everyNode = [...nodes, ...nodesOf('gutter', configuration), ...nodesOf('bus', configuration)];
  checkTlsIsUsed(everyNode, { tls }, flags.ca === undefined ? '--cert' : '--ca');
  return {
    ...configuration,
    settings: {
      ...settings,
      timeout: givenMs ?? Math.max(settings.timeout ?? 0, LEAST_TIMEOUT_MS),
      connectTimeout: givenMs ?? settings.connectTimeout,
      tls,
      fleetSecret: settings.fleetSecret ?? (io.env.RINGWAY_FLEET_SECRET?.trim() || undefined),
    },
  };
}

async function readTls({ ca, cert, key }: ConnectionFlags): Promise<ConnectionOptions | undefined> {
  if ((ca ?? cert ?? key) === undefined) return undefined;
  if ((cert === undefined) !== (key === undefined)) throw new UsageError('--cert and --key go together');
  const tls = { ca: await readPem('--ca', ca), cert: await readPem('--cert', cert), key: await readPem('--key', key) };
  try {
    if (cert !== undefined) createSecureContext(tls);
  } catch (error) {
    throw new UsageError(`--cert and --key must be a certificate and its unencrypted key (${messageOf(error)})`);
  }
  return tls;
}

async function readPem(flag: string, path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const pem = await readFile(path, 'utf8').catch((error: unknown) => {
    throw new UsageError(`Cannot read the file for ${flag}: ${messageOf(error)}`);
  });
  if (!pem.includes('-----BEGIN ')) throw new UsageError(`${flag} needs a PEM file, and ${inspect(path)} is not one`);
  return pem;
}
