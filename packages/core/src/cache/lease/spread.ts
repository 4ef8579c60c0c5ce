import type { Node } from '../../node/node.ts';
import type { Payload } from '../entry/entry.ts';
import { createManifest, type Manifest, payloadOf } from '../entry/manifest.ts';
import { type Place, writeChunks } from './transfer.ts';

/** One write's payload on its way into chunks, node by node. */
export class Spread {
  readonly #key: string;
  readonly #whole: Payload;
  readonly #ttlMs: () => number;
  readonly #letGo: (place: Place) => void;
  /** Whether each node that has been tried took every chunk. */
  readonly #written = new Map<Node, Promise<boolean>>();
  #manifest: Manifest;

  constructor(key: string, whole: Payload, chunkBytes: number, ttlMs: () => number, letGo: (place: Place) => void) {
    this.#key = key;
    this.#whole = whole;
    this.#ttlMs = ttlMs;
    this.#letGo = letGo;
    this.#manifest = createManifest(whole, chunkBytes);
  }

  /** What the entry holds in place of the value. */
  get payload(): Payload {
    return payloadOf(this.#manifest);
  }

  /** Writes the chunks to the nodes that lack them. True if every node that still serves has them, and one at least. */
  async cover(nodes: readonly Node[]): Promise<boolean> {
    const written = await Promise.all(nodes.map((node) => this.#written.get(node) ?? this.#write(node)));
    return written.includes(true) && nodes.every((node, index) => written[index] || !node.serving);
  }

  /** Lets the chunks go, since no entry will list them. */
  discard(): void {
    for (const node of this.#written.keys()) this.#letGo({ node, key: this.#key, manifest: this.#manifest });
    this.#written.clear();
  }

  /**
   * Starts afresh, under another id: a rival who has replaced the entry on some node has let these chunks go.
   * Gives the nodes that had been tried.
   */
  restart(): Node[] {
    const nodes = [...this.#written.keys()];
    this.discard();
    this.#manifest = createManifest(this.#whole, this.#manifest.chunkBytes);
    return nodes;
  }

  #write(node: Node): Promise<boolean> {
    const place = { node, key: this.#key, manifest: this.#manifest };
    const written = writeChunks(place, this.#whole.bytes, this.#ttlMs()).then(
      () => true,
      () => false,
    );
    this.#written.set(node, written);
    return written;
  }
}
