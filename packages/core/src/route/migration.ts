import type { Node } from '../node/node.ts';
import { NO_NODES, type Plan, type Route } from './route.ts';

export const PHASES = ['announce', 'switch', 'drain'] as const;

/** `announce` reads the old fleet. `switch` reads the new one and copies misses. `drain` reads only the new one. */
export type Phase = (typeof PHASES)[number];

/**
 * Routes during a change of the fleet. Every phase writes to both rings, the old one first. In the other order:
 *
 *     writer: delete new                                        delete old, confirm
 *     reader:             lease new, read old, copy it to new
 */
export class Migration implements Route {
  readonly nodes: readonly Node[];
  readonly #from: Route;
  readonly #to: Route;
  readonly #phase: Phase;
  readonly #read: Route;

  constructor(from: Route, to: Route, phase: Phase) {
    this.nodes = [...new Set([...to.nodes, ...from.nodes])];
    this.#from = from;
    this.#to = to;
    this.#phase = phase;
    this.#read = phase === 'announce' ? from : to;
  }

  reader(key: string): Node | undefined {
    return this.#read.reader(key);
  }

  plan(key: string): Plan {
    const before = this.#from.plan(key);
    const after = this.#to.plan(key);
    const gained = after.targets.filter((node) => !before.targets.includes(node));
    const { owner, targets } = this.#phase === 'announce' ? before : after;
    const waves = gained.length === 0 ? [before.targets] : [before.targets, gained];
    return { owner, targets, waves, donors: this.#phase === 'switch' && gained.length > 0 ? before.targets : NO_NODES };
  }
}
