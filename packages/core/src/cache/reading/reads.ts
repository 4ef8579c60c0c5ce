import type { Item } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import type { Context } from '../context.ts';
import { markKey } from '../keyspace.ts';
import type { Sighting } from '../lease.ts';
import { type Answers, NONE } from './answers.ts';
import type { Misses } from './misses.ts';
import type { ReadRequest } from './request.ts';

type Look = Sighting | undefined | Promise<Sighting | undefined>;

/** The path of a read. A hit is a straight line: the local tier, one request, the header, the value. */
export class Reads {
  readonly #context: Context;
  readonly #answers: Answers;
  readonly #misses: Misses;

  constructor(context: Context, answers: Answers, misses: Misses) {
    this.#context = context;
    this.#answers = answers;
    this.#misses = misses;
  }

  read(request: ReadRequest): Promise<unknown> {
    const local = this.#answers.fromTier(request);
    if (local !== NONE) return Promise.resolve(local);
    const { fleet, finder, shutdown } = this.#context;
    const { key } = request;
    const node = fleet.route.reader(key);
    shutdown.enter();
    if (!node) return this.#takeLongWay(request, finder.warm(key, undefined));
    return node.read(
      key,
      (item) => this.#onItem(request, node, item),
      () => this.#takeLongWay(request, finder.look(key, [node])),
    );
  }

  #onItem(request: ReadRequest, node: Node, item: Item | undefined): unknown {
    const { finder, tally, shutdown } = this.#context;
    const sighting = finder.inspect(node, request.key, item);
    const isUntagged = sighting.entry?.tokens.length === 0 && request.policy.requiredMarks.length === 0;
    const value = isUntagged ? this.#answers.fromSighting(request, sighting) : NONE;
    if (value === NONE) return this.#takeLongWay(request, finder.warm(request.key, sighting));
    tally.fleetHit(request.key);
    shutdown.leave();
    return value;
  }

  /** Tags, failover, warm-up and misses. */
  async #takeLongWay(request: ReadRequest, look: Look): Promise<unknown> {
    const { tally, shutdown } = this.#context;
    try {
      const found = await look;
      const sighting = await this.#answers.verify(request, found);
      const value = this.#answers.fromSighting(request, sighting);
      if (value !== NONE) {
        tally.fleetHit(request.key);
        return value;
      }
      tally.miss(request.key);
      if (request.source) return await this.#misses.resolve(request, sighting);
      if (request.policy.strict) this.#checkTrueMiss(request.key, found);
      return undefined;
    } finally {
      shutdown.leave();
    }
  }

  /** Throws unless the key's own nodes, and those of its marks, have answered. The gutter knows nothing of them. */
  #checkTrueMiss(key: string, found: Sighting | undefined): void {
    const { fleet } = this.#context;
    const ofMarks = (found?.entry?.tokens ?? []).map(({ mark }) => fleet.replicasOf(markKey(mark)));
    const silent =
      found?.node.maxTtlMs === Infinity
        ? ofMarks.find((nodes) => !nodes.some(({ serving }) => serving))
        : fleet.replicasOf(key);
    if (silent?.[0]) throw silent[0].unavailable();
  }
}
