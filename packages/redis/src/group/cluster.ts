import { type GroupSettings, RingwayError } from '@ringway/contract';
import type { Reply } from '../command.ts';
import { outOfStep, refusal } from '../faults.ts';
import { readRole, wrongScheme } from '../greeting.ts';
import { reachable } from './access.ts';
import { SLOT_COUNT, slotOf } from './slot.ts';
import type { Endpoint, GroupKind, GroupView, ListedReplica, ListedServer, ListedShard } from './view.ts';

/** A Redis Cluster, any of whose nodes can describe it. */
export const CLUSTER: GroupKind = {
  slotCount: SLOT_COUNT,
  slotOf,
  panelSize: 3,
  greet: (session, informant) => session.logIn(informant),

  informantsIn: ({ shards }) => [
    ...shuffled(shards.map(({ primary }) => primary)),
    ...shards.flatMap(({ replicas }) => replicas.filter((replica) => !replica.failed && hasAddress(replica))),
  ],

  async readView(ask, informant, settings) {
    const [slots, nodes] = await Promise.all([
      ask('cluster', 'slots').catch(refusal),
      ask('cluster', 'nodes').catch(refusal),
    ]);
    if (!(slots instanceof Error)) {
      const locate: Locate = (host, port) => announced(host, port, informant, settings);
      return parseClusterView(slots, Buffer.isBuffer(nodes) ? nodes.toString() : undefined, locate);
    }
    const { mode } = await readRole(ask);
    if (mode === 'sentinel') throw await wrongScheme(ask, informant, mode);
    if (mode === 'standalone') throw misconfigured('is not part of a cluster. Use redis://');
    throw misconfigured(`turns CLUSTER SLOTS down (${slots.message}). Give the user +cluster|slots and +cluster|nodes`);
  },
};

type Locate = (host: string, port: number) => Endpoint;

function misconfigured(problem: string): RingwayError {
  return new RingwayError('MISCONFIGURED', `the server ${problem}`);
}

/** So that not every process asks the same nodes. */
function shuffled<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

/**
 * CLUSTER SLOTS gives the addresses that clients should use, but leaves out replicas that have failed or taken no
 * write yet. CLUSTER NODES has those, and the epochs; some services lack it.
 */
function parseClusterView(slots: Reply, nodes: string | undefined, locate: Locate): GroupView {
  if (!Array.isArray(slots)) throw outOfStep();
  const known = nodes === undefined ? undefined : parseNodes(nodes, locate);
  const shards = new Map<string, ListedShard & { ranges: [number, number][] }>();
  for (const range of slots) {
    const [first, last, owner, ...followers] = Array.isArray(range) ? range : [];
    if (!isSlot(first) || !isSlot(last) || !Array.isArray(owner)) throw outOfStep();
    const primary = serverIn(owner, locate);
    if (!hasAddress(primary)) continue;
    const name = `${primary.host}:${primary.port}`;
    const shard = shards.get(name) ?? {
      primary,
      isDoubted: known?.doubted.has(idIn(owner)) ?? false,
      replicas: replicasOf(known?.replicas.get(idIn(owner)), followers, locate),
      ranges: [],
    };
    shard.ranges.push([first, last]);
    shards.set(name, shard);
  }
  return { epoch: known?.epoch ?? 0, shards: [...shards.values()], others: known?.others ?? [] };
}

/**
 * Those of both answers. A failover may come between the two, and the old primary would then seem to have no replica
 * to wait for. If none of them fails over by itself, an operator must promote one, so none is a bystander.
 */
function replicasOf(listed: Replicas | undefined, followers: readonly Reply[], locate: Locate): ListedReplica[] {
  const others = followers.filter((follower) => !listed?.has(idIn(follower)));
  const replicas = [
    ...(listed?.values() ?? []),
    ...others.map((follower) => ({ ...serverIn(follower, locate), failed: false, isBystander: false })),
  ];
  const hasHeir = replicas.some(({ failed, isBystander }) => !failed && !isBystander);
  return hasHeir ? replicas : replicas.map((replica) => ({ ...replica, isBystander: false }));
}

function idIn(server: Reply): string {
  return String((Array.isArray(server) && server[2]) || '');
}

function isSlot(reply: Reply | undefined): reply is number {
  return typeof reply === 'number' && reply >= 0 && reply < SLOT_COUNT;
}

function serverIn(reply: Reply, locate: Locate): ListedServer {
  const [host, port] = Array.isArray(reply) ? reply : [];
  if (typeof port !== 'number') throw outOfStep();
  return { ...locate(String(host ?? ''), port), id: idIn(reply) };
}

/** A cluster gives port 0 to a node whose address it has lost. To connect, it would make the host a socket's path. */
export function hasAddress({ port }: Endpoint): boolean {
  return port > 0;
}

/** An empty host means the host of the server that names it. */
export function announced(host: string, port: number, by: Endpoint, settings: GroupSettings): Endpoint {
  if (host === '?') throw misconfigured('prefers host names, but a node has none. Set cluster-announce-hostname');
  return port > 0 ? reachable({ host: host || by.host, port }, settings) : { host, port };
}

/** By their ids. */
type Replicas = Map<string, ListedReplica>;

interface Nodes {
  /** The highest of any node. */
  readonly epoch: number;
  /** By the id of their primary. */
  readonly replicas: ReadonlyMap<string, Replicas>;
  /** The ids of the nodes that have failed or are suspected of it. */
  readonly doubted: ReadonlySet<string>;
  /** The primaries without slots. */
  readonly others: readonly ListedServer[];
}

function parseNodes(text: string, locate: Locate): Nodes {
  const replicas = new Map<string, Replicas>();
  const doubted = new Set<string>();
  const others: ListedServer[] = [];
  let epoch = 0;
  for (const line of text.split('\n')) {
    const [id = '', address = '', flagList = '', primaryId = '-', , , configEpoch, , slot] = line.trim().split(' ');
    epoch = Math.max(epoch, Number(configEpoch) || 0);
    if (/\bfail\b/.test(flagList)) doubted.add(id);
    const [, host = '', port] = /^([^@,]*):(\d+)/.exec(address) ?? [];
    const server = { ...locate(host, Number(port ?? 0)), id };
    if (id && primaryId === '-' && slot === undefined) others.push(server);
    if (primaryId === '-') continue;
    const flags = flagList.split(',');
    const replica = { ...server, failed: flags.includes('fail'), isBystander: flags.includes('nofailover') };
    replicas.set(primaryId, (replicas.get(primaryId) ?? new Map()).set(id, replica));
  }
  return { epoch, replicas, doubted, others };
}
