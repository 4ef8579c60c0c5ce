import { type NodeAddress, RingwayError } from '@ringway/contract';
import { nodeName } from '@ringway/ring';
import type { Node, NodeSettings } from '../node/node.ts';
import { StandIn } from '../node/stand-in.ts';
import type { LayoutRoute } from '../route/layout.ts';
import { Replicas } from '../route/replicas.ts';
import type { NodePool } from './node-pool.ts';
import type { Placed } from './view.ts';

/** Routes around the nodes that the record has struck. */
export class Strikes {
  readonly #pool: NodePool;
  readonly #settings: NodeSettings;
  readonly #unread = new WeakMap<Node, StandIn>();

  constructor(pool: NodePool, settings: NodeSettings) {
    this.#pool = pool;
    this.#settings = settings;
  }

  /** Nobody reads a `struck` node, but writes wait for it. A node that is gone is not even contacted. */
  route({ layout, gone }: Placed, struck: readonly string[]): LayoutRoute {
    if (layout.spec.openShards || gone.length + struck.length === 0) return this.#pool.route(layout);
    const bound = new Map(this.#pool.bind(layout, Infinity, gone).map((node) => [node.id, node]));
    const nodes = layout.topology.members.map(({ id, index }) => {
      const node = bound.get(id);
      if (!node) return this.#standIn({ id, name: nodeName(layout.spec.nodes[index] as NodeAddress) });
      if (!struck.includes(id)) return node;
      const standIn = this.#unread.get(node) ?? this.#standIn(node, (key) => node.invalidate(key));
      this.#unread.set(node, standIn);
      return standIn;
    });
    return new Replicas(layout, nodes);
  }

  #standIn({ id, name }: Pick<Node, 'id' | 'name'>, invalidate?: (key: string) => Promise<boolean>): StandIn {
    const cause = (): RingwayError =>
      new RingwayError('UNAVAILABLE', `${name} was down, and the other nodes are taking its keys`, { node: name });
    return new StandIn({ id, name, cause, ...(invalidate && { invalidate }) }, this.#settings);
  }
}
