import { type NodeAddress, RingwayError } from '@ringway/contract';
import { CACHE_READERS, type CacheSettings } from './cache-options.ts';
import type { FleetUrl } from './change-options.ts';
import { checkGroupOptions } from './group-options.ts';
import { findOption, type Read, type Readers, readOptions } from './readers.ts';
import type { ROUTER_READERS, RouterSettings } from './router-options.ts';
import { checkGutterParameters, checkTlsIsUsed, refuseCacheOptions } from './unused-options.ts';
import { parseFleetUrl, type UrlContext } from './url/parse-url.ts';

/** What a URL and an options object say together. */
export interface Configuration<Settings = RouterSettings> {
  readonly nodes: readonly NodeAddress[];
  /** The options, overridden by the URL's parameters, so that one variable configures an environment. */
  readonly settings: Settings;
  /** What the options mean for any other URL of the same cache. */
  readonly urlContext: UrlContext;
  /** Reads another URL of the same cache. `what` names it in messages. */
  readUrl(
    url: FleetUrl,
    what?: string,
    protocol?: NodeAddress['protocol'],
  ): { nodes: NodeAddress[]; parameters: Settings };
  /** Refuses a fleet with which none of the URLs would use the `tls` option. */
  checkTls(fleet: readonly NodeAddress[]): void;
}

export function readConfiguration<R extends typeof ROUTER_READERS>(
  readers: R,
  url: FleetUrl,
  options: unknown,
  owner: string,
): Configuration<Read<R>> {
  refuseCacheOptions(readers, options, owner);
  const inCode = readOptions(readers, options, owner);
  const { stores = {}, protocol, family, username, password } = inCode as RouterSettings;
  const read = (text: FleetUrl, context: UrlContext): { nodes: NodeAddress[]; parameters: Read<R> } => {
    const { nodes, query } = parseFleetUrl(text, context);
    const named = properlyNamed(CACHE_READERS, query);
    refuseCacheOptions(readers, named, `${owner}'s URL`);
    const parameters = readOptions(readers, named, `${owner}'s URL`);
    checkGroupOptions(nodes, parameters);
    return { nodes, parameters };
  };
  const first = { schemes: Object.keys(stores), protocol, family, login: { username, password } };
  const { nodes, parameters } = read(url, first);
  const settings = override(inCode, parameters);
  checkGroupOptions(nodes, settings);
  const urlContext = { ...first, login: { ...first.login, backend: nodes[0]?.backend } };
  const readUrl: Configuration<Read<R>>['readUrl'] = (text, what, usual = protocol) =>
    read(text, { ...urlContext, what, protocol: usual });
  const { gutter, bus, tls } = settings as CacheSettings;
  const spare = gutter === undefined ? undefined : readUrl(gutter, 'gutter');
  if (spare) checkGutterParameters(spare.parameters, settings);
  const busNodes = tls && bus !== undefined ? parseFleetUrl(bus, { ...urlContext, what: 'bus' }).nodes : [];
  const checkTls = (fleet: readonly NodeAddress[]): void =>
    checkTlsIsUsed([...fleet, ...(spare?.nodes ?? []), ...busNodes], settings);
  checkTls(nodes);
  return { nodes, settings, urlContext, readUrl, checkTls };
}

/** `?local=true` says only that there is a tier, so its bounds stay as the code gave them. */
function override<Settings extends object>(inCode: Settings, inUrl: Settings): Settings {
  const { local } = inCode as CacheSettings;
  return { ...inCode, ...inUrl, ...(local && (inUrl as CacheSettings).local && { local }) };
}

/** Reads `?stale_for=`, `?TTL=` and `?tags=a,b` as they are meant. */
function properlyNamed(readers: Readers, query: Record<string, string>): Record<string, unknown> {
  const named = new Map<string, string>();
  for (const [typed, value] of Object.entries(query)) {
    const name = findOption(readers, typed) ?? typed;
    if ((named.get(name) ?? value) !== value) throw new RingwayError('INVALID_URL', `The URL sets ${name} twice`);
    named.set(name, value);
  }
  const tags = named
    .get('tags')
    ?.split(',')
    .map((tag) => tag.trim());
  return { ...Object.fromEntries(named), ...(tags && { tags }) };
}
