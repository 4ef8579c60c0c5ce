import type { Node } from '../node/node.ts';
import { NO_NODES, type Plan, type Route } from './route.ts';

/**
 * Lets a spare pool stand in for a key whose node is out. Every write goes to the pool as well, healthy node or
 * not, since another process may see that node as down.
 */
export class Gutter implements Route {
  readonly nodes: readonly Node[];
  readonly #main: Route;
  readonly #pool: Route;

  constructor(main: Route, pool: Route) {
    this.nodes = [...main.nodes, ...pool.nodes];
    this.#main = main;
    this.#pool = pool;
  }

  reader(key: string): Node | undefined {
    return this.#main.reader(key) ?? this.#pool.reader(key);
  }

  plan(key: string): Plan {
    const plan = this.#main.plan(key);
    const spare = this.#pool.plan(key).owner;
    const waves = plan.waves.map((wave, index) => (index === 0 ? [...wave, spare] : wave));
    if (plan.targets.some((node) => node.serving)) return { ...plan, waves };
    return { owner: plan.owner, targets: [spare], waves, donors: NO_NODES };
  }
}
