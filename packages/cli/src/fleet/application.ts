import { RingwayError } from '@ringway/contract';
import { type Cache, Keyspace } from '@ringway/core';
import { CACHE_READERS, type CacheOptions, findOption, readConfiguration } from '@ringway/options';
import { createCommandCache, isCoordinated } from '@ringway/wiring';
import type { Context } from '../command.ts';
import { UsageError } from '../usage-error.ts';
import { type CacheConfiguration, environmentSecret, readUrl } from './read-url.ts';
import { readRecord } from './record.ts';
import { complaintsOf } from './record-report.ts';
import { type ConnectionFlags, listServers, readTls, type Server, timeoutOf } from './servers.ts';

export interface ApplicationFlags extends ConnectionFlags {
  readonly prefix?: string;
  readonly bus?: string;
  readonly namespace?: readonly string[];
}

/** What it takes to open the cache that an application has. */
export interface Application {
  readonly url: string;
  readonly options: CacheOptions;
  readonly configuration: CacheConfiguration;
}

/** The same for a command that comes and goes, with what it found out first. */
export interface Visit extends Application {
  readonly servers: readonly Server[];
  /** That of the command's namespace. */
  readonly keyspace: Keyspace;
  /** Those of the namespaces above it, from the root down. */
  readonly above: readonly Keyspace[];
}

/** Joins the URL with the flags and the environment, and with `own`, which overrides the URL. No node is contacted. */
export async function readApplication(
  given: string,
  flags: ApplicationFlags,
  context: Context,
  own: CacheOptions = {},
): Promise<Application> {
  const inUrl = readUrl(given);
  for (const name of ['prefix', 'bus'] as const) {
    const [first, second] = [flags[name], inUrl.settings[name]];
    if (first && second && first !== second) throw new UsageError(`--${name} differs from the URL's ${name}. Give one`);
  }
  const overrides = { ...own, timeout: timeoutOf(inUrl, flags), local: false };
  const url = withoutParameters(given, Object.keys(overrides));
  const { prefix, bus, ca, cert, key } = flags;
  const options = {
    ...overrides,
    prefix,
    bus,
    tls: (ca ?? cert ?? key) === undefined ? undefined : await readTls(flags),
    fleetSecret: isCoordinated(inUrl.settings, 'cache') ? environmentSecret(context) : undefined,
  };
  return { url, options, configuration: readConfiguration(CACHE_READERS, url, options, 'a cache') };
}

/** Refuses a visit that would reach nothing of the application's. */
export async function prepareVisit(url: string, flags: ApplicationFlags, context: Context): Promise<Visit> {
  const application = await readApplication(url, flags, context);
  const { configuration } = application;
  refuseMemory(configuration);
  const above: Keyspace[] = [];
  let keyspace = Keyspace.root(configuration.settings.prefix);
  for (const name of flags.namespace ?? []) {
    above.push(keyspace);
    keyspace = keyspace.child(name);
  }
  const servers = await listServers(configuration, flags);
  await checkRecord(configuration, servers, context);
  return { ...application, servers, keyspace, above };
}

export function refuseMemory({ nodes }: CacheConfiguration): void {
  if (nodes[0]?.backend !== 'memory') return;
  throw new RingwayError('INVALID_URL', 'memory:// lives inside each process, where no command can reach it');
}

/** `onError` hears of each failure that the cache works around. */
export async function openCache({ url, options }: Application, onError: (error: RingwayError) => void): Promise<Cache> {
  const cache = await createCommandCache(url, options);
  cache.on('error', onError);
  return cache;
}

export function namespaceOf(cache: Cache, { namespace = [] }: ApplicationFlags): Cache {
  return namespace.reduce((parent, name) => parent.namespace(name), cache);
}

export function describeNamespace({ name }: Keyspace): string {
  return name === undefined ? 'the root' : `namespace ${name}`;
}

/** What to check when something is not where it was looked for. */
export function whereElse({ namespace = [] }: ApplicationFlags): string {
  const nested = namespace.some((name) => name.includes('/'))
    ? ' For a nested namespace, repeat the flag: -n a -n b.'
    : '';
  return `Check --namespace, and that the URL has the application's nodes, prefix and placement.${nested}`;
}

/** A parameter would win over the option of the same name. */
function withoutParameters(url: string, names: readonly string[]): string {
  return url.replace(/(?<=[?&])([\w-]+)=[\w.%+]*(?: ?[a-z]+)?(?=$|[&\s"',;])&?/g, (parameter, name: string) =>
    names.includes(findOption(CACHE_READERS, name) ?? name) ? '' : parameter,
  );
}

/** Throws if the record is not for this command, or if the URL names one that does not exist. Else its own list will do. */
async function checkRecord(
  configuration: CacheConfiguration,
  servers: readonly Server[],
  context: Context,
): Promise<void> {
  const { coordinate, discover } = configuration.settings;
  const report = await readRecord(configuration, servers, context);
  if (!report || report.found) return;
  if (
    !(coordinate ?? discover) &&
    report.copies.every(({ standing }) => standing === 'missing' || standing === 'silent')
  )
    return;
  const complaints = complaintsOf(report).map(({ node, complaint }) => `${node} ${complaint}. `);
  throw new RingwayError(
    'MISCONFIGURED',
    `No record of this fleet can be read, so nothing was done. ${complaints.join('')}The URL must have the ` +
      "application's coordinate and prefix. If no process is running, set coordinate=false",
  );
}
