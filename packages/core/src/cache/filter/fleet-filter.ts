import { scheduler } from 'node:timers/promises';
import { RingwayError } from '@ringway/contract';
import { BLOCK_COUNT, checkKey, type FilterSize } from '@ringway/options';
import type { SeededHash } from '@ringway/ring';
import { mapInChunks } from '../../batches.ts';
import { closedError } from '../../refusals.ts';
import { SharedWork } from '../../work/shared-work.ts';
import type { FilterStats, KeySource, RebuildOptions, RebuildResult } from '../api.ts';
import type { Context } from '../context.ts';
import { type Entry, Kind, randomNonce } from '../entry/entry.ts';
import type { Keyspace } from '../entry/keyspace.ts';
import type { Entries, Found } from '../lease/entries.ts';
import { store } from '../write/store.ts';
import { Block, blockIndexOf, type Probe, probeOf } from './block.ts';

const KEYS_PER_REPORT = 10_000;
const BLOCKS_IN_FLIGHT = 32;
const INDEXES = Array.from({ length: BLOCK_COUNT }, (_, index) => index);

/** A namespace's Bloom filter, kept in the fleet. Only a finished block ever says that a key does not exist. */
export class FleetFilter {
  /** What the next rebuild makes. */
  size: FilterSize;
  readonly #context: Context;
  readonly #entries: Entries;
  readonly #keyspace: Keyspace;
  readonly #hash: SeededHash;
  readonly #looks = new SharedWork<Found | undefined>();
  readonly #adds = new SharedWork<boolean>();
  readonly #toAdd = new Map<string, Probe[]>();
  readonly #adding = new Map<string, Promise<void>>();
  /** The keys in each block when this process last saw it; `undefined` if it was missing or unfinished. */
  readonly #seenKeys = new Map<number, number | undefined>();
  #seenCapacity: number | undefined;

  constructor(context: Context, entries: Entries, hash: SeededHash, keyspace: Keyspace, size: FilterSize) {
    this.size = size;
    this.#context = context;
    this.#entries = entries;
    this.#keyspace = keyspace;
    this.#hash = hash;
  }

