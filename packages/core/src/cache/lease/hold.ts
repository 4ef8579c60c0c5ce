import type { RingwayError, Version } from '@ringway/contract';
import { isNodeFault } from '../../node/health.ts';
import type { Node } from '../../node/node.ts';
import type { Context } from '../context.ts';
import { Entry } from '../entry/entry.ts';
import { storeTtlMs } from '../entry/lifetime.ts';
import type { Chunks } from './chunks.ts';
import type { SeenVersions } from './seen-versions.ts';
import type { Strays } from './strays.ts';

/** How a conditional write ended: the key was written, was found empty, held another write, or the node failed. */
export type Outcome = 'done' | 'gone' | 'replaced' | 'failed';

export type HoldContext = Pick<Context, 'clock'> & {
  readonly strays: Strays;
  readonly seen: SeenVersions;
  readonly chunks: Chunks;
};

/** How often a version is read again before the key counts as someone else's. */
const MAX_TRIES = 4;

/**
 * The right to write one key on one node, for as long as nobody else does. A hold follows its write's nonce, not
 * just a version, so it survives a reconnect and the renewal of a lease. Its methods never reject.
 */
export class Hold {
  readonly node: Node;
  /** What the key holds, as far as is known. `undefined` for bytes that are no entry. */
  entry: Entry | undefined;
  /** Whether `entry` was written through this hold, rather than found. */
  ours: boolean;
  version: Version;
  readonly #key: string;
  readonly #context: HoldContext;

  private constructor(
    context: HoldContext,
    node: Node,
    key: string,
    version: Version,
    entry: Entry | undefined,
    ours: boolean,
  ) {
    this.node = node;
    this.entry = entry;
    this.ours = ours;
    this.#key = key;
    this.#context = context;
    this.version = version;
  }

  /** Writes `entry` if the key is still as it was seen: at `seen`, or empty. */
  static async claim(
    context: HoldContext,
    node: Node,
    key: string,
    entry: Entry,
    seen: Version | undefined,
  ): Promise<Hold | 'replaced' | 'failed'> {
    try {
      const version = await node.put(key, entry.bytes, storeTtlMs(entry, context.clock.now()), seen ?? 'absent');
      return version ? new Hold(context, node, key, version, entry, true) : 'replaced';
    } catch (error) {
      if (isNodeFault(error as RingwayError)) context.strays.add(node, key, entry);
      return 'failed';
    }
  }

  /** Takes the version of whatever the key holds, and puts a placeholder there if it is empty. */
  static async take(context: HoldContext, node: Node, key: string, placeholder: Entry): Promise<Hold | undefined> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const [claimed, item] = await Promise.all([
        Hold.claim(context, node, key, placeholder, undefined),
        node.get(key).catch(() => undefined),
      ]);
      if (claimed instanceof Hold) return claimed;
      // A node that is out of memory refuses the placeholder, but its version is as good as ever.
      if (item) return new Hold(context, node, key, item.version, Entry.parse(item.bytes), false);
      if (claimed === 'failed') break;
    }
    return undefined;
  }

  /** Takes the version of the key's entry, and writes nothing. Bytes that are no entry count as an empty key. */
  static async find(context: HoldContext, node: Node, key: string): Promise<Hold | 'gone' | 'failed'> {
    if (!node.serving) return 'failed';
    try {
      const item = await node.get(key);
      const entry = item && Entry.parse(item.bytes);
      return item && entry ? new Hold(context, node, key, item.version, entry, false) : 'gone';
    } catch {
      return 'failed';
    }
  }

  replace(entry: Entry): Promise<Outcome> {
    return this.#write(entry);
  }

  async remove(): Promise<Outcome> {
    const outcome = await this.#write(undefined);
    if (outcome === 'failed') this.abandon();
    return outcome;
  }

  /** Has its lease released later, since the node has failed. */
  abandon(): void {
    if (this.ours && this.entry) this.#context.strays.add(this.node, this.#key, this.entry);
  }

  /** Puts the entry against the hold's version, or without one deletes the key. */
  async #write(entry: Entry | undefined): Promise<Outcome> {
    const { node } = this;
    const { clock } = this.#context;
    try {
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        if (entry) {
          const version = await node.put(this.#key, entry.bytes, storeTtlMs(entry, clock.now()), this.version);
          if (version) return this.#follow(entry, version);
        } else if (await node.delete(this.#key, this.version)) {
          this.#context.chunks.retire(node, this.#key, this.entry, undefined);
          return 'done';
        }
        const item = await node.get(this.#key);
        if (!item) return 'gone';
        if (!this.entry || Entry.parse(item.bytes)?.nonce !== this.entry.nonce) break;
        this.version = item.version;
      }
      return 'replaced';
    } catch {
      return 'failed';
    }
  }

  #follow(entry: Entry, version: Version): 'done' {
    this.#context.chunks.retire(this.node, this.#key, this.entry, entry);
    this.version = version;
    this.entry = entry;
    this.ours = true;
    this.#context.seen.note(this.#key, this.node, version, entry);
    return 'done';
  }
}
