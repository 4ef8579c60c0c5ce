import { performance } from 'node:perf_hooks';
import { PROBE_KEY, RingwayError } from '@ringway/contract';
import type { Ask } from '../command.ts';
import { groupFault, isUnknownCommand, outOfStep } from '../faults.ts';
import { selectDatabase } from '../greeting.ts';
import { RedisPipeline } from '../redis-pipeline.ts';
import { LEAVE_TRACE } from '../scripts.ts';
import type { Access } from './access.ts';
import { isRedirect } from './redirect.ts';
import { offsetIn, ReplicaCount } from './replica-count.ts';
import { pinnedTo } from './slot.ts';

/** An idle server looks at the timeouts of blocked clients ten times a second. */
const SERVER_TICK_MS = 100;

/** What a barrier needs from its primary. */
export interface BarrierHost {
  /** Asks on the connection that carries the callers' requests. */
  readonly inquire: Ask;
  /** Resolves once the list of replicas is as good as can be had, and says whether it is recent. */
  listReplicas(): boolean | Promise<boolean>;
  onLag(): void;
}

/** One wait for the replicas. It covers all that the primary answered before it began, and runs at most once. */
export interface Round {
  run(): Promise<boolean>;
}

/**
 * Waits until a primary's replicas have caught up, once for all the writes of a moment. WAIT holds up its connection,
 * so it has one of its own. It counts only that connection's writes, so one goes first; replicas apply writes in
 * order, and whoever has that one has the earlier ones too.
 */
export class Barrier {
  readonly replicas = new ReplicaCount();
  readonly #host: BarrierHost;
  readonly #name: string;
  readonly #pipeline: RedisPipeline;
  readonly #waitMs: number;
  readonly #isCluster: boolean;
  #next: (Round & { readonly slots: Set<number> }) | undefined;
  #running: Promise<boolean> | undefined;
  #lacksWait = false;

  constructor({ address, settings }: Access, host: BarrierHost) {
    const { timeoutMs } = settings;
    this.#host = host;
    this.#isCluster = address.group?.kind === 'cluster';
    this.#name = settings.name;
    this.#waitMs = Math.ceil(Math.max(timeoutMs - SERVER_TICK_MS, timeoutMs / 2));
    const patient = { ...settings, timeoutMs: this.#waitMs + 2 * SERVER_TICK_MS };
    this.#pipeline = new RedisPipeline(address, patient, { prepare: ({ ask }) => selectDatabase(ask, address) });
  }

  /** Gives the round that has not begun yet, for a request in `slot` that the primary has just answered. */
  cover(slot: number): Round {
    if (!this.#next) {
      const slots = new Set<number>();
      let outcome: Promise<boolean> | undefined;
      this.#next = { slots, run: () => (outcome ??= this.#runNext(slots)) };
    }
    this.#next.slots.add(slot);
    return this.#next;
  }

  close(): void {
    this.#pipeline.close();
  }

  /** A round shares the bad end of the one that it waited behind, so that no caller waits out two. */
  async #runNext(slots: ReadonlySet<number>): Promise<boolean> {
    try {
      if ((await this.#running) === false) return false;
    } finally {
      this.#next = undefined;
    }
    this.#running = this.#wait([...slots]).finally(() => {
      this.#running = undefined;
    });
    return this.#running;
  }

  /**
   * A slot that is leaving takes no new key, so then the round's other slots are tried. If all are leaving, the
   * callers found their keys here, so their writes were replicated, and their own connection can wait for them.
   */
  async #wait(slots: readonly number[]): Promise<boolean> {
    if (this.#lacksWait) return true;
    const isFresh = await this.#host.listReplicas();
    const endsAt = performance.now() + this.#waitMs;
    const { replicas } = this;
    const hasBystanders = replicas.hasBystanders(isFresh);
    // With bystanders, the offsets in INFO decide, and each WAIT asks for one acknowledgement more.
    let step = replicas.listed.filter(({ failed, isBystander }) => !failed && !isBystander).length;
    let target: number | undefined;
    for (let traced = slots.slice(0, 1); ; ) {
      const wanted = hasBystanders ? step : replicas.needed(isFresh);
      const leftMs = Math.max(1, Math.ceil(endsAt - performance.now()));
      const [traces, before, acknowledged, info] = await Promise.all([
        Promise.all(target === undefined ? traced.map((slot) => this.#leaveTrace(slot)) : []),
        hasBystanders && target === undefined ? this.#info() : '',
        (traced.length === 0 ? this.#host : this.#pipeline).inquire('wait', String(wanted), String(leftMs)),
        this.#info(),
      ]);
      if (acknowledged instanceof Error) return this.#withoutWait(acknowledged);
      if (typeof acknowledged !== 'number') throw outOfStep();
      if (traces.length > 0 && !traces.includes(true)) {
        traced = traced.length < slots.length ? [...slots] : [];
        continue;
      }
      replicas.read(info);
      if (acknowledged >= replicas.needed(isFresh)) return true;
      if (hasBystanders) target ??= offsetIn(before);
      if (target !== undefined && replicas.haveReached(target)) return true;
      step = acknowledged + 1;
      if (acknowledged >= wanted) continue;
      this.#host.onLag();
      return false;
    }
  }

  /** Empty if the user may not ask. */
  async #info(): Promise<string> {
    const reply = await this.#pipeline.inquire('info', 'replication');
    return Buffer.isBuffer(reply) ? reply.toString() : '';
  }

  /** False if the slot is leaving or gone. One that is arriving needs ASKING. */
  async #leaveTrace(slot: number): Promise<boolean> {
    const [, reply] = await Promise.all([
      this.#isCluster && this.#pipeline.inquire('asking'),
      this.#pipeline.inquire('eval', LEAVE_TRACE, '1', pinnedTo(slot, PROBE_KEY)),
    ]);
    if (reply instanceof Error && !isRedirect(reply)) throw this.#fault(reply, 'eval');
    return !(reply instanceof Error);
  }

  #withoutWait(error: Error): true {
    if (!isUnknownCommand(error.message)) throw this.#fault(error, 'wait');
    this.#lacksWait = true;
    return true;
  }

  /** A refusal would pass for harmless, but it leaves every write unconfirmed. */
  #fault({ message }: Error, command: string): RingwayError {
    const fault = groupFault(message, command);
    const details = { node: this.#name, sent: true };
    if (fault.code !== 'REFUSED') return new RingwayError(fault.code, `${this.#name}: ${fault.message}`, details);
    const remedy = "Give the user +wait +eval ~~rw:* in its ACL, or set confirm to 'primary'";
    return new RingwayError(
      'MISCONFIGURED',
      `${this.#name}: cannot confirm writes: ${fault.message}. ${remedy}`,
      details,
    );
  }
}