  /** The block that says that the key does not exist, if one does. */
  async denialOf(key: string): Promise<Entry | undefined> {
    const probe = probeOf(this.#hash, key);
    const index = blockIndexOf(probe);
    const blockKey = this.#keyspace.blockKey(index);
    const entry = (await this.#looks.next(blockKey, () => this.#entries.find(blockKey)))?.entry;
    const block = Block.in(entry);
    this.#observe(index, block);
    if (block) this.#context.fleet.namespaces.list('filtered', this.#keyspace.path);
    return block?.ready && !block.has(probe) ? entry : undefined;
  }

  blockKeyOf(key: string): string {
    return this.#keyspace.blockKey(blockIndexOf(probeOf(this.#hash, key)));
  }

  get blockKeys(): string[] {
    return INDEXES.map((index) => this.#keyspace.blockKey(index));
  }

  /** Says whether every node that may hold the key's block has taken the key or dropped the block. */
  add(key: string): Promise<boolean> {
    const probe = probeOf(this.#hash, key);
    const index = blockIndexOf(probe);
    const blockKey = this.#keyspace.blockKey(index);
    const probes = this.#toAdd.get(blockKey) ?? [];
    probes.push(probe);
    this.#toAdd.set(blockKey, probes);
    // The adds that gather behind a running one go together, rather than fight over the block.
    const afterRunning = async (): Promise<void> => this.#adding.get(blockKey);
    return this.#adds.next(blockKey, () => this.#addGathered(index, blockKey), afterRunning);
  }

  /**
   * The blocks are emptied and marked before the keys are read. A row that the reading misses was committed after
   * that, so its add has gone into the new block, and the merge keeps it.
   */
  async rebuild(source: KeySource, options: RebuildOptions): Promise<RebuildResult> {
    const { size } = this;
    if (size.blockBytes >= this.#context.maxValueBytes) {
      throw new RingwayError('VALUE_TOO_LARGE', `The filter's blocks of ${size.blockBytes} bytes pass maxValueBytes`);
    }
    // A process that was not given the filter must add to it too, from before the keys are read.
    const isKnown = await this.#context.fleet.share('filtered', this.#keyspace.path);
    if (!isKnown) return { keys: 0, confirmed: false };
    const id = Buffer.from(randomNonce());
    const blocks = INDEXES.map(() => Block.building(size, id));
    const marked = await this.#eachBlock(options, (index, key) =>
      store(this.#entries, { key, making: (origin) => (blocks[index] as Block).toEntry(origin) }),
    );
    const keys = await this.#readKeys(await source(), blocks, options);
    const finished = await this.#eachBlock(options, (index, key) => this.#finish(index, key, blocks[index] as Block));
    return { keys, confirmed: marked && finished };
  }

  stats(): FilterStats {
    const seen = [...this.#seenKeys.values()].filter((keys) => keys !== undefined);
    const readyShare = seen.length / Math.max(this.#seenKeys.size, 1);
    const capacity = this.#seenCapacity ?? this.size.capacity;
    const total = seen.reduce((sum, keys) => sum + keys, 0);
    const estimatedKeys = Math.round((total * BLOCK_COUNT) / Math.max(seen.length, 1));
    // A few blocks may be full by chance, so a small sample must clear the bar by three standard deviations.
    const expected = (capacity * seen.length) / BLOCK_COUNT;
    const overCapacity = total > expected + 3 * Math.sqrt(expected * (1 - seen.length / BLOCK_COUNT));
    return { namespace: this.#keyspace.name, capacity, estimatedKeys, readyShare, overCapacity };
  }

  #observe(index: number, block: Block | undefined): void {
    this.#seenKeys.set(index, block?.ready ? block.keys : undefined);
    if (block?.ready) this.#seenCapacity = block.capacity;
  }

  #addGathered(index: number, key: string): Promise<boolean> {
    const { fleet } = this.#context;
    const probes = this.#toAdd.get(key) ?? [];
    this.#toAdd.delete(key);
    const edit = (entry: Entry): Entry | undefined => {
      // This may be a copy from the old fleet, which lacks the add, even once the change has ended here. A new nonce
      // cancels a copy, and only makes a rebuild try again.
      if (entry.kind === Kind.placeholder) return entry.revise({ leaseUntil: entry.leaseUntil });
      const block = Block.in(entry)?.copy();
      const changed = block && probes.filter((probe) => block.add(probe)).length > 0;
      this.#observe(index, block);
      return changed ? block?.toEntry(entry) : undefined;
    };
    const added = fleet.write(key, ({ waves }) =>
      fleet.sweep(waves, async (node) => {
        const outcome = await this.#entries.rewrite(node, key, edit);
        return outcome !== 'failed' || node.invalidate(key);
      }),
    );
    this.#adding.set(
      key,
      added.then(() => void this.#adding.delete(key)),
    );
    return added;
  }

  async #readKeys(keys: Awaited<ReturnType<KeySource>>, blocks: Block[], options: RebuildOptions): Promise<number> {
    if (typeof keys !== 'object' || keys === null || !(Symbol.iterator in keys || Symbol.asyncIterator in keys)) {
      throw new RingwayError('INVALID_VALUE', "rebuild's function must return an iterable or async iterable of keys");
    }
    let count = 0;
    const isPauseDue = (key: unknown): boolean => {
      checkKey(key);
      const probe = probeOf(this.#hash, key);
      (blocks[blockIndexOf(probe)] as Block).add(probe);
      return ++count % KEYS_PER_REPORT === 0;
    };
    const pause = async (): Promise<void> => {
      options.onProgress?.({ keys: count });
      await scheduler.yield();
      this.#checkWanted(options);
    };
    if (Symbol.asyncIterator in keys) {
      for await (const key of keys) if (isPauseDue(key)) await pause();
    } else {
      for (const key of keys) if (isPauseDue(key)) await pause();
    }
    if (count === 0 || count % KEYS_PER_REPORT !== 0) options.onProgress?.({ keys: count });
    return count;
  }

  async #finish(index: number, key: string, built: Block): Promise<boolean> {
    const { fleet } = this.#context;
    const edit = (entry: Entry): Entry | undefined => {
      const block = Block.in(entry)?.copy();
      if (!block?.finish(built)) return undefined;
      this.#observe(index, block);
      return block.toEntry(entry);
    };
    return fleet.sweep(
      fleet.route.plan(key).waves,
      async (node) => node.serving && (await this.#entries.rewrite(node, key, edit)) !== 'failed',
    );
  }

  async #eachBlock(options: RebuildOptions, visit: (index: number, key: string) => Promise<boolean>): Promise<boolean> {
    const { fleet } = this.#context;
    const visitWanted = async (index: number): Promise<boolean> => {
      while (fleet.unready()) await fleet.unready();
      this.#checkWanted(options);
      return visit(index, this.#keyspace.blockKey(index));
    };
    return !(await mapInChunks(INDEXES, visitWanted, BLOCKS_IN_FLIGHT)).includes(false);
  }

  #checkWanted({ signal }: RebuildOptions): void {
    signal?.throwIfAborted();
    if (this.#context.shutdown.interrupted) throw closedError();
  }
}
