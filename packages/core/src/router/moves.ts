import { createHash } from 'node:crypto';
import { type Item, RECORD_PREFIX, RingwayError, sleep } from '@ringway/contract';
import type { Fleet } from '../fleet/fleet.ts';
import type { Node } from '../node/node.ts';
import { StandIn } from '../node/stand-in.ts';
import { type Move, NO_NODES, type Plan, type Route } from '../route/route.ts';

/** How long a process that dies with a key's lock holds the others up. */
const LOCK_MS = 5000;
const MAX_PAUSE_MS = 16;
const MAX_COPIES = 3;
const LOCKED = Buffer.from('1');

/** The key's move, unless it has none or the record has struck one of its two owners. */
export function moveOf({ move }: Plan): Move | undefined {
  return move && !(move.from.owner instanceof StandIn || move.to.owner instanceof StandIn) ? move : undefined;
}

/** The calls of one key that share one look for its home. */
interface Group {
  readonly calls: ((plan: Plan) => Promise<unknown>)[];
  readonly results: Promise<PromiseSettledResult<unknown>[]>;
}

/**
 * Gives a key one home while its owner changes, so that a counter or a lock stays one and the same. The home is the old
 * owner for as long as that holds the key, and in `switch` any use carries the key over. Processes in different phases
 * would each create a missing key on their own side, so they take turns, by a lock on the old owner:
 *
 *     announce: old is empty, new is empty, add to old
 *     switch:                  old is empty,           add to new
 */
export class Moves {
  readonly #fleet: Fleet;
  /** For each key, the end of its last group, and that group if it still takes calls. */
  readonly #turns = new Map<string, { open: Group | undefined; ended: Promise<unknown> }>();
  /** From when no process can be in `announce` beside this route. */
  #announceOver: { readonly route: Route; readonly at: number } | undefined;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  /** Runs `call` on a plan whose owner is the key's home. `ttlMs` stands in for a lifetime that the old owner cannot tell. */
  atHome<T>(key: string, ttlMs: number | undefined, call: (plan: Plan) => Promise<T>): Promise<T> {
    const plan = this.#fleet.route.plan(key);
    if (!moveOf(plan) && !this.#turns.has(key)) return call(plan);
    const { calls, results } = this.#turns.get(key)?.open ?? this.#openGroup(key, ttlMs);
    const index = calls.push(call) - 1;
    return results.then(({ [index]: result }) =>
      result?.status === 'fulfilled' ? (result.value as T) : Promise.reject(result?.reason),
    );
  }

  #openGroup(key: string, ttlMs: number | undefined): Group {
    const calls: Group['calls'] = [];
    const results = Promise.resolve(this.#turns.get(key)?.ended).then(() => {
      turn.open = undefined;
      return this.#run(key, ttlMs, (plan) => Promise.allSettled(calls.map(async (call) => call(plan))));
    });
    const end = (): unknown => this.#turns.get(key) === turn && this.#turns.delete(key);
    const turn: { open: Group | undefined; ended: Promise<unknown> } = {
      open: { calls, results },
      ended: results.then(end, end),
    };
    this.#turns.set(key, turn);
    return { calls, results };
  }

  async #run<T>(key: string, ttlMs: number | undefined, calls: (plan: Plan) => Promise<T>): Promise<T> {
    const plan = this.#fleet.route.plan(key);
    const move = moveOf(plan);
    if (!move) return calls(plan);
    // A key that has left its old owner does not return there, unless a process in `announce` creates it anew.
    if (this.#isAnnounceOver() && !(await move.from.owner.get(key))) return calls(homedAt(move.to, plan));
    const unlock = await this.#lock(key, move.from.owner);
    return this.#findHome(key, ttlMs).then(calls).finally(unlock);
  }

  #isAnnounceOver(): boolean {
    const { route, phase, clock, view } = this.#fleet;
    if (phase !== 'switch') return phase === 'drain';
    if (this.#announceOver?.route !== route) {
      // One view lease for the others to learn of the phase, and one for their calls to end.
      this.#announceOver = { route, at: clock.now() + 2 * (view?.stats()?.viewLeaseMs ?? Infinity) };
    }
    return clock.now() > this.#announceOver.at;
  }

  /** The lock lies beside the record, where a full Redis still takes it and no call of a router can reach it. */
  async #lock(key: string, node: Node): Promise<() => Promise<unknown>> {
    const { clock } = this.#fleet;
    const lock = `${RECORD_PREFIX}move:${createHash('sha256').update(key).digest('base64url')}`;
    const giveUpAt = clock.now() + 2 * LOCK_MS;
    for (let pauseMs = 1; clock.now() < giveUpAt; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      const lapsesAt = clock.now() + LOCK_MS;
      if (await node.put(lock, LOCKED, LOCK_MS, 'absent')) {
        return async () => clock.now() < lapsesAt && node.delete(lock, 'always').catch(() => {});
      }
      await sleep(clock, pauseMs);
    }
    throw contended(node);
  }

  async #findHome(key: string, ttlMs: number | undefined): Promise<Plan> {
    const fleet = this.#fleet;
    for (let copies = 1; ; copies++) {
      while (fleet.unready()) await fleet.unready();
      const [plan, { phase }] = [fleet.route.plan(key), fleet];
      const move = moveOf(plan);
      // Beside `drain` there are processes whose writes no longer reach the old owner, so its value may be out of date.
      if (!move || phase === 'drain') return plan;
      const { from, to } = move;
      const item = await from.owner.get(key);
      if (phase === 'announce') return homedAt(item || !(await to.owner.get(key)) ? from : to, plan);
      const leftMs = item ? ((await from.owner.ttlOf(key)) ?? ttlMs) : 0;
      if (leftMs === undefined) return homedAt(from, plan);
      if (!item || leftMs === 0 || (await carry(key, item, leftMs, move))) return homedAt(to, plan);
      if (copies === MAX_COPIES) throw contended(from.owner);
    }
  }
}

/** Copies first, so that a reader always finds the key. Takes the copy back if the original has changed or gone. */
async function carry(key: string, item: Item, ttlMs: number, { from, to }: Move): Promise<boolean> {
  const isCopied = await to.owner.put(key, item.bytes, ttlMs, 'absent', item.flags);
  if (await from.owner.delete(key, item.version)) return true;
  const copy = isCopied ? await to.owner.get(key) : undefined;
  if (copy?.bytes.equals(item.bytes)) await to.owner.delete(key, copy.version);
  return false;
}

function homedAt({ owner, targets }: Plan, plan: Plan): Plan {
  return { ...plan, owner, targets, oldHolders: NO_NODES };
}

function contended({ name }: Node): RingwayError {
  return new RingwayError('CONTENDED', `Other processes kept the key from moving off ${name}`, { node: name });
}
