import { type ClusterFleet, type Fleet, type FleetBackend, type FleetNode, startFleet } from 'ringway/testing';
import { Worker } from './worker.ts';

/** Room for every case's keys, and for values of 5 MB. Only cold fills ever cause evictions. */
const SERVER_FLAGS: Readonly<Record<FleetBackend, readonly string[]>> = {
  memcached: ['-m', '2048', '-I', '8m'],
  redis: ['--maxmemory', '2gb', '--maxmemory-policy', 'allkeys-lru'],
};

/** The processes of one case. No case inherits another's data or compiled code. */
export class Rig {
  readonly #workerProgram: string;
  readonly #started: { stop(): Promise<unknown> }[] = [];

  constructor(workerProgram: string) {
    this.#workerProgram = workerProgram;
  }

  startWorker(name: string): Worker {
    return this.own(new Worker(this.#workerProgram, name));
  }

  async startFleet(backend: FleetBackend, nodes: number): Promise<Fleet> {
    return this.own(await startFleet({ backend, nodes, args: SERVER_FLAGS[backend], runtime: 'processes' }));
  }

  async startCluster(): Promise<ClusterFleet> {
    const shape = { backend: 'redis+cluster', shards: 3, replicas: 1 } as const;
    return this.own(await startFleet({ ...shape, args: SERVER_FLAGS.redis, runtime: 'processes' }));
  }

  async startServer(backend: FleetBackend): Promise<Pick<FleetNode, 'host' | 'port' | 'url'>> {
    const { host, port, url } = (await this.startFleet(backend, 1)).nodes[0] as FleetNode;
    return { host, port, url };
  }

  own<T extends { stop(): Promise<unknown> }>(resource: T): T {
    this.#started.push(resource);
    return resource;
  }

  /** Last started, first stopped: clients go before their servers. */
  async stop(): Promise<void> {
    for (const resource of this.#started.splice(0).reverse()) await resource.stop();
  }
}
