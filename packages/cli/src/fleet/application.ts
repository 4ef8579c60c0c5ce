import { RingwayError } from '@ringway/contract';
import { type Cache, Keyspace } from '@ringway/core';
import { CACHE_READERS, type CacheOptions, readConfiguration } from '@ringway/options';
import type { Context } from '../command.ts';
import { UsageError } from '../usage-error.ts';
import { type ConnectionFlags, withConnection } from './connection.ts';
import { type CacheConfiguration, readUrl } from './read-url.ts';
import { readRecord } from './record.ts';
import { complaintsOf } from './record-report.ts';
import { listServers, type Server } from './servers.ts';

export interface ApplicationFlags extends ConnectionFlags {
  readonly prefix?: string;
  readonly bus?: string;
  readonly namespace?: readonly string[];
}

/** What a command that comes and goes has found out about the application's cache. */
export interface Visit {
  readonly configuration: CacheConfiguration;
  readonly servers: readonly Server[];
  /** That of the command's namespace. */
  readonly keyspace: Keyspace;
  /** Those of the namespaces above it, from the root down. */
  readonly above: readonly Keyspace[];
}

/** Joins the URL with the flags, the environment and `own`. It refuses a fleet that no command can reach, and contacts no node. */
export async function readApplication(
  url: string,
  flags: ApplicationFlags,
  context: Context,
  own: CacheOptions = {},
): Promise<CacheConfiguration> {
  const inUrl = readUrl(url);
  for (const name of ['prefix', 'bus'] as const) {
    const [first, second] = [flags[name], inUrl.settings[name]];
    if (first && second && first !== second) throw new UsageError(`--${name} differs from the URL's ${name}. Give one`);
  }
  const { prefix, bus } = flags;
  const configuration = readConfiguration(CACHE_READERS, url, { ...own, prefix, bus }, 'a cache');
  if (configuration.nodes[0]?.backend === 'memory') {
    throw new RingwayError('INVALID_URL', 'memory:// lives inside each process, where no command can reach it');
  }
  // Given as an option, this would lose to the URL's parameter.
  return withConnection({ ...configuration, settings: { ...configuration.settings, local: false } }, flags, context);
}

/** Refuses a visit that would reach nothing of the application's. */
export async function prepareVisit(url: string, flags: ApplicationFlags, context: Context): Promise<Visit> {
  const configuration = await readApplication(url, flags, context);
  const above: Keyspace[] = [];
  let keyspace = Keyspace.root(configuration.settings.prefix);
  for (const name of flags.namespace ?? []) {
    above.push(keyspace);
    keyspace = keyspace.child(name);
  }
  const servers = await listServers(configuration);
  await checkRecord(configuration, servers);
  return { configuration, servers, keyspace, above };
}

export function namespaceOf(cache: Cache, { namespace = [] }: ApplicationFlags): Cache {
  return namespace.reduce((parent, name) => parent.namespace(name), cache);
}

export function describeNamespace(name: string | undefined): string {
  return name === undefined ? 'the root' : `namespace ${name}`;
}

/** What to check when something is not where it was looked for. */
export function whereElse({ namespace = [] }: ApplicationFlags): string {
  const nested = namespace.some((name) => name.includes('/'))
    ? ' For a nested namespace, repeat the flag: -n a -n b.'
    : '';
  return `Check --namespace, and that the URL has the application's nodes, prefix and placement.${nested}`;
}

/** Throws if the record is not for this command, or if the URL names one that does not exist. Else its own list will do. */
async function checkRecord(configuration: CacheConfiguration, servers: readonly Server[]): Promise<void> {
  const { coordinate, discover } = configuration.settings;
  const report = await readRecord(configuration, servers);
  if (!report || report.found) return;
  const isAbsent = report.copies.every(({ standing }) => standing === 'missing' || standing === 'silent');
  if (isAbsent && !(coordinate ?? discover)) return;
  const complaints = complaintsOf(report).map(({ node, complaint }) => `${node} ${complaint}. `);
  throw new RingwayError(
    'MISCONFIGURED',
    `No record of this fleet can be read, so nothing was done. ${complaints.join('')}The URL must have the ` +
      "application's coordinate and prefix. If no process is running, set coordinate=false",
  );
}
