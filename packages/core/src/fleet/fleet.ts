import type { Clock, RingwayError } from '@ringway/contract';
import { DEFAULTS, type Phase } from '@ringway/options';
import { mapInChunks } from '../batches.ts';
import type { Emitter } from '../emitter.ts';
import type { Node, NodeStats } from '../node/node.ts';
import { isGone, StandIn } from '../node/stand-in.ts';
import { closedError } from '../refusals.ts';
import { Burst } from '../route/burst.ts';
import { Gutter } from '../route/gutter.ts';
import type { Layout, LayoutRoute } from '../route/layout.ts';
import { Migration } from '../route/migration.ts';
import type { Plan, Route } from '../route/route.ts';
import { Backlog } from './backlog.ts';
import { Fences } from './fences.ts';
import { LastDeletes } from './last-deletes.ts';
import { Namespaces } from './namespaces.ts';
import { NodePool, type PoolSettings } from './node-pool.ts';
import type { News } from './record/namespaces.ts';
import { Strikes } from './strikes.ts';
import type { Arrangement, Placed, RecordStats, View } from './view.ts';

/** News may wait two leases for earlier news to be seen, and take two more itself. */
const LEASES_FOR_NEWS = 6;

export interface FleetSettings
  extends Omit<PoolSettings, 'onOwed' | 'onReplayed' | 'hasBacklog' | 'onAnswering' | 'holdOffMs'> {
  readonly gutter?: { readonly layout: Layout; readonly ttlMs: number } | undefined;
}

/** The state of the fleet, as this process sees it. */
export interface FleetStats {
  /** The phase of the change that is under way, if there is one. */
  readonly phase: Phase | undefined;
  /** The health and counts of each node in use. */
  readonly nodes: readonly NodeStats[];
  /** With `coordinate`, once the record has been read. */
  readonly record?: RecordStats | undefined;
}

/** The nodes, and the route that holds at this moment. */
export class Fleet {
  route: Route;
  phase: Phase | undefined;
  /** What entries written now are stamped with. It is 0 in a fixed fleet. */
  stamp = 0;
  /** Set if no other process can use its nodes, so that it needs no record until they change. */
  isPrivate = false;
  readonly namespaces: Namespaces;
  readonly fences: Fences;
  readonly lastDeletes: LastDeletes = new LastDeletes(this);
  readonly clock: Clock;
  readonly events: Emitter;
  /** Told of keys whose deferred invalidation has at last been carried out. */
  onReplayed: ((keys: readonly string[]) => Promise<void> | void) | undefined;
  readonly #pool: NodePool;
  readonly #strikes: Strikes;
  readonly #backlog: Backlog;
  /** The route while the fleet is suspended. Every write reaches the gutter, so that needs no view. */
  readonly #suspended: Route;
  readonly #gutter: Route | undefined;
  readonly #isRouter: boolean;
  /** The fleet, or the one that a change leads to. */
  #current: LayoutRoute;
  /** The fleet that a change leaves. */
  #previous: LayoutRoute | undefined;
  #view: View | undefined;
  #burst: Burst | undefined;
  /** The renewal of the view lease that calls are waiting for. */
  #awaited: Promise<void> | undefined;
  /** Nodes whose values may have been copied to others after this process had dropped invalidations for them. */
  readonly #donors = new WeakSet<Node>();
  #changesBegun = 0;
  #privateClears = 0;
  #droppedByPastNodes = 0;
  #closed = false;
  /** Whether the layout names nodes, and not just what discovery has yet to look up. */
  #isFound = true;
  /** The route, unless the fleet is suspended. */
  #live: Route;
  /** Nodes that are in use outside the route. */
  #kept: readonly Node[] = [];
  #replaying: Promise<void> | undefined;
  /** Invalidations that have left one queue, and have yet to be acknowledged or to join another. */
  readonly #passing = new Set<Promise<unknown>>();

