import {
  type GroupListener,
  type GroupSettings,
  type NodeAddress,
  PROBE_KEY,
  RECORD_PREFIX,
  type Receipt,
  RingwayError,
  SERVER_NOTE_KEY,
  type Shard,
  type ShardedStore,
  type ShardedStoreFactory,
  type Store,
  type WatchedStore,
} from '@ringway/contract';
import type { Command } from '../command.ts';
import { RedisStore } from '../store.ts';
import { accessTo } from './access.ts';
import { Dispatcher } from './dispatcher.ts';
import { kindOf, Lookout } from './lookout.ts';
import { Primary } from './primary.ts';
import { NO_RECEIPT, Receipts } from './receipts.ts';
import { pinnedTo } from './slot.ts';
import { type Owner, SlotMap } from './slot-map.ts';
import type { GroupKind } from './view.ts';

/** The store of a Redis Cluster, or of a primary that sentinels watch. */
export const createRedisGroup: ShardedStoreFactory = (seeds, settings, listener) =>
  new RedisGroup(seeds, settings, listener);

class RedisGroup implements ShardedStore {
  readonly started: Promise<void>;
  readonly #settings: GroupSettings;
  readonly #kind: GroupKind;
  readonly #lookout: Lookout;
  readonly #map: SlotMap;
  readonly #dispatcher: Dispatcher;
  readonly #receipts = new Receipts();
  readonly #store: RedisStore;
  readonly #shards = new WeakMap<Primary, Shard>();
  readonly #standIn: Shard;
  #closed = false;

  constructor(seeds: readonly NodeAddress[], settings: GroupSettings, { onMoves, onStranger }: GroupListener) {
    const seed = seeds[0] as NodeAddress;
    const { name, timeoutMs, connectTimeoutMs } = settings;
    this.#settings = settings;
    this.#kind = kindOf(seed);
    this.#lookout = new Lookout(seeds, settings, { onView: (view) => this.#map.adopt(view), onStranger });
    const onConnectionEnd = (): void => {
      this.#store.doubtScripts();
      this.#lookout.hurry();
    };
    this.#map = new SlotMap(
      this.#kind.slotCount,
      connectTimeoutMs + 3 * timeoutMs,
      (server) => new Primary(accessTo(server, seed, settings), this.#lookout, onConnectionEnd),
      (moves) => onMoves(moves.map(([from, to]) => ({ from: this.#shardOf(from), to: this.#shardOf(to) }))),
    );
    this.#dispatcher = new Dispatcher(this.#kind.slotCount, {
      map: this.#map,
      name,
      timeoutMs,
      findOwners: () => this.#findOwners(),
      onMoved: this.#lookout.hurry,
      onAnswer: this.#receipts.note,
    });
    this.#store = new RedisStore(settings, {
      submit: (command, key) => this.#submit(command, key),
      isClosed: () => this.#closed,
      close: () => {},
    });
    this.#standIn = { name, address: seed, store: this.#storeOf(undefined) };
    this.started = this.#lookout.look();
  }

  get shards(): Shard[] {
    return this.#map.owners.map((owner) => this.#shardOf(owner));
  }

  shardOf(key: string): Shard {
    return this.#shardOf(this.#map.ownerOf(this.#kind.slotOf(key)));
  }

  openReceipt(key: string): Receipt {
    return this.#settings.confirm === 'primary' ? NO_RECEIPT : this.#receipts.open(key);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#dispatcher.abandon(this.#closedError());
    this.#lookout.close();
    this.#map.close();
  }

  #submit(command: Command, key: string): void {
    if (this.#closed) command.reject(this.#closedError());
    else this.#dispatcher.submit(command, key, this.#kind.slotOf(key));
  }

  #shardOf(owner: Owner): Shard {
    if (!owner) return this.#standIn;
    let shard = this.#shards.get(owner);
    if (!shard) {
      shard = { name: owner.name, address: owner.address, store: this.#storeOf(owner) };
      this.#shards.set(owner, shard);
    }
    return shard;
  }

  #storeOf(owner: Owner): WatchedStore {
    const store: Store = this.#store;
    const isOwn = (key: string): boolean =>
      key === PROBE_KEY || (this.#kind.slotCount > 1 && key.startsWith(RECORD_PREFIX));
    const here = async <T>(key: string, send: (pinned: string) => Promise<T>): Promise<T> => {
      if (owner) return send(pinnedTo(this.#map.lastSlotOf(owner), key));
      throw await this.#findOwners();
    };
    return {
      get lastCommand() {
        return store.lastCommand;
      },
      get: (key) => (isOwn(key) ? here(key, (pinned) => store.get(pinned)) : store.get(key)),
      put: (key, ...rest) => (isOwn(key) ? here(key, (pinned) => store.put(pinned, ...rest)) : store.put(key, ...rest)),
      delete: (key, when) => (isOwn(key) ? here(key, (pinned) => store.delete(pinned, when)) : store.delete(key, when)),
      touch: (key, ttlMs) => store.touch(key, ttlMs),
      increment: (key, delta, ttlMs) => store.increment(key, delta, ttlMs),
      ttlOf: (key) => this.#store.ttlOf(key),
      isEmpty: () => here(PROBE_KEY, (pinned) => this.#store.isEmpty(pinned)),
      watchServer: (watcher) =>
        owner?.watchServer(watcher, () => pinnedTo(this.#map.lastSlotOf(owner), SERVER_NOTE_KEY)),
      // No proxy stands between, so no connection outlives the process that it was checked on.
      checkServer: async () => {},
      close: async () => {},
    };
  }

  async #findOwners(): Promise<RingwayError> {
    const { name } = this.#settings;
    await this.#lookout.look();
    const { failure } = this.#lookout;
    return failure ?? new RingwayError('UNAVAILABLE', `${name}: some slots have no primary`, { node: name });
  }

  #closedError(): RingwayError {
    const { name } = this.#settings;
    return new RingwayError('CLOSED', `${name}: the connection was closed by close()`, { node: name });
  }
}
