import { createNode, type OwnedNode } from '../fleet/node.ts';
import { chooseRuntime } from '../fleet/runtime.ts';
import type { Launcher, Network } from '../fleet/server.ts';
import { type ReservedPort, reservePort } from '../port.ts';
import { Access, createCertificate } from './access.ts';
import type { FleetLogin, ReplicatedFleet } from './api.ts';
import { Member } from './member.ts';
import type { Settings } from './settings.ts';
import { type Authority, Shard } from './shard.ts';
import { waitFor } from './wait.ts';

/** What one life of a server starts from. */
export interface Startup {
  /** Of its configuration file. */
  readonly lines: readonly string[];
  readonly args: readonly string[] | undefined;
  readonly files?: Record<string, string>;
}

/** The part of a fleet's interface that does not depend on its kind. */
type CommonParts = Omit<ReplicatedFleet, 'url' | 'shards' | 'settle'>;

/** Gives a site to `build`, which starts the servers and gives the rest of the fleet. They are stopped if that fails. */
export async function openSite<T>(settings: Settings, build: (site: Site) => Promise<T>): Promise<T & CommonParts> {
  const launcher = await chooseRuntime('redis', settings.runtime);
  const access = new Access(settings.tls ? await createCertificate() : undefined);
  const site = new Site(settings, access, launcher);
  const stop = (): Promise<void> => site.stop();
  try {
    const own = await build(site);
    const nodes = site.shards.flatMap((shard) => shard.api.nodes);
    return { ...own, nodes, tls: access.tls, runtime: launcher.runtime, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Owns the ports, the network and the servers of one replicated fleet. */
export class Site {
  readonly settings: Settings;
  readonly access: Access;
  readonly shards: Shard[] = [];
  readonly #launcher: Launcher;
  readonly #owned: OwnedNode[] = [];
  readonly #innerPorts: ReservedPort[] = [];
  #network: Promise<Network> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(settings: Settings, access: Access, launcher: Launcher) {
    this.settings = settings;
    this.access = access;
    this.#launcher = launcher;
  }

  /** Adds a primary and its replicas. */
  async addShard(authority: Authority, startupOf: (member: Member) => Startup): Promise<Shard> {
    const { replicas = 1, login } = this.settings;
    const members: Member[] = [];
    while (members.length <= replicas) {
      const member: Member = new Member(await this.addNode(login, () => startupOf(member)), this.access, login);
      members.push(member);
    }
    const shard = new Shard(members, authority);
    this.shards.push(shard);
    return shard;
  }

  /** The server is down until its first `restart`. All servers are added before any is started. */
  async addNode(login: FleetLogin | undefined, startup: () => Startup): Promise<OwnedNode> {
    const reserved = await reservePort();
    const { port } = reserved;
    const owned = createNode('redis', reserved, async () => {
      this.#network ??= this.#launcher.openNetwork(this.#owned.map(({ node }) => node.port));
      const { startServer } = await this.#network;
      const { lines, args = [], files } = startup();
      return startServer({
        backend: 'redis',
        port,
        args,
        files: { ...this.access.filesOf(port, login, lines), ...files },
      });
    });
    this.#owned.push(owned);
    return owned;
  }

  /** A port that only the servers use. */
  async addInnerPort(): Promise<number> {
    const reserved = await reservePort();
    this.#innerPorts.push(reserved);
    return reserved.port;
  }

  /** Waits until every shard is in step, and `agreement` finds that those who route clients know it. */
  async settle(agreement: () => Promise<true | string>): Promise<void> {
    const { autoFailover = false } = this.settings;
    await waitFor('the fleet to settle', async () => {
      if (this.#stopped) return true;
      const findings = await Promise.all(this.shards.map((shard) => shard.observe(autoFailover)));
      return findings.find((finding) => finding !== true) ?? agreement();
    });
    if (this.#stopped) throw new Error('The fleet has been stopped');
  }

  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  async #stop(): Promise<void> {
    try {
      await Promise.all(this.#owned.map((each) => each.stop()));
    } finally {
      for (const reserved of this.#innerPorts) reserved.release();
      await (await this.#network?.catch(() => undefined))?.close();
    }
  }
}
