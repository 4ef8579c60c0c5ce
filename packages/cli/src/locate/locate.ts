import { type Fleet, Keyspace } from '@ringway/core';
import { checkKey } from '@ringway/options';
import type { Context } from '../command.ts';
import { type KeyFlags, missingKeys, splitArguments } from '../fleet/arguments.ts';
import { type ConnectionFlags, withConnection } from '../fleet/connection.ts';
import { readUrl, refuseDiscovery, withFleet } from '../fleet/read-url.ts';
import { listServers } from '../fleet/servers.ts';
import type { Column } from '../terminal/terminal.ts';
import { type FindShard, type Holders, shardFinders } from './shards.ts';

interface Location extends Holders {
  readonly key: string;
  /** The key as its owner stores it. */
  readonly storedKey: string;
  /** The node of the gutter that a write invalidates too. */
  readonly alsoInvalidated: readonly string[];
}

export async function locate(
  args: readonly string[],
  flags: ConnectionFlags & KeyFlags,
  context: Context,
): Promise<void> {
  const { url, keys } = splitArguments(args, flags, context);
  if (keys.length === 0) throw missingKeys();
  const configuration = await withConnection(readUrl(url), flags, context);
  refuseDiscovery(configuration);
  for (const key of keys) checkKey(key);
  const { prefix } = configuration.settings;
  const namespaces = flags.namespace ?? (prefix === undefined ? undefined : []);
  const keyspace = namespaces?.reduce((parent, name) => parent.child(name), Keyspace.root(prefix));
  const groups = await shardFinders(await listServers(configuration));
  const { wireKey } = await import('@ringway/memcached');
  const locations = await withFleet(configuration, (fleet) =>
    keys.map((key) => {
      const fullKey = keyspace?.storedKey(key) ?? key;
      const location = locationOf(fleet, groups, key, fullKey);
      // The ring places the full key, even one that memcached cannot carry and stores under a hash.
      const isOnMemcached = fleet.replicasOf(fullKey)[0]?.backend === 'memcached';
      return isOnMemcached ? { ...location, storedKey: wireKey(fullKey) } : location;
    }),
  );
  context.terminal.report({ keys: locations }, () => context.terminal.table(locations, columnsFor(locations)));
}

function locationOf(fleet: Fleet, groups: ReadonlyMap<string, FindShard>, key: string, storedKey: string): Location {
  const holders = fleet.replicasOf(storedKey);
  const [owner = '', ...replicas] = holders.map(({ name }) => name);
  const invalidated = fleet.route.plan(storedKey).waves.flat();
  const alsoInvalidated = invalidated
    .filter((node) => !holders.includes(node))
    .map(({ name }) => groups.get(name)?.(storedKey).owner ?? name);
  const servers = groups.get(owner)?.(storedKey) ?? { owner, replicas };
  return { key, storedKey, ...servers, alsoInvalidated };
}

function columnsFor(locations: readonly Location[]): Column<Location>[] {
  const columns: Column<Location>[] = [
    { title: 'Key', cell: ({ key }) => key },
    { title: 'Slot', align: 'right', cell: ({ slot }) => `${slot ?? ''}` },
    { title: 'Owner', cell: ({ owner }) => owner },
    { title: 'Replicas', cell: ({ replicas }) => replicas.join(', ') },
    { title: 'Also invalidated on', cell: ({ alsoInvalidated }) => alsoInvalidated.join(', ') },
    { title: 'Stored as', cell: ({ key, storedKey }) => (key === storedKey ? '' : storedKey) },
  ];
  return columns.filter(({ cell }) => locations.some((location) => cell(location) !== ''));
}
