import { type Clock, type ErrorCode, RingwayError, type StoreSettings } from '@ringway/contract';
import type { Client } from '../../world/connection.ts';
import type { World } from '../../world/world.ts';
import type { Cluster, ClusterNode } from './cluster.ts';
import { type Argument, type Reply, Session } from './session.ts';

interface Command {
  readonly name: string;
  readonly args: readonly Argument[];
  decode(reply: Reply): unknown;
  readError(error: Error): unknown;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

interface Socket {
  readonly life: number;
  readonly session: Session;
  /** The commands that await their replies, each with the way to cancel its deadline. */
  readonly waiting: Map<Command, () => void>;
  /** A blocked command holds up those behind it. */
  running: Promise<void>;
  arrivesAtMs: number;
  repliesAtMs: number;
  losesRequests: boolean;
}

export interface Surroundings {
  readonly world: World;
  readonly cluster: Cluster;
  readonly client: Client;
  onDeposedRead(): void;
}

/** A process is known by its clock. */
export const surroundingsOf: WeakMap<Clock, Surroundings> = new WeakMap();

/** Stands in for the wire's pipeline, so that all above it is the real code: slot map, redirects, WAIT and looks. */
export class Pipeline {
  readonly #onEnd: ((error: RingwayError) => void) | undefined;
  readonly #settings: StoreSettings;
  readonly #around: Surroundings;
  readonly #node: ClusterNode;
  #socket: Socket | undefined;
  #closed = false;

  constructor(protocol: { onEnd?(error: RingwayError): void }, settings: StoreSettings) {
    this.#onEnd = protocol.onEnd;
    this.#settings = settings;
    this.#around = surroundingsOf.get(settings.clock) as Surroundings;
    this.#node = this.#around.cluster.nodes.find(({ server }) => `${server.name}:1` === settings.name) as ClusterNode;
  }

  submit(command: Command): void {
    const { world, cluster, client } = this.#around;
    const { timeline, network } = world;
    const { server } = this.#node;
    if (this.#closed || client.crashed) {
      command.reject(this.#error(this.#closed ? 'CLOSED' : 'UNREACHABLE'));
      return;
    }
    this.#socket ??= {
      life: server.life,
      session: new Session(cluster, this.#node, timeline),
      waiting: new Map(),
      running: Promise.resolve(),
      arrivesAtMs: 0,
      repliesAtMs: 0,
      losesRequests: false,
    };
    const socket = this.#socket;
    const { trouble, outMs, backMs } = network.fate(client.slot, server.name, socket.waiting.size);
    socket.waiting.set(
      command,
      timeline.after(this.#settings.timeoutMs, () => this.#drop(socket, 'TIMEOUT')),
    );
    if (trouble === 'refused' || trouble === 'reset')
      timeline.after(backMs, () => this.#drop(socket, 'CONNECTION_LOST'));
    if (trouble === 'refused' || trouble === 'lost') socket.losesRequests = true;
    if (socket.losesRequests) return;
    socket.arrivesAtMs = Math.max(socket.arrivesAtMs, timeline.nowMs + outMs);
    timeline.at(socket.arrivesAtMs, () => {
      socket.running = socket.running.then(() => this.#run(socket, command, trouble === 'mute', backMs));
    });
  }

  close(): void {
    this.#closed = true;
    if (this.#socket) this.#drop(this.#socket, 'CLOSED');
  }

  async #run(socket: Socket, command: Command, isMute: boolean, backMs: number): Promise<void> {
    const { world, client, onDeposedRead } = this.#around;
    const { timeline } = world;
    const node = this.#node;
    if (node.isDead) return this.#drop(socket, 'UNREACHABLE');
    if (socket.life !== node.server.life) return this.#drop(socket, 'CONNECTION_LOST');
    const isStale = node.oldTable !== undefined && !node.isForeign && command.name === 'get';
    const reply = await socket.session.run(command.name, command.args);
    if (socket.life !== node.server.life) return this.#drop(socket, 'CONNECTION_LOST');
    if (command.name !== 'cluster')
      timeline.log?.(client.name, `    on ${node.server.name}, ${this.#describe(command, reply)}`);
    socket.repliesAtMs = Math.max(socket.repliesAtMs, isMute ? Infinity : timeline.nowMs + backMs);
    if (socket.repliesAtMs === Infinity) return;
    timeline.at(socket.repliesAtMs, () => {
      if (isStale) onDeposedRead();
      this.#answer(socket, command, reply);
    });
  }

  #answer(socket: Socket, command: Command, reply: Reply): void {
    const cancelDeadline = socket.waiting.get(command);
    if (!cancelDeadline) return;
    cancelDeadline();
    socket.waiting.delete(command);
    command.resolve(reply instanceof Error ? command.readError(reply) : command.decode(reply));
  }

  #drop(socket: Socket, code: ErrorCode): void {
    if (this.#socket !== socket) return;
    this.#socket = undefined;
    const { world, client } = this.#around;
    const unanswered = [...socket.waiting];
    socket.waiting.clear();
    for (const [command, cancelDeadline] of unanswered) {
      cancelDeadline();
      command.reject(this.#error(code));
    }
    if (code === 'CLOSED') return;
    world.network.failures++;
    world.timeline.log?.(client.name, `    loses ${this.#node.server.name}: ${code}`);
    this.#onEnd?.(this.#error(code));
  }

  #describe({ name, args }: Command, reply: Reply): string {
    const show = (part: Reply | Argument) =>
      Buffer.isBuffer(part) && name !== 'info' && part.length > 2
        ? this.#around.world.network.describe(part)
        : `${part}`;
    const shown = args.slice(name === 'eval' ? 2 : 0).filter((argument) => !/^[\da-f]{40}$/.test(`${argument}`));
    return `${name} ${shown.map(show).join(' ')}: ${show(reply).replaceAll('\n', ' ')}`;
  }

  #error(code: ErrorCode): RingwayError {
    return new RingwayError(code, code, { node: this.#settings.name, sent: code !== 'UNREACHABLE' });
  }
}
