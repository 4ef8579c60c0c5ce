import { inspect } from 'node:util';
import { RingwayError } from '@ringway/contract';
import { reservePort } from '../port.ts';
import { createNode, type FleetNode, type OwnedNode } from './node.ts';
import { chooseRuntime } from './runtime.ts';
import type { FleetBackend, FleetRuntime } from './server.ts';

const MAX_NODES = 100;

export interface FleetOptions {
  readonly backend: FleetBackend;
  /** How many servers to start, from 1 to 100. Default 1. */
  readonly nodes?: number | undefined;
  /** Extra flags for every server, such as `['-I', '2m']` or `['--requirepass', 'secret']`. */
  readonly args?: readonly string[] | undefined;
  /** Default: `RINGWAY_FLEET_RUNTIME`; failing that, containers if an engine answers, and local processes if not. */
  readonly runtime?: FleetRuntime | undefined;
}

export interface Fleet extends AsyncDisposable {
  /** The URL of all the nodes, added ones included. */
  readonly url: string;
  readonly nodes: readonly FleetNode[];
  /** What the servers run on. */
  readonly runtime: FleetRuntime;
  /** Starts one more server, and appends it to `nodes` and `url`. */
  addNode(): Promise<FleetNode>;
  /** Kills every server, frozen ones included. Calling it again does nothing. */
  stop(): Promise<void>;
}

/** Starts real, empty servers on loopback ports, and resolves once all of them take requests. */
export async function startFleet(options: FleetOptions): Promise<Fleet> {
  const { backend, nodes: count, args } = checked(options);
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

function checked(options: FleetOptions): { backend: FleetBackend; nodes: number; args: readonly string[] } {
  const { backend, nodes = 1, args = [], runtime: _runtime, ...unknown } = { ...options };
  const [stray] = Object.keys(unknown);
  if (stray) throw invalid('The options of startFleet are backend, nodes, args and runtime', stray);
  if (backend !== 'memcached' && backend !== 'redis') throw invalid("backend must be 'memcached' or 'redis'", backend);
  if (!Number.isInteger(nodes) || nodes < 1 || nodes > MAX_NODES) {
    throw invalid(`nodes must be a whole number from 1 to ${MAX_NODES}`, nodes);
  }
  // The flags may hold a password, so they are not quoted.
  if (!Array.isArray(args)) throw invalid("args must be an array, such as ['-m', '128']", typeof args);
  return { backend, nodes, args: args.map(String) };
}

function invalid(rule: string, value: unknown): RingwayError {
  return new RingwayError('INVALID_OPTION', `${rule}; got ${inspect(value)}`);
}
