import { oneOf, readOptions } from '@ringway/options';
import type { FailoverOptions, FleetShard, ShardNode } from './api.ts';
import type { Member } from './member.ts';
import { waitFor } from './wait.ts';

const FAILOVER_READERS = {
  oldPrimary: oneOf(['killed', 'deposed', 'demoted']),
  to: (node: unknown) => node as ShardNode,
};

/** Whoever decides which node is a primary: the cluster, or the sentinels. */
export interface Authority {
  /** Makes `successor` the primary. It calls `removeOld` first, once no other replica can be chosen. */
  promote(shard: Shard, successor: Member, removeOld: () => Promise<void>): Promise<void>;
  /** Keeps a primary from ever hearing that it has been replaced. */
  isolate(member: Member): Promise<void>;
  /** Undoes `isolate`, and tells the member whom to follow. */
  readmit(member: Member, primary: Member): Promise<void>;
  settle(): Promise<void>;
}

/** A primary and its replicas: who is which, and how that changes. */
export class Shard {
  primary: Member;
  readonly members: readonly Member[];
  readonly api: FleetShard;
  readonly #authority: Authority;
  readonly #nodes: Map<Member, ShardNode>;

  /** The first member is the primary. */
  constructor(members: readonly Member[], authority: Authority) {
    this.members = members;
    this.primary = members[0] as Member;
    this.#authority = authority;
    this.#nodes = new Map(members.map((member) => [member, this.#createNode(member)]));
    const nodeOf = (member: Member): ShardNode => this.#nodes.get(member) as ShardNode;
    const inState = (state: string): ShardNode[] => members.filter((member) => member.state === state).map(nodeOf);
    const shard = this;
    this.api = {
      get primary() {
        return nodeOf(shard.primary);
      },
      get replicas() {
        return shard.replicas.map(nodeOf);
      },
      nodes: members.map(nodeOf),
      failover: async (options) => nodeOf(await this.#failover(options)),
      freeze: async () => void (await Promise.all(inState('running').map((node) => node.freeze()))),
      thaw: async () => void (await Promise.all(inState('frozen').map((node) => node.thaw()))),
    };
  }

  get replicas(): Member[] {
    return this.members.filter((member) => member !== this.primary);
  }

  /** Learns which member is the primary. Gives `true` if the sound replicas are in step with it, or else what is amiss. */
  async observe(autoFailover: boolean): Promise<true | string> {
    const members = this.members.filter((member) => member.inTouch);
    const reports = await Promise.all(members.map((member) => member.replication()));
    const [primary, rival] = members.filter((_, index) => reports[index]?.role === 'master');
    if (!primary) return !autoFailover || members.length === 0 || `nothing has replaced ${this.primary.address}`;
    if (rival) return `both ${primary.address} and ${rival.address} are primaries`;
    this.primary = primary;
    if (primary.fault) await primary.mend();
    for (const replica of this.replicas) {
      if (replica.inTouch && !replica.fault && !(await this.#isInStep(replica))) {
        return `${replica.address} has not caught up with ${primary.address}`;
      }
    }
    return true;
  }

  async #isInStep(replica: Member): Promise<boolean> {
    const ahead = await this.primary.replication();
    const behind = await replica.replication();
    return (
      Object.values(ahead).some((field) => field?.includes(`,port=${replica.port},state=online`)) &&
      behind.master_link_status === 'up' &&
      behind.master_replid === ahead.master_replid &&
      Number(behind.slave_repl_offset) >= Math.max(Number(ahead.master_repl_offset), 1)
    );
  }

  async #failover(options: FailoverOptions | undefined): Promise<Member> {
    const { oldPrimary = 'killed', to } = readOptions(FAILOVER_READERS, options, 'failover');
    const old = this.primary;
    const candidates = this.replicas.filter((member) => member.inTouch);
    const successor = candidates.find((member) => !to || this.#nodes.get(member) === to);
    if (!successor) {
      throw new Error(
        `Cannot fail ${old.address} over: ${to ? `${to.address} is not a` : 'it has no'} running replica`,
      );
    }
    if (old.inTouch && !successor.fault)
      await waitFor(`${successor.address} to catch up`, () => this.#isInStep(successor));
    const behind = candidates.filter((member) => member.fault);
    await Promise.all(behind.map((member) => member.detach()));

    await this.#authority.promote(this, successor, async () => {
      if (oldPrimary === 'killed') await old.node.kill();
      if (oldPrimary !== 'deposed') return;
      await this.#authority.isolate(old);
      old.fault = 'deposed';
    });
    this.primary = successor;

    // A replica that was mended while it still followed the old primary would fetch what it had missed.
    for (const member of behind) {
      await waitFor(
        `${member.address} to leave ${old.address}`,
        async () => (await member.replication()).master_port !== `${old.port}`,
      );
      await member.mend();
    }
    await this.#authority.settle();
    return successor;
  }

  #createNode(member: Member): ShardNode {
    const { node } = member;
    const asReplica = async (fault: 'lag' | 'detach'): Promise<void> => {
      if (member === this.primary || member.fault === 'deposed')
        throw new Error(`Cannot ${fault} node ${node.address}: it is not a replica`);
      await member[fault]();
    };
    return {
      ...node,
      async restart() {
        await node.restart();
        member.fault = undefined;
      },
      lag: () => asReplica('lag'),
      detach: () => asReplica('detach'),
      rejoin: async () => {
        if (member.fault === 'deposed') await this.#authority.readmit(member, this.primary);
        await member.mend();
        await this.#authority.settle();
      },
    };
  }
}
