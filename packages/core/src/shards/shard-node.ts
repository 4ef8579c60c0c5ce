import { type CancelTimer, type Item, RingwayError, type Store } from '@ringway/contract';
import { DeferredDeletes } from '../node/deferred-deletes.ts';
import { Node, type NodeIdentity, type NodeSettings, type NodeStats } from '../node/node.ts';
import type { Group } from './group.ts';

/**
 * One primary of a group. Beside its deferred deletes it keeps those that the primary has and a replica may lack.
 * These do not stop reads, unless another server takes their keys over.
 */
export class ShardNode extends Node {
  readonly #group: Group;
  readonly #settings: NodeSettings;
  readonly #unreplicated: DeferredDeletes;
  #cancelRetry: CancelTimer | undefined;
  #handovers = 0;
  #closed = false;

  constructor(identity: NodeIdentity, store: Store, settings: NodeSettings, group: Group) {
    super(identity, store, settings);
    this.#group = group;
    this.#settings = settings;
    this.#unreplicated = new DeferredDeletes(settings);
  }

  override home(key: string): ShardNode {
    return this.#group.nodeOf(key);
  }

  override isOwed(key: string): boolean {
    return this.deferred.has(key) || this.#unreplicated.has(key);
  }

  /**
   * A read follows its key, and can reach another server ahead of the invalidation that was handed on with it:
   *
   *     old primary: delete (not replicated), get (MOVED)
   *     new primary:                                      get, replayed delete
   *
   * Where the key belongs afterwards does not tell, since a late view of the group can hand it back meanwhile.
   */
  override async get(key: string): Promise<Item | undefined> {
    const [wasOwed, handovers] = [this.isOwed(key), this.#handovers];
    const item = await super.get(key);
    if (!wasOwed || this.#handovers === handovers) return item;
    const message = `${this.name} has handed keys on, and this one's invalidation may not have arrived yet`;
    throw new RingwayError('UNAVAILABLE', message, { node: this.name, keyOnly: true });
  }

  override invalidate(key: string): Promise<boolean> {
    const home = this.home(key);
    return home === this ? this.#group.confirming(key, () => super.invalidate(key)) : home.invalidate(key);
  }

  /** The same without the wait for the replicas, for a caller who waits for those afterwards. */
  invalidateOnPrimary(key: string): Promise<boolean> {
    const home = this.home(key);
    return home === this ? super.invalidate(key) : home.invalidateOnPrimary(key);
  }

  /** The primary has invalidated or replaced the key, and a replica may not have. */
  awaitReplicas(key: string): void {
    const { lost } = this.#unreplicated;
    this.#unreplicated.add(key);
    if (this.#unreplicated.lost > lost) this.deferred.giveUp();
    this.#retrySoon();
  }

  /**
   * Hands what it is owed to the nodes that have taken over some or all of its keys. They read none of those keys
   * until they have taken it. If this node was down, they also wait for other processes to replay, as it would have.
   */
  bequeath(heirs: readonly ShardNode[], isGone: boolean): void {
    this.#handovers++;
    const { deferred } = this;
    const wasEjected = this.#settings.client === 'cache' && ['down', 'recovering'].includes(super.stats().state);
    const debtors = new Set<ShardNode>(wasEjected ? heirs : []);
    for (const queue of [deferred, this.#unreplicated]) {
      for (const [key, turn] of queue.peek(Infinity)) {
        const heir = this.home(key);
        if (heir === this) continue;
        queue.passOn(key, turn, heir.deferred);
        debtors.add(heir);
      }
    }
    for (const heir of heirs) heir.deferred.lostAt = Math.max(heir.deferred.lostAt, this.floor);
    if (isGone) (heirs[0] as ShardNode).deferred.lost += deferred.lost;
    for (const heir of debtors) {
      // A node that serves other slots goes on with those. A promoted replica has none, and replays at once.
      const hasOtherKeys = !isGone || heir.stats().requests > 0;
      heir.fault(heir.tookOver(this, wasEjected, hasOtherKeys && !wasEjected));
    }
  }

  /** `UNREACHABLE` ejects a node at once, while after any other fault it only replays. With `keyOnly`, its other keys are served meanwhile. */
  tookOver(from: Node, wasEjected = false, keyOnly = false): RingwayError {
    const message = `${this.name} has taken keys over from ${from.name}, and must first take their invalidations`;
    return new RingwayError(wasEjected ? 'UNREACHABLE' : 'UNAVAILABLE', message, { node: this.name, keyOnly });
  }

  /** After a fault the server at this address may be another, so it gets the unreplicated deletes again too. */
  override replay(): Promise<void> {
    for (const [key, turn] of this.#unreplicated.peek(Infinity)) this.#unreplicated.passOn(key, turn, this.deferred);
    return super.replay();
  }

  override stats(): NodeStats {
    const stats = super.stats();
    return { ...stats, deferred: stats.deferred + this.#unreplicated.size };
  }

  override close(): Promise<void> {
    this.#closed = true;
    this.#cancelRetry?.();
    return super.close();
  }

  protected override async replayDelete(key: string): Promise<boolean> {
    let isTaken = false;
    const isConfirmed = await this.#group.confirming(key, async () => {
      isTaken = await super.replayDelete(key);
      return isTaken;
    });
    return isConfirmed || (isTaken && this.#unreplicated.has(key));
  }

  /** Deleting the keys again costs their fresh values, so it waits until the replicas answer. */
  #retrySoon(): void {
    if (this.#cancelRetry || this.#closed) return;
    const retry = async (): Promise<void> => {
      const [[key] = []] = this.#unreplicated.peek(1);
      try {
        if (key !== undefined && this.accepting && (await this.#group.hasCaughtUp(key))) await this.replay();
      } catch (error) {
        this.fault(error as RingwayError);
        // A key whose slot is in trouble must not hold up the others.
        if (key !== undefined) this.#unreplicated.postpone(key);
      }
      this.#cancelRetry = undefined;
      if (this.#unreplicated.size > 0) this.#retrySoon();
    };
    const { clock, probeIntervalMs } = this.#settings;
    this.#cancelRetry = clock.setTimer(probeIntervalMs, () => void retry(), { background: true });
  }
}
