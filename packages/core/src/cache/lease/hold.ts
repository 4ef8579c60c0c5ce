import type { RingwayError, Version } from '@ringway/contract';
import { isNodeFault } from '../../node/health.ts';
import type { Node } from '../../node/node.ts';
import { Entry } from '../entry/entry.ts';
import { storeTtlMs } from '../entry/lifetime.ts';
import type { Entries } from './entries.ts';

/** How a conditional write ended: the key was written, was found empty, held another write, or the node failed. */
export type Outcome = 'done' | 'gone' | 'replaced' | 'failed';

/** How often a version is read again before the key counts as someone else's. */
const MAX_TRIES = 4;

/**
 * The right to write one key on one node, for as long as nobody else does. A hold follows its write's nonce, not
 * just a version, so it survives a reconnect and the renewal of a lease. Its methods never reject.
 */
export class Hold {
  readonly node: Node;
  readonly key: string;
  /** `undefined` while the key is empty. */
  version: Version | undefined;
  /** What the key holds, as far as is known. `undefined` for bytes that are no entry. */
  entry: Entry | undefined;
  /** Whether `entry` was written through this hold, rather than found. */
  ours = false;
  /** How its last claim or put ended. */
  outcome: Outcome | undefined;
  /** Whether the node has turned a put down for its size. */
  isTooLarge = false;
  readonly #entries: Entries;

  constructor(entries: Entries, node: Node, key: string, version?: Version, entry?: Entry) {
    this.#entries = entries;
    this.node = node;
    this.key = key;
    this.version = version;
    this.entry = entry;
  }

  /** Takes the version of whatever the key holds, and puts a placeholder there if it is empty. */
  static async take(entries: Entries, node: Node, key: string, placeholder: Entry): Promise<Hold | undefined> {
    const hold = new Hold(entries, node, key);
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const [claimed, item] = await Promise.all([hold.claim(placeholder), node.get(key).catch(() => undefined)]);
      if (claimed === 'done') return hold;
      // A node that is out of memory refuses the placeholder, but its version is as good as ever.
      if (item) return new Hold(entries, node, key, item.version, Entry.parse(item.bytes));
      if (claimed === 'failed') break;
    }
    return undefined;
  }

  /**
   * `take` for a write. It first only reads a key that this process has stored, since that is probably still there.
   * The refused placeholder would cost memcached more than the write itself.
   */
  static takeToWrite(entries: Entries, node: Node, key: string, placeholder: Entry): Promise<Hold | undefined> {
    const take = (): Promise<Hold | undefined> => Hold.take(entries, node, key, placeholder);
    if (entries.expiries.stateOf(key, placeholder.startedAt) !== 'stored') return take();
    return node.read(
      key,
      (item) => (item ? new Hold(entries, node, key, item.version, Entry.parse(item.bytes)) : take()),
      () => undefined,
    );
  }

  /** Takes the version of the key's entry, and writes nothing. Bytes that are no entry count as an empty key. */
  static async find(entries: Entries, node: Node, key: string): Promise<Hold | 'gone' | 'failed'> {
    if (!node.serving) return 'failed';
    try {
      const item = await node.get(key);
      const entry = item && Entry.parse(item.bytes);
      return item && entry ? new Hold(entries, node, key, item.version, entry) : 'gone';
    } catch {
      return 'failed';
    }
  }

  /** The entry, unless a fence or a `clear()` keeps it out. */
  get admitted(): Entry | undefined {
    const { entry } = this;
    const { fleet, clearing } = this.#entries;
    return entry && fleet.fences.admits(this.node, this.key, entry) && !clearing.eludes(this.key, entry)
      ? entry
      : undefined;
  }

  /** Writes a leased entry if the key is exactly as it was seen. It tries once. */
  claim(leased: Entry): Promise<Outcome> {
    return this.#send(
      leased,
      (version) => (version ? this.#follow(leased, version) : this.#note('replaced')),
      (error) => {
        if (isNodeFault(error)) this.#entries.strays.add(this.node, this.key, leased);
        return this.#note('failed');
      },
    );
  }

  put(entry: Entry, tries = 1): Promise<Outcome> {
    return this.#send(
      entry,
      (version) => (version ? this.#follow(entry, version) : this.#putAgain(entry, tries)),
      (error) => {
        this.isTooLarge = error.code === 'VALUE_TOO_LARGE';
        return this.#note('failed');
      },
    );
  }

  async remove(): Promise<Outcome> {
    try {
      for (let tries = 1; !(await this.node.delete(this.key, this.version as Version)); tries++) {
        const conflict = await this.#conflict(tries);
        if (conflict) return conflict;
      }
      this.#entries.chunks.retire(this.node, this.key, this.entry, undefined);
      return 'done';
    } catch {
      this.abandon();
      return 'failed';
    }
  }

  /** Has its lease released later, since the node has failed. */
  abandon(): void {
    if (this.ours && this.entry) this.#entries.strays.add(this.node, this.key, this.entry);
  }

  #send(
    entry: Entry,
    use: (version: Version | undefined) => Outcome | Promise<Outcome>,
    recover: (error: RingwayError) => Outcome,
  ): Promise<Outcome> {
    const ttlMs = storeTtlMs(entry, this.#entries.clock.now());
    return this.node.write(this.key, entry.bytes, ttlMs, this.version ?? 'absent', use, recover);
  }

  async #putAgain(entry: Entry, tries: number): Promise<Outcome> {
    const conflict = await this.#conflict(tries).catch((): Outcome => 'failed');
    return conflict ? this.#note(conflict) : this.put(entry, tries + 1);
  }

  /** Says why the node refused the version. If the key still holds the same write, the hold takes its new version. */
  async #conflict(tries: number): Promise<'gone' | 'replaced' | undefined> {
    const item = await this.node.get(this.key);
    if (!item) return 'gone';
    if (!this.entry || Entry.parse(item.bytes)?.nonce !== this.entry.nonce) return 'replaced';
    this.version = item.version;
    return tries < MAX_TRIES ? undefined : 'replaced';
  }

  #follow(entry: Entry, version: Version): Outcome {
    this.#entries.chunks.retire(this.node, this.key, this.entry, entry);
    this.#entries.noteStored(this.key, entry);
    this.version = version;
    this.entry = entry;
    this.ours = true;
    return this.#note('done');
  }

  #note(outcome: Outcome): Outcome {
    this.outcome = outcome;
    return outcome;
  }
}