  constructor(layout: Layout, settings: FleetSettings) {
    const { client, probeIntervalMs, timeoutMs, gutter } = settings;
    this.clock = settings.clock;
    this.namespaces = new Namespaces(settings.clock);
    this.fences = new Fences(this.namespaces);
    this.#isRouter = client === 'router';
    this.events = settings.events;
    const nodeSettings: PoolSettings = {
      ...settings,
      // Long enough for another process to end a probe that hangs, and to send its next one.
      holdOffMs: client === 'cache' ? probeIntervalMs + timeoutMs : 0,
      // A cache neither changes an item's bytes nor hands them out.
      sharesBytes: client === 'cache',
      onOwed: this.lastDeletes.onOwed,
      onReplayed: (node, keys) => this.#resumePlans(node, keys),
      hasBacklog: () => this.#backlog.node.deferred.size > 0,
      onAnswering: () => void (this.suspension && this.#view?.renew()),
    };
    this.#pool = new NodePool(nodeSettings);
    this.#strikes = new Strikes(this.#pool, nodeSettings);
    this.#backlog = new Backlog(nodeSettings, (key) => this.#invalidate(key));
    this.#current = this.#pool.route(layout);
    this.#gutter = gutter && this.#pool.route(gutter.layout, gutter.ttlMs);
    this.#suspended = this.#withGutter(this.#backlog);
    this.#live = this.#withGutter(this.#current);
    this.route = this.#live;
  }

  get layout(): Layout {
    return this.#current.layout;
  }

  /** Set if the fleet follows a record. */
  get view(): View | undefined {
    return this.#view;
  }

  /** A request that is sent ahead of its view lease must not overtake a call that waits for one. */
  get burst(): Burst | undefined {
    return this.#replaying || this.#awaited || this.#backlog.cause ? undefined : this.#burst;
  }

  /** Why no node is used at the moment, if none is. */
  get suspension(): RingwayError | undefined {
    return this.#backlog.cause;
  }

  /** From now on, a route counts only while `view` is current. */
  follow(view: View): void {
    this.#view = view;
    this.#burst = new Burst(view);
  }

  namesOf(ids: readonly string[]): string[] {
    return this.#pool.nodes.filter(({ id }) => ids.includes(id)).map(({ name }) => name);
  }

  /** Resolves once each cluster or group of sentinels has been asked for its shards. */
  started(): Promise<void> {
    return this.#pool.started();
  }

  /** The nodes that hold `key` when all are healthy, owner first. */
  holdersOf(key: string): readonly Node[] {
    return ((this.phase === 'announce' && this.#previous) || this.#current).plan(key).targets;
  }

  /** The same, or while the fleet is suspended a stand-in that says why. */
  replicasOf(key: string): readonly Node[] {
    return this.suspension ? [this.#backlog.node] : this.holdersOf(key);
  }

  /** The nodes of any layout. They are closed again unless they are kept. */
  async nodesOf({ layout, gone }: Placed): Promise<Node[]> {
    if (layout.spec.openShards && !this.#closed) {
      this.#pool.bind(layout);
      await this.#pool.started();
    }
    if (this.#closed) throw closedError();
    return this.#pool.bind(layout, Infinity, gone);
  }

  keep(nodes: readonly Node[]): void {
    if (this.#closed) return;
    this.#kept = nodes;
    this.#pool.keepOnly([...this.#live.nodes, ...nodes], (node) => {
      this.#droppedByPastNodes += node.deferred.lost;
      this.#handOverDeletes(node, true);
    });
  }

  /** Gives what a call must wait for before it trusts the route: a new view lease, or this process's own writes. */
  unready(): Promise<void> | undefined {
    return this.#replaying ?? this.#unleased();
  }

  /** Stops using the nodes. Reads miss, and invalidations wait for `resume`. */
  suspend(cause: RingwayError): void {
    this.#backlog.suspend(cause);
    this.route = this.#suspended;
  }

  /** Suspends the fleet until it is given its first nodes. */
  awaitNodes(cause: RingwayError): void {
    this.#isFound = false;
    this.suspend(cause);
  }

  resume(): void {
    if (!this.suspension) return;
    this.#backlog.cause = undefined;
    this.route = this.#live;
    const { deferred } = this.#backlog.node;
    this.fences.distrustUpTo(deferred.lostAt);
    if (deferred.size === 0 || this.#replaying) return;
    const replayed = this.#backlog.replay((key) => this.#invalidate(key));
    this.#replaying = replayed.then(() => {
      this.#replaying = undefined;
    });
    void this.#pass(replayed.then((keys) => this.onReplayed?.(keys)));
  }

  /** Routes as a record says. Nothing else changes the nodes or the phase. */
  arrange({ from, to, phase, struck, stamp, history, changesBegun }: Arrangement): void {
    const [before, old] = [this.#live.nodes, { phase: this.phase, signature: this.layout.topology.signature }];
    const [previous, current] = [from && this.#strikes.route(from, struck), this.#strikes.route(to, struck)];
    const isFirst = this.stamp <= this.#privateClears;
    const hasMoved = phase !== old.phase || to.layout.topology.signature !== old.signature || changesBegun > 0;
    const copying = [old.phase === 'switch' && this.#previous, phase === 'switch' && previous];
    for (const node of changesBegun > 1 ? before : copying.flatMap((route) => (route ? route.nodes : []))) {
      if (node.deferred.lost > 0) this.#donors.add(node);
    }
    this.#previous = previous;
    this.#current = current;
    this.stamp = stamp;
    this.#changesBegun += changesBegun;
    this.fences.recall(history);
    // This process may have slept through the phase in which values were copied. None is copied from the gutter.
    if (hasMoved)
      for (const node of this.#pool.nodes) if (!this.#gutter?.nodes.includes(node)) node.deferred.noteMove();
    this.#enter(phase, before, to.gone);
    if (hasMoved && (phase || !isFirst))
      this.events.emit('phase', {
        phase,
        nodes: current.nodes.filter((node) => !isGone(node)).map(({ name }) => name),
      });
  }

  /** Visits each node that may hold a key, wave by wave, and says whether every visit succeeded. */
  sweep(waves: Plan['waves'], visit: (node: Node) => Promise<boolean>): Promise<boolean> {
    const only = waves.length === 1 && waves[0]?.length === 1 ? waves[0][0] : undefined;
    return only ? visit(only) : sweepAll(waves, visit);
  }

  /**
   * Deletes a key wherever it may be, and says whether every node acknowledged. A delete does no harm on an outdated
   * route, so it does not wait for a view lease before it is sent.
   */
  invalidate(key: string): Promise<boolean> {
    const { burst, route } = this;
    if (!burst) return this.write(key, (plan) => this.sweep(plan.waves, (node) => node.invalidate(key)));
    if (burst.holdsOrRenews()) return this.#invalidate(key);
    // The node that failed may have left the fleet while this process was idle.
    return this.#invalidate(key).then((confirmed) => confirmed || (this.route !== route && this.invalidate(key)));
  }

  /**
   * Runs a write on the key's plan. If the fleet changed meanwhile, a node that the plan did not know may have
   * been given the old value, so the key is deleted there too.
   */
  write(key: string, act: (plan: Plan) => Promise<boolean>): Promise<boolean> {
    const unready = this.unready();
    return unready ? unready.then(() => this.write(key, act)) : this.#write(key, act);
  }

  /** Fences off a namespace's entries so far, and says whether every process has seen that. */
  clear(path: string): Promise<boolean> {
    if (this.#view) {
      this.namespaces.clearHere(path, 0, this.clock.now());
      return this.share('cleared', path);
    }
    this.stamp = ++this.#privateClears;
    this.namespaces.clearHere(path, this.stamp, -Infinity);
    return Promise.resolve(true);
  }

  /** Puts news of a namespace into the record, and says whether every process has seen it. Without a record, none needs to. */
  async share(kind: News['kind'], path: string): Promise<boolean> {
    const view = this.#view;
    if (!view || (kind !== 'cleared' && this.namespaces.isSeen(kind, path))) return true;
    if (this.#closed) return false;
    const leaseMs = view.stats()?.viewLeaseMs;
    if (leaseMs === undefined && kind !== 'cleared' && !this.suspension) return true;
    const isSeen = this.namespaces.share(kind, path, LEASES_FOR_NEWS * (leaseMs ?? DEFAULTS.viewLease));
    // A renewal that is under way has not taken this news along.
    void view.renew().then(() => view.renew());
    return isSeen;
  }

  stats(): FleetStats {
    const shown = (this.#isFound ? this.#live.nodes : []).flatMap((node) =>
      node instanceof StandIn ? this.#pool.nodes.filter(({ id }) => id === node.id) : node,
    );
    const nodes = [...[...new Set(shown)].map((node) => node.stats()), ...this.#backlog.stats(!this.#isFound)];
    return { phase: this.phase, nodes, ...(this.view && { record: this.view.stats() }) };
  }

  /** Tries the deferred invalidations once more, and counts those that are left and those that were given up. */
  async flushDeferred(): Promise<Pick<NodeStats, 'deferred' | 'dropped'>> {
    if (this.#backlog.node.deferred.size > 0) await this.view?.renew();
    await Promise.allSettled(this.#passing);
    await Promise.allSettled(this.#pool.nodes.map((node) => node.replay()));
    // A queue may have been handed on meanwhile, and is in no node's count while it passes.
    while (this.#passing.size > 0) await Promise.allSettled(this.#passing);
    const all = [...this.#pool.nodes, this.#backlog.node].map((node) => node.stats());
    const total = (count: 'deferred' | 'dropped'): number => all.reduce((sum, stats) => sum + stats[count], 0);
    return { deferred: total('deferred'), dropped: total('dropped') + this.#droppedByPastNodes };
  }

  close(): Promise<void> {
    this.#closed = true;
    this.lastDeletes.stop();
    this.view?.close();
    return this.#pool.close();
  }

  #unleased(): Promise<void> | undefined {
    const { view } = this;
    if (!view || view.isCurrent() || this.suspension) return undefined;
    this.#awaited ??= view.renew().then(() => {
      this.#awaited = undefined;
    });
    return this.#awaited;
  }

  #invalidate(key: string): Promise<boolean> {
    return this.#write(key, (plan) => this.sweep(plan.waves, (node) => node.invalidate(key)));
  }

  /** If the route has stood still and can be trusted, the write's own answer is final. */
  #write(key: string, act: (plan: Plan) => Promise<boolean>): Promise<boolean> {
    const route = this.route;
    const changesOver = this.#changesBegun - (this.#previous ? 1 : 0);
    const plan = route.plan(key);
    return this.#pool
      .confirming(key, () => act(plan))
      .then((confirmed) =>
        this.route === route && !this.#unleased()
          ? confirmed
          : this.#followUp(key, route, plan, changesOver, confirmed),
      );
  }

  /**
   * Acknowledgements count only once a view lease is seen to hold after them:
   *
   *     writer: plan (old fleet), stall                                  delete old, confirm
   *     others:                          announce, switch, copy old to new
   */
  async #followUp(key: string, route: Route, plan: Plan, changesOver: number, confirmed: boolean): Promise<boolean> {
    for (let renewal = this.#unleased(); renewal; renewal = this.#unleased()) await renewal;
    if (this.route === route) return confirmed;
    // A second change may copy the other way, against the order of the plan's waves.
    if (this.#changesBegun - changesOver > 1) return (await this.#invalidate(key)) && confirmed;
    const known = plan.waves.flat();
    const isNew = (node: Node): boolean => !known.includes(node) && !isGone(node);
    const cleared = await this.#write(key, async ({ waves }) => {
      const first = waves.findIndex((wave) => wave.some(isNew));
      const gained = waves[first]?.filter(isNew);
      return !gained || this.sweep([gained, ...waves.slice(first + 1)], (node) => node.invalidate(key));
    });
    return cleared && confirmed;
  }

  #withGutter(route: Route): Route {
    return this.#gutter ? new Gutter(route, this.#gutter) : route;
  }

  /** Those of the nodes in `before` that have left hand their deletes over at once. */
  #enter(phase: Phase | undefined, before: readonly Node[], ejected: readonly string[]): void {
    const [from, to] = [this.#previous, this.#current];
    this.phase = phase;
    this.#isFound = true;
    this.#live = this.#withGutter(from && phase ? new Migration(from, to, phase) : to);
    if (!this.suspension) this.route = this.#live;
    this.keep(this.#kept);
    const staying = new Set(this.#live.nodes.filter((node) => !isGone(node)).map(({ id }) => id));
    const left = new Set(before.map(({ id }) => id).filter((id) => !staying.has(id)));
    for (const node of this.#pool.nodes) {
      // An ejection copies nothing, so the invalidations that a dead node never got must not cost the others their entries.
      if (left.has(node.id)) this.#handOverDeletes(node, !ejected.includes(node.id) || this.#donors.has(node));
    }
  }

  /** A node that has left will never take its deletes, but another process may have copied its values onward. */
  #handOverDeletes(node: Node, mayBeCopied: boolean): void {
    const owed = node.deferred.peek(Infinity);
    for (const [key, turn] of owed) node.deferred.settle(key, turn);
    if (mayBeCopied) this.fences.distrustUpTo(node.deferred.lostAt);
    void this.#pass(
      this.#resumePlans(
        node,
        owed.map(([key]) => key),
      ),
    );
  }

  #pass<T>(invalidations: Promise<T>): Promise<T> {
    this.#passing.add(invalidations);
    void invalidations.finally(() => this.#passing.delete(invalidations));
    return invalidations;
  }

  /**
   * Repeats the waves that follow `node`: while its delete was outstanding, its value may have been copied to them.
   * Once that change has ended, the copy may be anywhere in the plan. Repeating all of it every time would let two
   * flapping replicas defer a key to each other for ever.
   */
  async #resumePlans(node: Node, keys: readonly string[]): Promise<void> {
    // A router copies only from a key's owner, and rejects a write that the owner misses.
    if (this.#isRouter) return;
    await mapInChunks(keys, (key) => {
      if (node.deferred.takeMove(key)) return this.#pass(this.#invalidate(key));
      return this.#write(key, ({ waves }) => {
        const later = waves.slice(waves.findIndex((wave) => wave.includes(node)) + 1);
        return this.sweep(later, (next) => next.invalidate(key));
      });
    });
    await this.onReplayed?.(keys);
  }
}

async function sweepAll(waves: Plan['waves'], visit: (node: Node) => Promise<boolean>): Promise<boolean> {
  let succeeded = true;
  for (const wave of waves) {
    if ((await Promise.all(wave.map(visit))).includes(false)) succeeded = false;
  }
  return succeeded;
}
