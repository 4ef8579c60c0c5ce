import type { Version } from '@ringway/contract';
import { LocalCache } from '@ringway/local';
import type { Node } from '../../node/node.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { isChunked } from '../entry/manifest.ts';

const RECENT = 1024;
const SLOT_BYTES = 4096;
const MAX_SET_KEYS = 16_384;
const MAX_SET_BYTES = 8 * 1024 * 1024;
const MAX_VALUE_BYTES = 16_384;

/** One state of a key on one node. */
export interface Seen {
  readonly node: Node;
  readonly version: Version;
}

/**
 * The versions that this process has lately read or written, for a `set` to write against without asking first. One
 * that is out of date only costs that `set` a conflict. Every hit notes one, so that is three writes to a ring, and
 * the ring is indexed only when a `set` comes.
 */
export class SeenVersions {
  readonly #keys = new Array<string>(RECENT).fill('');
  readonly #nodes = new Array<Node | undefined>(RECENT).fill(undefined);
  readonly #versions = new Array<Version | undefined>(RECENT).fill(undefined);
  /** The number of each key's latest note, for the first `#indexed` notes. */
  readonly #index = new Map<string, number>();
  #noted = 0;
  #indexed = 0;
  /** A key that was set is often set again, so these are kept for longer. Made on first use. */
  #set: LocalCache<string, Seen & { readonly bytes: number }> | undefined;

  note(key: string, node: Node, version: Version, entry: Entry): void {
    // On Redis a version keeps alive the replies that came with it, so large values push older notes out.
    for (let left = Math.min(entry.bytes.length / SLOT_BYTES, RECENT); left >= 1; left--)
      this.#put('', undefined, undefined);
    if (isWorthKeeping(entry)) this.#put(key, node, version);
  }

  #put(key: string, node: Node | undefined, version: Version | undefined): void {
    const slot = this.#noted++ % RECENT;
    this.#keys[slot] = key;
    this.#nodes[slot] = node;
    this.#versions[slot] = version;
  }

  noteSet(key: string, node: Node, version: Version, entry: Entry): void {
    this.#dropNote(key);
    if (!isWorthKeeping(entry)) return void this.#set?.delete(key);
    this.#set ??= new LocalCache({
      maxEntries: MAX_SET_KEYS,
      maxBytes: MAX_SET_BYTES,
      policy: 'lru',
      sizeOf: (seen, name) => seen.bytes + name.length,
    });
    this.#set.set(key, { node, version, bytes: entry.bytes.length });
  }

  get(key: string): Seen | undefined {
    this.#catchUp();
    const number = this.#index.get(key) ?? -Infinity;
    if (number < this.#noted - RECENT) return this.#set?.get(key);
    return { node: this.#nodes[number % RECENT] as Node, version: this.#versions[number % RECENT] as Version };
  }

  forget(key: string): void {
    this.#set?.delete(key);
    this.#dropNote(key);
  }

  #dropNote(key: string): void {
    this.#catchUp();
    if (this.#index.size > 0) this.#index.delete(key);
  }

  #catchUp(): void {
    if (this.#indexed === this.#noted) return;
    if (this.#index.size > 4 * RECENT) {
      for (const [key, number] of this.#index) if (number < this.#noted - RECENT) this.#index.delete(key);
    }
    for (let number = Math.max(this.#indexed, this.#noted - RECENT); number < this.#noted; number++) {
      this.#index.set(this.#keys[number % RECENT] as string, number);
    }
    this.#indexed = this.#noted;
  }
}

/** A version may hold on to its value's bytes. And a `set` must see an entry that has chunks, to let them go. */
function isWorthKeeping(entry: Entry): boolean {
  return entry.kind <= Kind.absent && entry.bytes.length <= MAX_VALUE_BYTES && !isChunked(entry);
}
