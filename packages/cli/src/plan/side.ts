import { type NodeAddress, RingwayError } from '@ringway/contract';
import type { Layout, RingTopology } from '@ringway/core';
import { CACHE_READERS, findOption, formatFleetUrl, parseFleetUrl } from '@ringway/options';
import { readUrl, refuseDiscovery, withFleet } from '../fleet/read-url.ts';

/** Unescaped. */
export type Parameters = Readonly<Record<string, string>>;

/** A fleet that places its keys on a ring. */
export type RingLayout = Pick<Layout, 'spec'> & Pick<RingTopology, 'ring' | 'signature'>;

/** One end of a change. */
export interface Side {
  readonly layout: RingLayout;
  /** The URL's parameters under their proper names, with no login left in them. */
  readonly parameters: Parameters;
  readonly hasLogin: boolean;
  readonly isFixed: boolean;
}

/** `what` names the argument in messages. */
export async function readSide(url: string, what: string): Promise<Side> {
  try {
    const configuration = readUrl(url);
    refuseDiscovery(configuration);
    const { spec, topology } = await withFleet(configuration, ({ layout }) => layout);
    const { ring, signature } = topology as RingTopology;
    const layout = { spec: { ...spec, nodes: configuration.nodes }, ring, signature };
    const addresses = [...configuration.nodes];
    const shown = Object.entries(parseFleetUrl(url).query).filter(([typed]) => !/secret|password/i.test(typed));
    const parameters = shown.map(([typed, value]) => {
      const name = findOption(CACHE_READERS, typed) ?? typed;
      if (name !== 'gutter' && name !== 'bus') return [name, value];
      const { nodes, query } = parseFleetUrl(value, { what: name });
      addresses.push(...nodes);
      const { gutter: _gutter, bus: _bus, ...scalars } = query;
      return [name, urlOf(nodes, scalars)];
    });
    const hasLogin = addresses.some(hasPassword) || configuration.settings.fleetSecret !== undefined;
    const isFixed = configuration.settings.coordinate === false;
    return { layout, parameters: Object.fromEntries(parameters), hasLogin, isFixed };
  } catch (error) {
    throw error instanceof RingwayError ? new RingwayError(error.code, `${what}: ${error.message}`) : error;
  }
}

function hasPassword({ password, group }: NodeAddress): boolean {
  return Boolean(password || (group?.kind === 'sentinel' && group.password));
}

/** A URL without logins. */
export function urlOf(nodes: readonly NodeAddress[], parameters: Parameters): string {
  const base = formatFleetUrl(nodes);
  const query = Object.entries(parameters).map(([name, value]) => `${name}=${escapeValue(value)}`);
  return query.length === 0 ? base : `${base}${base.includes('?') ? '&' : '?'}${query.join('&')}`;
}

/** Leaves an ordinary list of nodes readable. A comma before a second scheme would start a URL of its own. */
function escapeValue(value: string): string {
  const readable = /,[a-z+]+:\/\//.test(value) ? /%3A|%2F/g : /%3A|%2F|%2C/g;
  return encodeURIComponent(value).replace(readable, decodeURIComponent).replaceAll("'", '%27');
}
