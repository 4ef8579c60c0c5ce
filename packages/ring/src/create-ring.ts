import { quoteValue, RingwayError } from '@ringway/contract';
import { type RingNode, toMembers } from './node.ts';
import { buildLocator, PLACEMENTS, type Placement } from './placements/index.ts';
import { Ring } from './ring.ts';

/** How a ring places keys. Processes that share a fleet must use the same. */
export interface RingOptions {
  /** `'ringway'` by default; the others put keys where another client does. */
  readonly placement?: Placement | undefined;
  /** An opener and a closer, such as `'{}'`. Only the part of a key between them is hashed. */
  readonly hashTag?: string | undefined;
  /** 2,048 by default. More points even out the shares. For the default placement only. */
  readonly pointsPerWeight?: number | undefined;
}

const OPTIONS: readonly string[] = ['placement', 'hashTag', 'pointsPerWeight'] satisfies (keyof RingOptions)[];

/**
 * Builds a ring. It is asynchronous only because the hash is WebAssembly: no node is contacted.
 *
 * @example
 * ```ts
 * import { createRing } from 'ringway/ring';
 *
 * const ring = await createRing(['a:11211', 'b:11211', 'c:11211']);
 * const [owner, replica] = ring.owners('user:1', 2);
 * ```
 */
export async function createRing<N extends RingNode>(nodes: readonly N[], options: RingOptions = {}): Promise<Ring<N>> {
  checkOptions(options);
  const { placement = 'ringway', hashTag, pointsPerWeight } = options;
  const members = toMembers(nodes);
  // The caller may change its array while the hash loads.
  const listed = [...nodes];
  return new Ring<N>(listed, placement, hashTag, await buildLocator(placement, members, pointsPerWeight));
}

function checkOptions(options: RingOptions): void {
  if (typeof options !== 'object' || options === null) refuse("A ring's options must be an object");
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown !== undefined)
    refuse(`Unknown ring option ${quoteValue(unknown)}; the options are ${OPTIONS.join(', ')}`);

  const { placement = 'ringway', hashTag, pointsPerWeight } = options;
  if (!PLACEMENTS.includes(placement)) {
    refuse(`placement must be one of ${PLACEMENTS.join(', ')}; got ${quoteValue(placement)}`);
  }
  if (hashTag !== undefined && !(typeof hashTag === 'string' && /^[ -~]{2}$/.test(hashTag))) {
    refuse(`hashTag must be two ASCII characters, an opener and a closer, such as '{}'; got ${quoteValue(hashTag)}`);
  }
  if (pointsPerWeight === undefined) return;
  if (placement !== 'ringway') refuse(`pointsPerWeight cannot be set for placement '${placement}', which fixes it`);
  if (!Number.isInteger(pointsPerWeight) || pointsPerWeight < 1) {
    refuse(`pointsPerWeight must be a whole number, 1 or more; got ${quoteValue(pointsPerWeight)}`);
  }
}

function refuse(message: string): never {
  throw new RingwayError('INVALID_OPTION', message);
}
