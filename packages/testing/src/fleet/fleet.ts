import { wholeNumber } from '@ringway/options';
import { reservePort } from '../port.ts';
import { createNode, type FleetNode, type OwnedNode } from './node.ts';
import { readFleetOptions } from './options.ts';
import { chooseRuntime } from './runtime.ts';
import type { FleetBackend, FleetRuntime } from './server.ts';

const MAX_NODES = 100;

/** The options of `startFleet` for servers that know nothing of each other. */
export interface FleetOptions {
  /** Which server to run. */
  readonly backend: FleetBackend;
  /** How many servers to start, from 1 to 100. Default 1. */
  readonly nodes?: number | undefined;
  /** Extra flags for every server, such as `['-I', '2m']` or `['--requirepass', 'secret']`. */
  readonly args?: readonly string[] | undefined;
  /** Default: `RINGWAY_FLEET_RUNTIME`; failing that, containers if an engine answers, and local processes if not. */
  readonly runtime?: FleetRuntime | undefined;
}

/** Running servers that know nothing of each other. */
export interface Fleet extends AsyncDisposable {
  /** The URL of all the nodes, added ones included. */
  readonly url: string;
  /** Every server, added ones included. */
  readonly nodes: readonly FleetNode[];
  /** What the servers run on. */
  readonly runtime: FleetRuntime;
  /** Starts one more server, and appends it to `nodes` and `url`. */
  addNode(): Promise<FleetNode>;
  /** Kills every server, frozen ones included. Calling it again does nothing. */
  stop(): Promise<void>;
}

export async function startSeparateServers(options: FleetOptions): Promise<Fleet> {
  const { backend } = options;
  const { nodes: count = 1, args = [] } = readFleetOptions({ nodes: wholeNumber(1, MAX_NODES) }, options);
  const { runtime, startServer } = await chooseRuntime(backend, options.runtime);
  const owned: OwnedNode[] = [];
  let nodes: readonly FleetNode[] = [];
  let stopped = false;

  async function addNode(): Promise<FleetNode> {
    const reserved = await reservePort();
    if (stopped) {
      reserved.release();
      throw new Error('Cannot add a node to a fleet that has been stopped');
    }
    const added = createNode(backend, reserved, () => startServer({ backend, port: reserved.port, args }));
    owned.push(added);
    await added.node.restart();
    nodes = [...nodes, added.node];
    return added.node;
  }

  async function stop(): Promise<void> {
    stopped = true;
    await Promise.all(owned.map((each) => each.stop()));
  }

  try {
    await Promise.all(Array.from({ length: count }, addNode));
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    get url() {
      return `${backend}://${nodes.map((node) => node.address).join(',')}`;
    },
    get nodes() {
      return nodes;
    },
    runtime,
    addNode,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
