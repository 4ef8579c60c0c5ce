import type { Node } from '../node/node.ts';
import type { Layout } from './layout.ts';
import { NO_NODES, type Plan, type Route } from './route.ts';

/** Keeps a key on its owner and the next distinct nodes of one ring. Health picks among them and never adds one. */
export class Replicas implements Route {
  readonly layout: Layout;
  readonly nodes: readonly Node[];

  /** `nodes` are in the order of the layout's spec. */
  constructor(layout: Layout, nodes: readonly Node[]) {
    this.layout = layout;
    this.nodes = nodes;
  }

  reader(key: string): Node | undefined {
    const owner = this.#owner(key);
    return owner.serving ? owner : this.#holders(key).find((node) => node.serving);
  }

  plan(key: string): Plan {
    const holders = this.#holders(key);
    return { owner: holders[0] as Node, targets: holders, waves: [holders], donors: NO_NODES };
  }

  #owner(key: string): Node {
    return this.nodes[this.nodes.length === 1 ? 0 : this.layout.ring.owner(key).index] as Node;
  }

  #holders(key: string): Node[] {
    if (this.layout.spec.replicas === 1) return [this.#owner(key)];
    return this.layout.ring.owners(key, this.layout.spec.replicas).map(({ index }) => this.nodes[index] as Node);
  }
}
