import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { wrongKind } from '@ringway/options';
import { LOOPBACK, reservePort } from '../port.ts';
import { type Flow, Valve } from './valve.ts';

/** The node behind a proxy. A `FleetNode` is one. */
export interface ProxyTarget {
  /** The host that the proxy forwards to. */
  readonly host: string;
  /** The port that the proxy forwards to. */
  readonly port: number;
  /** The node's URL, from which the proxy makes its own. */
  readonly url?: string | undefined;
}

/** The network between a client and one node, with faults on demand. The node keeps running and keeps its data. */
export interface FaultProxy extends AsyncDisposable {
  /** The loopback address that it listens on. */
  readonly host: string;
  /** The port for clients to connect to. */
  readonly port: number;
  /** `host:port` */
  readonly address: string;
  /** The target's URL with the proxy's address in it; `address` if the target has no URL. */
  readonly url: string;
  /** How many client connections are open. */
  readonly connections: number;
  /** How many bytes are being held in each direction. */
  readonly held: { readonly requests: number; readonly replies: number };
  /** Drops every connection, with whatever it held, and refuses new ones. */
  cut(): Promise<void>;
  /** Accepts connections, and silently discards everything sent in either direction. */
  blackhole(): void;
  /** Keeps requests from the node until `release`, which delivers them even if their client has hung up. */
  holdRequests(): void;
  /** Lets requests take effect, and keeps the replies until `release`. */
  holdReplies(): void;
  /** Delivers what was held, in order, and stops holding. */
  release(): void;
  /** Ends every fault. It releases what was held, and drops the connections that lost bytes in a black hole. */
  heal(): Promise<void>;
  /** Drops every connection and frees the port. Calling it again does nothing. */
  stop(): Promise<void>;
}

interface Link {
  readonly client: Socket;
  readonly node: Socket;
  readonly requests: Valve;
  readonly replies: Valve;
}

/** Starts a TCP proxy on a loopback port, in front of `target`. */
export async function startProxy(target: ProxyTarget): Promise<FaultProxy> {
  if (!target?.host || !Number.isInteger(target.port)) {
    throw wrongKind('The target of startProxy', 'a node, or { host, port }', target);
  }
  const { port, release: releasePort } = await reservePort();
  const address = `${LOOPBACK}:${port}`;
  const links = new Set<Link>();
  const flows: Record<'requests' | 'replies', Flow> = { requests: 'pass', replies: 'pass' };
  let stopped = false;

  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const node = connect({ host: target.host, port: target.port, allowHalfOpen: true, noDelay: true });
    const requests = new Valve(client, node, flows.requests);
    const link = { client, node, requests, replies: new Valve(node, client, flows.replies) };
    links.add(link);
    for (const socket of [client, node]) socket.on('close', () => client.closed && node.closed && links.delete(link));
  });

  function setFlows(changes: Partial<typeof flows>): void {
    Object.assign(flows, changes);
    for (const link of links) {
      if (flows.requests !== 'drop' && (link.requests.dropped || link.replies.dropped)) drop(link);
      link.requests.setFlow(flows.requests);
      link.replies.setFlow(flows.replies);
    }
  }

  function drop(link: Link): void {
    link.client.destroy();
    link.node.destroy();
    links.delete(link);
  }

  async function cut(): Promise<void> {
    for (const link of links) drop(link);
    if (listener.listening) await once(listener.close(), 'close');
  }

  async function heal(): Promise<void> {
    if (stopped) throw new Error(`The proxy at ${address} has been stopped`);
    setFlows({ requests: 'pass', replies: 'pass' });
    if (!listener.listening) await once(listener.listen({ port, host: LOOPBACK, exclusive: true }), 'listening');
  }

  async function stop(): Promise<void> {
    if (stopped) return;
    stopped = true;
    await cut();
    releasePort();
  }

  function heldBytes(direction: keyof typeof flows): number {
    return [...links].reduce((sum, link) => sum + link[direction].heldBytes, 0);
  }

  await heal();
  return {
    host: LOOPBACK,
    port,
    address,
    url: target.url?.replace(`${target.host}:${target.port}`, address) ?? address,
    get connections() {
      return [...links].filter(({ client }) => client.readable).length;
    },
    get held() {
      return { requests: heldBytes('requests'), replies: heldBytes('replies') };
    },
    cut,
    blackhole: () => setFlows({ requests: 'drop', replies: 'drop' }),
    holdRequests: () => setFlows({ requests: 'hold' }),
    holdReplies: () => setFlows({ replies: 'hold' }),
    release() {
      if (flows.requests === 'hold') setFlows({ requests: 'pass' });
      if (flows.replies === 'hold') setFlows({ replies: 'pass' });
    },
    heal,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
