import { type NodeAddress, RingwayError } from '@ringway/contract';
import { nodeName } from '@ringway/ring';
import { type Ask, fieldsOf } from './command.ts';
import type { Session } from './driver.ts';
import { isFromCluster, refusal, replyFault } from './faults.ts';

/** These fall in different cluster slots, and outside any key pattern that an ACL is likely to grant. */
export const PROBE_KEYS = ['?ringway-probe-1', '?ringway-probe-2'] as const;

export async function selectDatabase(ask: Ask, address: NodeAddress): Promise<void> {
  const { database } = address;
  if (database === 0) return;
  const reply = await ask('select', String(database)).catch(refusal);
  if (!(reply instanceof Error)) return;
  await refuseGroupMember(ask, address);
  throw new RingwayError('MISCONFIGURED', `cannot use database ${database}: ${reply.message}. Check the URL's path`);
}

/**
 * Says whether reads may share an MGET, and throws on a cluster node or a sentinel. One MGET tells both, and passes
 * proxies that hang up on INFO or HELLO. A user limited to some keys reads them one by one, since a single forbidden
 * key would fail every read folded with it.
 */
export async function probeFolding({ ask, inquire }: Session, address: NodeAddress): Promise<boolean> {
  const reply = await inquire('mget', ...PROBE_KEYS);
  if (!(reply instanceof Error)) return true;
  if (isFromCluster(reply.message)) throw await wrongScheme(ask, address, 'cluster');
  refusal(replyFault(reply.message));
  await refuseGroupMember(ask, address);
  return false;
}

export interface Role {
  /** `'standalone'`, `'cluster'` or `'sentinel'`, if the server says. */
  readonly mode: string | undefined;
  readonly isReplica: boolean;
}

/** Asks by HELLO, which no ACL can forbid. Dragonfly calls a replica `slave` there. */
export async function readRole(ask: Ask): Promise<Role> {
  const { mode, role } = fieldsOf(await ask('hello', '2').catch(refusal));
  return { mode, isReplica: role === 'replica' || role === 'slave' };
}

async function refuseGroupMember(ask: Ask, address: NodeAddress): Promise<void> {
  const { mode } = await readRole(ask);
  if (mode === 'cluster' || mode === 'sentinel') throw await wrongScheme(ask, address, mode);
}

/** Names the URL to use for a server that a URL of another kind has led to. */
export async function wrongScheme(ask: Ask, address: NodeAddress, mode: 'cluster' | 'sentinel'): Promise<RingwayError> {
  const { host, port, tls } = address;
  const url = `redis${tls ? 's' : ''}+${mode}://${nodeName({ host, port })}`;
  if (mode === 'cluster') return new RingwayError('MISCONFIGURED', `the server is a Redis Cluster node. Use ${url}`);
  const [name = 'NAME'] = await watchedNames(ask);
  return new RingwayError('MISCONFIGURED', `the server is a sentinel. Use ${url}/${encodeURIComponent(name)}`);
}

/** The names of the primaries that a sentinel watches, if it will say. */
export async function watchedNames(ask: Ask): Promise<string[]> {
  const watched = await ask('sentinel', 'masters').catch(refusal);
  return Array.isArray(watched) ? watched.flatMap((reply) => fieldsOf(reply).name ?? []) : [];
}
