import { nameOf } from './access.ts';
import type { GroupView, ListedServer } from './view.ts';

/** Every address by which a server is known, to this process or inside its group. */
export function namesOf(server: ListedServer): string[] {
  return [server, server.announced, ...(server.aliases ?? [])].flatMap((each) => (each ? nameOf(each) : []));
}

/**
 * Whether `view` describes the group that `known` does: it still has most of the primaries, or most of all the servers.
 * One server in common is not enough. It may have been reset and joined to another cluster, or its address given to one.
 */
export function isSameGroup(known: GroupView, view: GroupView): boolean {
  const servers = serversIn(view);
  const ids = new Set(servers.map(({ id }) => id).filter(Boolean));
  const byName = new Map(servers.flatMap((server) => namesOf(server).map((name) => [name, server])));
  const namesakeOf = (server: ListedServer): ListedServer | undefined =>
    namesOf(server)
      .map((name) => byName.get(name))
      .find(Boolean);
  const isStillThere = (server: ListedServer): boolean => {
    const namesake = namesakeOf(server);
    return ids.has(server.id) || (namesake !== undefined && !(namesake.id && server.id));
  };
  const primaries = known.shards.map(({ primary }) => primary);
  // A server that restarts without its files has its old address and a new ID.
  return most(primaries, isStillThere) || most(serversIn(known), (each) => ids.has(each.id) || !!namesakeOf(each));
}

/** The views of the one group that more than half of `voters` describe, if there is such a group. */
export function majorityOf(views: readonly GroupView[], voters: number): GroupView[] | undefined {
  return views
    .filter(({ shards }) => shards.length > 0)
    .map((view) => views.filter((other) => isSameGroup(view, other)))
    .find(({ length }) => length > voters / 2);
}

/** The view's primaries that `known` has under another address. Sentinels need not agree on a server's name. */
export function countRenamed(known: GroupView | undefined, { shards }: GroupView): number {
  const names = new Map(known?.shards.map(({ primary }) => [primary.id, nameOf(primary)]));
  return shards.filter(({ primary }) => primary.id && (names.get(primary.id) ?? nameOf(primary)) !== nameOf(primary))
    .length;
}

function serversIn({ shards, others = [] }: GroupView): ListedServer[] {
  return [...shards.flatMap(({ primary, replicas }) => [primary, ...replicas]), ...others];
}

function most<T>(items: readonly T[], test: (item: T) => boolean): boolean {
  return items.filter(test).length > items.length / 2;
}
