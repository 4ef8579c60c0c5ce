import { type GroupSettings, type NodeAddress, RingwayError } from '@ringway/contract';
import { type Ask, fieldsOf, type Reply } from '../command.ts';
import { outOfStep, refusal } from '../faults.ts';
import { readRole, watchedNames, wrongScheme } from '../greeting.ts';
import { reachable } from './access.ts';
import type { GroupKind, ListedReplica } from './view.ts';

const LOGIN_ADVICE = "Give the sentinels' own login as sentinelPassword and sentinelUsername";

/** One primary and its replicas, which the URL's sentinels watch. */
export const SENTINEL: GroupKind = {
  slotCount: 1,
  slotOf: () => 0,
  panelSize: 7,
  informantsIn: () => [],

  /** Sentinels that want a login often have that of the data servers, so it is tried when they were given none. */
  async greet({ ask, logIn }, sentinel, settings) {
    const own = sentinel.group?.kind === 'sentinel' ? sentinel.group : undefined;
    const { username = settings.sentinelUsername, password = settings.sentinelPassword } = own ?? {};
    if (username || password) {
      if (await isAccepted(logIn({ username, password }))) return;
      throw new RingwayError('AUTH_FAILED', 'the sentinel rejected sentinelUsername or sentinelPassword');
    }
    if (!(await ask('hello', '2').then(() => false, wantsLogin))) return;
    if ((sentinel.password || sentinel.loginProviders) && (await isAccepted(logIn(sentinel)))) return;
    throw new RingwayError('AUTH_FAILED', `the sentinel requires a login. ${LOGIN_ADVICE}`);
  },

  /** The address is asked for last: if a failover comes between, the replicas are those of the new primary or more. */
  async readView(ask, sentinel, settings) {
    const name = nameOf(sentinel);
    const [watched, followers, address] = await Promise.all(
      ['master', 'replicas', 'get-master-addr-by-name'].map((what) => ask('sentinel', what, name).catch(refusal)),
    );
    if (address === null) throw await unknownName(ask, name);
    const turnedDown = [watched, followers, address].find((reply) => reply instanceof Error);
    if (turnedDown) throw await whyTurnedDown(ask, sentinel, turnedDown);
    if (!Array.isArray(address) || !Array.isArray(followers)) throw outOfStep();
    const [host, port] = [String(address[0]), Number(address[1])];
    if (!(port > 0)) throw outOfStep();
    // Late in a failover the address is already the promoted replica's, while the old primary is still the one watched.
    const servers = [watched as Reply, ...followers].map((reply) => toReplica(reply, settings));
    const endpoint = reachable({ host, port }, settings);
    const isAtAddress = (server: ListedReplica): boolean =>
      server.host === endpoint.host && server.port === endpoint.port;
    const primary = { ...endpoint, id: servers.find(isAtAddress)?.id ?? '' };
    const replicas = onceEach(
      servers.filter((server) => !isAtAddress(server) && !(server.id && server.id === primary.id)),
    );
    const { flags = '', 'config-epoch': epoch } = fieldsOf(watched as Reply);
    const isDoubted = /_down|failover/.test(flags);
    return { epoch: Number(epoch) || 0, shards: [{ primary, isDoubted, replicas, ranges: [[0, 0]] }] };
  },
};

function nameOf({ group }: NodeAddress): string {
  return group?.kind === 'sentinel' ? group.name : '';
}

function toReplica(reply: Reply, settings: GroupSettings): ListedReplica {
  const { ip = '', port, runid = '', flags = '', ...rest } = fieldsOf(reply);
  const isBystander = (rest['slave-priority'] ?? rest['replica-priority']) === '0';
  return {
    ...reachable({ host: ip, port: Number(port) }, settings),
    id: runid,
    failed: /\b[so]_down\b/.test(flags),
    isBystander,
  };
}

/** A sentinel lists a replica under each name and address that it has heard for it. Only the run ID shows that they are one. */
function onceEach(listings: readonly ListedReplica[]): ListedReplica[] {
  const replicas: ListedReplica[] = [];
  for (const listing of listings.toSorted((a, b) => Number(a.failed) - Number(b.failed))) {
    const at = replicas.findIndex(({ id }) => id !== '' && id === listing.id);
    const first = replicas[at];
    if (!first) replicas.push(listing);
    else {
      const aliases = [...(first.aliases ?? []), listing.announced ?? listing];
      replicas[at] = { ...first, aliases, isBystander: first.isBystander && listing.isBystander };
    }
  }
  return replicas;
}

function wantsLogin(thrown: unknown): boolean {
  return refusal(thrown).message.includes('NOAUTH');
}

/** A login that was never sent, because the application's function failed, is not the sentinel's to reject. */
function isAccepted(login: Promise<void>): Promise<boolean> {
  return login.then(
    () => true,
    (error: RingwayError) => !(error.code === 'AUTH_FAILED' && error.sent) && Promise.reject(error),
  );
}

async function unknownName(ask: Ask, name: string): Promise<RingwayError> {
  const names = await watchedNames(ask);
  const others = names.length > 0 ? `. It watches ${JSON.stringify(names.slice(0, 10))}` : '';
  return new RingwayError('MISCONFIGURED', `the sentinel watches no primary named ${JSON.stringify(name)}${others}`);
}

async function whyTurnedDown(ask: Ask, server: NodeAddress, { message }: Error): Promise<RingwayError> {
  const { mode } = await readRole(ask);
  if (mode === 'cluster') return wrongScheme(ask, server, mode);
  const problem =
    mode === 'standalone'
      ? 'is not a sentinel. List the sentinels, usually on port 26379, or use redis://'
      : `turns SENTINEL down (${message}). The user needs its master, replicas and get-master-addr-by-name`;
  return new RingwayError('MISCONFIGURED', `the server ${problem}`);
}
