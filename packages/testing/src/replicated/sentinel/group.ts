import { LOOPBACK } from '../../port.ts';
import { ADMIN, WATCHER } from '../access.ts';
import type { FleetLogin } from '../api.ts';
import type { Member } from '../member.ts';
import { RedisServer } from '../redis-server.ts';
import { NEVER_MS, type Settings } from '../settings.ts';
import type { Authority, Shard } from '../shard.ts';
import type { Site, Startup } from '../site.ts';
import { waitFor } from '../wait.ts';

/** Also half the pause after an election that nobody won. */
const FAILOVER_TIMEOUT_MS = 5000;
const NEVER_PROMOTE = '0';
const BEST_PRIORITY = '1';
const DEFAULT_PRIORITY = '100';

export interface GroupSettings extends Settings {
  readonly name: string;
  readonly sentinels: number;
  readonly sentinelLogin?: FleetLogin;
}

/** What a sentinel says about one server. */
type Report = Record<string, string | undefined>;

/** A primary, its replicas, and the sentinels that watch them. */
export class SentinelGroup implements Authority {
  readonly sentinels: RedisServer[] = [];
  shard!: Shard;
  readonly #site: Site;
  readonly #settings: GroupSettings;

  constructor(site: Site, settings: GroupSettings) {
    this.#site = site;
    this.#settings = settings;
  }

  async start(): Promise<void> {
    const { sentinels, sentinelLogin } = this.#settings;
    this.shard = await this.#site.addShard(this, (member) => this.#memberStartup(member));
    while (this.sentinels.length < sentinels) {
      const owned = await this.#site.addNode(sentinelLogin, () => this.#sentinelStartup(sentinel));
      const sentinel: RedisServer = new RedisServer(owned, this.#site.access, sentinelLogin);
      this.sentinels.push(sentinel);
    }
    await this.shard.primary.node.restart();
    await Promise.all(this.shard.replicas.map((member) => member.node.restart()));
    await Promise.all(this.sentinels.map((sentinel) => this.restart(sentinel)));
    await this.settle();
  }

  /** Sentinels look every second instead of every ten, and a busy machine does not make them stand still for 30 s. */
  async restart(sentinel: RedisServer): Promise<void> {
    await sentinel.node.restart();
    await sentinel.run(`SENTINEL DEBUG info-period 1000 publish-period 1000 tilt-trigger ${NEVER_MS} tilt-period 1`);
  }

  settle(): Promise<void> {
    return this.#site.settle(() => this.#agreement());
  }

  async promote(shard: Shard, successor: Member, removeOld: () => Promise<void>): Promise<void> {
    const sentinels = this.#running();
    const [leader] = sentinels;
    if (!leader) throw new Error(`Cannot fail ${shard.primary.address} over: no sentinel is running`);
    const old = shard.primary;
    const others = shard.replicas.filter((member) => member !== successor && member.inTouch);
    // A replica that was frozen a moment ago still looks fit, and cannot be given a priority.
    const priorities = new Map(others.map((member) => [member, NEVER_PROMOTE]));
    if (shard.replicas.length > 1) priorities.set(successor, BEST_PRIORITY);

    for (const [member, priority] of priorities) await setPriority(member, priority);
    await waitFor(`the sentinels to prefer ${successor.address}`, async () => {
      const views = await Promise.all(sentinels.map((sentinel) => this.#viewOf(sentinel)));
      return views.every((view) =>
        [...priorities].every(([member, priority]) => view.replica(member)?.['slave-priority'] === priority),
      );
    });
    await removeOld();
    await this.#force(leader, old, successor);
    for (const member of priorities.keys()) await setPriority(member, DEFAULT_PRIORITY);
    // The sentinels would take several seconds over this.
    for (const member of [old, ...others]) if (member.inTouch) await follow(member, successor);
  }

  async isolate(member: Member): Promise<void> {
    await member.run(`ACL SETUSER ${WATCHER} -@all`);
  }

  readmit(member: Member, primary: Member): Promise<void> {
    return follow(member, primary);
  }

  /** A sentinel passes over a replica whose link has been down for ten times `downAfter`, so that is lifted meanwhile. */
  async #force(leader: RedisServer, old: Member, successor: Member): Promise<void> {
    const { name, downAfterMs } = this.#settings;
    await leader.run(`SENTINEL SET ${name} down-after-milliseconds ${NEVER_MS}`);
    await waitFor(`the sentinels to promote ${successor.address}`, async () => {
      const { primary } = await this.#viewOf(leader);
      if (primary.port !== `${old.port}`) return true;
      if ((await successor.replication()).role === 'master') return true;
      if (!primary.flags?.includes('failover_in_progress')) await leader.run(`SENTINEL FAILOVER ${name}`);
      return false;
    });
    await leader.run(`SENTINEL SET ${name} down-after-milliseconds ${downAfterMs}`);
  }

  #running(): RedisServer[] {
    return this.sentinels.filter(({ state }) => state === 'running');
  }

  async #agreement(): Promise<true | string> {
    const { primary, replicas } = this.shard;
    for (const sentinel of this.#running()) {
      const view = await this.#viewOf(sentinel);
      const behind = (address: string): string => `sentinel ${sentinel.address} has old news of ${address}`;
      if (view.primary.port !== `${primary.port}`) return behind(primary.address);
      if (!primary.inTouch) continue;
      if (view.primary.flags !== 'master') return behind(primary.address);
      for (const replica of replicas.filter((member) => member.inTouch && !member.fault)) {
        const report = view.replica(replica);
        const sound =
          report?.flags === 'slave' &&
          report['master-link-status'] === 'ok' &&
          report['slave-priority'] !== NEVER_PROMOTE;
        if (!sound || report['master-port'] !== `${primary.port}`) return behind(replica.address);
      }
    }
    return true;
  }

