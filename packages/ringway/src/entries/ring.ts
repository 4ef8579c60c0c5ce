export type { MovedRange, Moves, Placement, Ring, RingNode, RingOptions, Transfer } from '@ringway/ring';
export { createRing, nodeName, PLACEMENTS } from '@ringway/ring';
