/** What a placement builds. It knows a node by its index in the list. */
export interface Locator {
  owner(key: string): number;
  /** `count` distinct nodes, the owner first. `count` is at least 1 and at most the number of nodes. */
  owners(key: string, count: number): number[];
  /** The share of keys that each node owns. */
  shares(): number[];
}
