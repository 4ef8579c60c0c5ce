import { LOOPBACK } from '../../port.ts';
import type { Member } from '../member.ts';
import { NEVER_MS } from '../settings.ts';
import type { Authority, Shard } from '../shard.ts';
import type { Site, Startup } from '../site.ts';
import { waitFor } from '../wait.ts';
import { formatTable, type NodeRow, parseTable, SLOTS, slotsIn } from './node-table.ts';

/** The type of a packet on the cluster bus. */
const PONG = 1;
/** A node pings each peer within half its timeout. */
const HURRIED_TIMEOUT_MS = 1500;

type Claim = Pick<NodeRow, 'epoch' | 'ranges'>;

/** The nodes of a Redis Cluster, and what they tell each other. */
export class Cluster implements Authority {
  readonly shards: readonly Shard[];
  readonly #site: Site;
  readonly #busPorts = new Map<Member, number>();
  /** What each shard owned when the fleet last settled. */
  readonly #claims = new Map<Shard, Claim>();

  constructor(site: Site) {
    this.#site = site;
    this.shards = site.shards;
  }

  get members(): Member[] {
    return this.shards.flatMap((shard) => shard.members);
  }

  /** Each node starts from a table of the whole cluster, which spares the many seconds that gossip would take. */
  async start(full: number, empty: number): Promise<void> {
    const border = (index: number): number => Math.round((index * SLOTS) / full);
    for (let index = 0; index < full + empty; index++) {
      const shard = await this.#site.addShard(this, (member) => this.#startupOf(member));
      for (const member of shard.members) this.#busPorts.set(member, await this.#site.addInnerPort());
      this.#claims.set(shard, {
        epoch: index + 1,
        ranges: index < full ? [`${border(index)}-${border(index + 1) - 1}`] : [],
      });
    }
    await Promise.all(this.members.map((member) => member.node.restart()));
    await this.settle();
  }

  slotsOf(shard: Shard): number[] {
    return slotsIn(this.#claims.get(shard)?.ranges ?? []);
  }

  settle(): Promise<void> {
    return this.#site.settle(() => this.#agreement());
  }

  async promote(_shard: Shard, successor: Member, removeOld: () => Promise<void>): Promise<void> {
    await removeOld();
    await successor.run('CLUSTER FAILOVER TAKEOVER');
  }

  /**
   * A node hears news in its peers' pings and in the answers to its own. So it sends the peers to a port where nothing
   * listens, and discards the answers. Without a timeout, it never concludes that it is cut off.
   */
  async isolate(member: Member): Promise<void> {
    await this.#announceBusPort(member, await this.#site.addInnerPort(), NEVER_MS);
    await waitFor(`${member.address} to serve`, async () => (await viewOf(member)).serves);
    await member.run(`DEBUG DROP-CLUSTER-PACKET-FILTER ${PONG}`);
  }

  async readmit(member: Member, primary: Member): Promise<void> {
    await member.run('DEBUG DROP-CLUSTER-PACKET-FILTER -1');
    // It steps down before its timeout returns, or it would declare its long-silent peers failed.
    await waitFor(`${member.address} to step down`, async () => {
      if ((await member.replication()).role === 'slave') return true;
      await this.#greet(primary, member);
      return false;
    });
    await this.#announceBusPort(member, this.#busPortOf(member), this.#site.settings.downAfterMs);
  }

  async #announceBusPort(member: Member, busPort: number, thenTimeoutMs: number): Promise<void> {
    await member.run(`CONFIG SET cluster-announce-bus-port ${busPort} cluster-node-timeout ${HURRIED_TIMEOUT_MS}`);
    await waitFor(`the peers of ${member.address} to hear from it`, async () => {
      const views = await Promise.all(this.members.filter((peer) => peer !== member && peer.inTouch).map(viewOf));
      return views.every((view) => view.rowOf(member)?.busPort === busPort);
    });
    await member.run(`CONFIG SET cluster-node-timeout ${thenTimeoutMs}`);
  }

  /** Makes `speaker` tell `listener` its role and slots now, which gossip would take seconds to do. */
  async #greet(speaker: Member, listener: Member): Promise<void> {
    await speaker.run(`CLUSTER MEET ${LOOPBACK} ${listener.port} ${this.#busPortOf(listener)}`);
  }

  /** Whether every node sees each other one as that one sees itself. Those that do not are told. */
  async #agreement(): Promise<true | string> {
    const views = await Promise.all(this.members.filter((member) => member.inTouch).map(viewOf));
    let finding: true | string = true;
    for (const own of views) {
      const { member } = own;
      const row = own.rowOf(member) as NodeRow;
      const shard = this.shards.find(({ members }) => members.includes(member)) as Shard;
      const routed = !member.fault && shard.primary.inTouch && Boolean(own.rowOf(shard.primary)?.ranges.length);
      const unaware = views.filter(
        (view) => standing(view.rowOf(member)) !== standing(row) || (routed && !view.routes(member)),
      );
      if (!own.serves) finding = `${member.address} says that the cluster is down`;
      if (own.isGreeting) finding = `${member.address} is still greeting a peer`;
      else for (const view of unaware) if (view !== own) await this.#greet(member, view.member);
      if (unaware[0]) finding = `${unaware[0].member.address} has old news of ${member.address}`;
      if (member === shard.primary) this.#claims.set(shard, row);
    }
    return finding;
  }

  #busPortOf(member: Member): number {
    return this.#busPorts.get(member) as number;
  }

  #startupOf(member: Member): Startup {
    const { autoFailover, downAfterMs, tls, args } = this.#site.settings;
    const lines = [
      ...member.config,
      'cluster-enabled yes',
      `cluster-port ${this.#busPortOf(member)}`,
      `cluster-announce-ip ${LOOPBACK}`,
      `cluster-node-timeout ${downAfterMs}`,
      `cluster-replica-no-failover ${autoFailover ? 'no' : 'yes'}`,
      'cluster-replica-validity-factor 0',
      'cluster-require-full-coverage no',
      // Nodes stay in their shards, even in one that has lost its last slot.
      'cluster-allow-replica-migration no',
      'enable-debug-command yes',
      ...(tls ? ['tls-cluster yes'] : []),
    ];
    const rows = this.shards.flatMap((shard) =>
      [shard.primary, ...shard.replicas].map((each): NodeRow => {
        const { epoch, ranges } = this.#claims.get(shard) as Claim;
        const leads = each === shard.primary;
        return {
          id: each.id,
          address: each.address,
          busPort: this.#busPortOf(each),
          flags: [...(each === member ? ['myself'] : []), leads ? 'master' : 'slave'],
          follows: leads ? '-' : shard.primary.id,
          epoch,
          ranges: leads ? ranges : [],
        };
      }),
    );
    return { lines, args, files: { 'nodes.conf': formatTable(rows) } };
  }
}

/** The cluster as one node sees it. */
interface View {
  readonly member: Member;
  readonly serves: boolean;
  readonly isGreeting: boolean;
  rowOf(member: Member): NodeRow | undefined;
  /** Whether clients are told of the member. */
  routes(member: Member): boolean;
}

async function viewOf(member: Member): Promise<View> {
  const [table, info, slots] = await member.run('CLUSTER NODES', 'CLUSTER INFO', 'CLUSTER SLOTS');
  const rows = parseTable(`${table}`);
  const routed = new Set((slots as unknown[]).flat(2));
  return {
    member,
    serves: `${info}`.includes('cluster_state:ok'),
    isGreeting: rows.some(({ flags }) => flags.includes('handshake')),
    rowOf: ({ id }) => rows.find((row) => row.id === id),
    routes: ({ id }) => routed.has(id),
  };
}

/** What nodes must agree on about one of them, as text to compare. */
function standing(row: NodeRow | undefined): string {
  if (!row || row.flags.some((flag) => flag.startsWith('fail'))) return 'failed';
  return row.flags.includes('master') ? `${row.epoch} ${row.ranges}` : row.follows;
}
