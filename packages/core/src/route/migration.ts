import type { Phase } from '@ringway/options';
import type { Node } from '../node/node.ts';
import { NO_NODES, type Plan, type Route } from './route.ts';

/**
 * Routes during a change of the fleet. Every phase writes to both rings, the old one first. In the other order:
 *
 *     writer: delete new                                        delete old, confirm
 *     reader:             lease new, read old, copy it to new
 */
export class Migration implements Route {
  readonly #from: Route;
  readonly #to: Route;
  readonly #phase: Phase;
  readonly #read: Route;

  constructor(from: Route, to: Route, phase: Phase) {
    this.#from = from;
    this.#to = to;
    this.#phase = phase;
    this.#read = phase === 'announce' ? from : to;
  }

  get nodes(): readonly Node[] {
    return [...new Set([...this.#to.nodes, ...this.#from.nodes])];
  }

  readers(key: string): readonly Node[] {
    return this.#read.readers(key);
  }

  reader(key: string): Node | undefined {
    return this.#read.reader(key);
  }

  plan(key: string): Plan {
    const before = this.#from.plan(key);
    const after = this.#to.plan(key);
    const gained = after.targets.filter((node) => !before.targets.includes(node));
    const { owner, targets, grantor } = this.#phase === 'announce' ? before : after;
    const waves = gained.length === 0 ? [before.targets] : [before.targets, gained];
    return {
      owner,
      targets,
      grantor,
      waves,
      oldHolders: this.#phase === 'switch' && gained.length > 0 ? before.targets : NO_NODES,
      move: before.owner === after.owner ? undefined : { from: before, to: after },
    };
  }
}
