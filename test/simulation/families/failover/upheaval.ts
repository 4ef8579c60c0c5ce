/** What befalls a cluster. */
export type Deed = { readonly forMs: number } & (
  | { readonly kind: 'replica'; readonly fault: 'lags' | 'is detached' }
  | { readonly kind: 'failover'; readonly fate: 'killed' | 'deposed' }
  | { readonly kind: 'move' | 'bystander' | 'defect' }
);

/** A deed as a step. `share` picks the replica, or the slots that move. */
export type Upheaval = Deed & { readonly atMs: number; readonly shard: number; readonly share: number };

export const urlOf = (shards: readonly (readonly string[])[]) =>
  `redis+cluster://${shards.flat().map((name) => `${name}:1`)}`;