  async #viewOf(sentinel: RedisServer): Promise<{ primary: Report; replica(member: Member): Report | undefined }> {
    const { name } = this.#settings;
    const [primary, replicas] = await sentinel.run(`SENTINEL MASTER ${name}`, `SENTINEL REPLICAS ${name}`);
    const reports = (replicas as unknown[]).map(reportOf);
    return { primary: reportOf(primary), replica: (member) => reports.find(({ port }) => port === `${member.port}`) };
  }

  #memberStartup(member: Member): Startup {
    const { primary } = this.shard;
    const role = member === primary ? [] : [`replicaof ${LOOPBACK} ${primary.port}`];
    return { lines: [...member.config, ...role], args: this.#settings.args };
  }

  /** A sentinel starts out knowing the whole group, which spares the seconds that discovery would take. */
  #sentinelStartup(sentinel: RedisServer): Startup {
    const { name, sentinels, autoFailover, downAfterMs } = this.#settings;
    const { password } = this.#site.access;
    // With a quorum that cannot be reached, a primary is listed as down and never replaced.
    const quorum = autoFailover ? Math.floor(sentinels / 2) + 1 : sentinels + 1;
    const peers = this.sentinels.filter((peer) => peer !== sentinel);
    const lines = [
      `myid ${sentinel.id}`,
      `sentinel-user ${ADMIN}`,
      `sentinel-pass ${password}`,
      `monitor ${name} ${LOOPBACK} ${this.shard.primary.port} ${quorum}`,
      `auth-user ${name} ${WATCHER}`,
      `auth-pass ${name} ${password}`,
      `down-after-milliseconds ${name} ${downAfterMs}`,
      `failover-timeout ${name} ${FAILOVER_TIMEOUT_MS}`,
      `parallel-syncs ${name} ${this.shard.members.length}`,
      ...this.shard.replicas.map(({ port }) => `known-replica ${name} ${LOOPBACK} ${port}`),
      ...peers.map(({ port, id }) => `known-sentinel ${name} ${LOOPBACK} ${port} ${id}`),
    ];
    return { lines: lines.map((line) => `sentinel ${line}`), args: ['--sentinel'] };
  }
}

function follow(member: Member, primary: Member): Promise<void> {
  return insist(member, `REPLICAOF ${LOOPBACK} ${primary.port}`);
}

function setPriority(member: Member, priority: string): Promise<void> {
  return insist(member, `CONFIG SET replica-priority ${priority}`);
}

/** A sentinel drops all the clients of a server whose role it changes, so a command may need to be sent again. */
function insist(server: RedisServer, line: string): Promise<void> {
  return waitFor(`${server.address} to run ${line}`, () => server.run(line).then(() => true));
}

function reportOf(reply: unknown): Report {
  const words = reply as string[];
  return Object.fromEntries(words.flatMap((word, index) => (index % 2 === 0 ? [[word, words[index + 1]]] : [])));
}
