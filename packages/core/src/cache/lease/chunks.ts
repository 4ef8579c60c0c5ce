import type { Node } from '../../node/node.ts';
import type { Context } from '../context.ts';
import { Entry, Kind, type Payload } from '../entry/entry.ts';
import { isChunked, manifestIn } from '../entry/manifest.ts';
import type { Terms } from '../entry/terms.ts';
import type { Outcome } from './hold.ts';
import { Spread } from './spread.ts';
import { type Place, readChunks, touchChunks, writeChunks } from './transfer.ts';

/** How long chunks outlive their entry, for the reads that have just found it. */
const GRACE_MS = 30_000;

/** What may write an entry: a lease, or one hold. */
export interface Filling {
  readonly key: string;
  readonly nodes: readonly Node[];
  fill(entry: Entry): Promise<Outcome>;
}

/**
 * Keeps a large payload in pieces, on each node that holds its entry. They are written first, under names that no
 * other write has, so the promise rests on the entry alone. A missing chunk is a miss. `put` and `get` take
 * any entry, so their callers need not know whether it has chunks.
 */
export class Chunks {
  readonly #context: Context;
  /** By node and nonce. What they read never changes, so a late caller may join. */
  readonly #gathering = new Map<string, Promise<Entry | undefined>>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Stores an entry, after its chunks if it needs them. `undefined` if those could not be written. */
  put(filling: Filling, entry: Entry, terms: Terms): Promise<Outcome | undefined> {
    if (entry.kind !== Kind.value || !this.areNeededFor(entry.bytes.length, terms)) return filling.fill(entry);
    const spread = this.spread(filling.key, entry.contents, terms, () => entry.expiresAt - this.#context.clock.now());
    return spread.cover(filling.nodes).then(async (isCovered) => {
      const outcome = isCovered ? await filling.fill(entry.withPayload(spread.payload)) : undefined;
      // A fill that failed on the grantor may have reached a replica.
      if (outcome !== 'done' && outcome !== 'failed') spread.discard();
      return outcome;
    });
  }

  /** The entry with its value in it, or `undefined` if a chunk is missing. It rejects if the node fails. */
  get(node: Node, key: string, entry: Entry): Entry | Promise<Entry | undefined> {
    if (!isChunked(entry)) return entry;
    const manifest = manifestIn(entry);
    if (!manifest) return Promise.resolve(undefined);
    const id = node.name + entry.nonce;
    const gathering =
      this.#gathering.get(id) ??
      readChunks({ node, key, manifest })
        .then((bytes) => bytes && entry.withPayload({ ...manifest, bytes }))
        .finally(() => this.#gathering.delete(id));
    this.#gathering.set(id, gathering);
    return gathering;
  }

  areNeededFor(entryBytes: number, terms: Terms): boolean {
    return terms.chunkBytes !== Infinity && entryBytes > this.#sizeUnder(terms);
  }

  /** For a write that may take several tries. `lifeMs` gives how long the entry would live from that moment. */
  spread(key: string, payload: Payload, terms: Terms, lifeMs: () => number): Spread {
    return new Spread(key, payload, this.#sizeUnder(terms), () => Math.max(lifeMs(), 0) + GRACE_MS, this.#letGo);
  }

  /** Copies the entry's chunks, if it has any. It gives false if one is missing, and rejects if a node fails. */
  async copy(from: Node, key: string, entry: Entry, nodes: readonly Node[]): Promise<boolean> {
    const manifest = manifestIn(entry);
    if (!manifest) return true;
    const bytes = await readChunks({ node: from, key, manifest });
    if (bytes) await Promise.all(nodes.map((node) => writeChunks({ node, key, manifest }, bytes, this.#ttlOf(entry))));
    return bytes !== undefined;
  }

  /**
   * Makes the entry's chunks, if it has any, last as long as it does, and says whether they are all there. It then
   * looks again, since it may have undone the work of a rival who gave the entry a longer life.
   */
  async prolong(node: Node, key: string, entry: Entry): Promise<boolean> {
    const manifest = manifestIn(entry);
    if (!manifest) return true;
    if (!(await touchChunks({ node, key, manifest }, this.#ttlOf(entry)))) return false;
    const item = await node.get(key).catch(() => undefined);
    const latest = item && Entry.parse(item.bytes);
    const isOutlived =
      latest && manifestIn(latest)?.id === manifest.id && latest.expiresAt > entry.expiresAt + GRACE_MS / 2;
    return !isOutlived || this.prolong(node, key, latest);
  }

  /** `old` has been replaced on the node. Its chunks would otherwise take up memory for the rest of its TTL. */
  retire(node: Node, key: string, old: Entry | undefined, next: Entry | undefined): void {
    const manifest = manifestIn(old);
    if (manifest && manifest.id !== manifestIn(next)?.id) this.#letGo({ node, key, manifest });
  }

  #sizeUnder({ chunkBytes }: Terms): number {
    return Math.min(chunkBytes, this.#context.maxValueBytes);
  }

  #ttlOf({ expiresAt }: Entry): number {
    return Math.max(expiresAt - this.#context.clock.now(), 0) + GRACE_MS;
  }

  readonly #letGo = (place: Place): void => {
    void this.#context.shutdown.track(touchChunks(place, GRACE_MS));
  };
}
