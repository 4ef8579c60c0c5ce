export { POSITIONS } from './circle.ts';
export { createRing, type RingOptions } from './create-ring.ts';
export { loadHash, type SeededHash } from './hash.ts';
export type { MovedRange, Moves, Transfer } from './moves.ts';
export { MAX_NODES, nodeName, type RingNode } from './node.ts';
export { isSocketPath, type NodeText, parseNodeText } from './node-text.ts';
export { PLACEMENTS, type Placement } from './placements/index.ts';
export { DEFAULT_POINTS_PER_WEIGHT } from './placements/ringway.ts';
export type { Ring } from './ring.ts';
