import { performance } from 'node:perf_hooks';
import { type GroupSettings, type NodeAddress, RingwayError, type ServerWatcher } from '@ringway/contract';
import type { Command } from '../command.ts';
import type { Session } from '../driver.ts';
import { READS } from '../folds.ts';
import { probeFolding, readRole, selectDatabase } from '../greeting.ts';
import { RedisPipeline } from '../redis-pipeline.ts';
import { ServerCheck } from '../server-check.ts';
import type { Access } from './access.ts';
import { Barrier } from './barrier.ts';
import { CLUSTER } from './cluster.ts';
import type { Lookout } from './lookout.ts';
import type { ListedReplica } from './view.ts';

/** One server that holds slots, or has been named in a redirect: the way to it, and the wait for its replicas. */
export class Primary {
  readonly name: string;
  readonly address: NodeAddress;
  readonly settings: GroupSettings;
  readonly barrier: Barrier;
  slotCount = 0;
  /** When it last held a slot or was named in a redirect. */
  neededAt = performance.now();
  /** Whether the latest view lists it. If an earlier one did, that list of replicas stands, and all of them count. */
  #isListed = false;
  #check: ServerCheck | undefined;
  readonly #pipeline: RedisPipeline;

  constructor(access: Access, lookout: Lookout, onConnectionEnd: () => void) {
    const { address, settings } = access;
    this.name = settings.name;
    this.address = address;
    this.settings = settings;
    const isWatchedBySentinels = address.group?.kind === 'sentinel';
    this.#pipeline = new RedisPipeline(address, settings, {
      prepare: async (session) => {
        await (isWatchedBySentinels ? prepare(session, address) : checkMember(session, access, lookout));
        await this.#check?.greet(session);
      },
      onFlush: (sendFirst) => this.#check?.noteUse(sendFirst),
      onEnd: onConnectionEnd,
    });
    const isFresh = (): boolean => this.#isListed && lookout.isFresh;
    this.barrier = new Barrier(access, {
      inquire: this.#pipeline.inquire,
      listReplicas: () => (this.#isListed || this.slotCount === 0 ? isFresh() : lookout.look().then(isFresh)),
      onLag: lookout.hurry,
    });
  }

  submit(command: Command): void {
    this.#pipeline.submit(command);
  }

  /** A primary that restarts before its group has given up on it stays the primary, with the keys of its snapshot. */
  watchServer(watcher: ServerWatcher, keyInShard: () => string): void {
    const submit = this.#pipeline.send;
    const { clock } = this.settings;
    this.#check = new ServerCheck(watcher, { clock, database: this.address.database, submit, keyInShard });
  }

  /** Takes its replicas from a view, which gives none if it is no primary there. */
  list(replicas: readonly ListedReplica[] | undefined): void {
    this.#isListed = replicas !== undefined;
    if (replicas) this.barrier.replicas.listed = replicas;
  }

  close(): void {
    this.#pipeline.close();
    this.barrier.close();
  }
}

/** The address of a dead primary may have passed to a node of another cluster, which would serve and redirect requests. */
async function checkMember({ ask }: Session, { address, settings }: Access, lookout: Lookout): Promise<void> {
  const view = await CLUSTER.readView(ask, address, settings).catch(() => undefined);
  if (view && lookout.isForeign(view)) throw new RingwayError('UNAVAILABLE', 'the server has left the cluster');
}

/** A sentinel's replica would serve reads, where a cluster's redirects them. */
async function prepare(session: Session, address: NodeAddress): Promise<void> {
  const { ask } = session;
  await selectDatabase(ask, address);
  const [{ isReplica }, mayFold] = await Promise.all([readRole(ask), probeFolding(session, address)]);
  if (isReplica) throw new RingwayError('UNAVAILABLE', 'the server is a replica, though the sentinels last named it');
  if (mayFold) session.fold(READS);
}
