import { networkClock, RingwayError, sleep } from '@ringway/contract';
import type { NodeStats } from '../node/node.ts';
import type { Fleet } from './fleet.ts';

const LIMIT_MS = 5000;
const PAUSE_MS = 100;

/** The invalidations that still wait for a node, and those that were given up. */
type Debt = Pick<NodeStats, 'deferred' | 'dropped'>;

/** Those that have owed a delete, and so must be asked before the process ends. They share one listener. */
const debtors = new Set<LastDeletes>();

function beforeExit(): void {
  for (const debtor of debtors) void debtor.exit();
}

/**
 * Goes on sending the deletes that a fleet owes, when it is closed or its process has nothing else to do. A job that
 * wrote during a short outage would otherwise take them with it, and leave the old values to everyone else.
 */
export class LastDeletes {
  readonly #fleet: Fleet;
  #isStopped = false;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  readonly onOwed = (): void => {
    if (this.#isStopped) return;
    if (debtors.size === 0) process.on('beforeExit', beforeExit);
    debtors.add(this);
  };

  /** Tries at least once, and gives what is left. It waits in real time, so that a fleet on a manual clock closes too. */
  async send(limitMs = LIMIT_MS): Promise<Debt> {
    let isOver = limitMs === 0;
    const cancel = networkClock.setTimer(Math.min(limitMs, LIMIT_MS), () => {
      isOver = true;
    });
    let debt = await this.#fleet.flushDeferred();
    while (debt.deferred > 0 && !isOver) {
      await sleep(networkClock, PAUSE_MS);
      debt = await this.#fleet.flushDeferred();
    }
    cancel();
    return debt;
  }

  /** It closes the fleet afterwards, or the connection to a node that has returned would keep the process alive. */
  async exit(): Promise<void> {
    const fleet = this.#fleet;
    if (fleet.stats().nodes.every(({ deferred }) => deferred === 0)) return;
    this.stop();
    const { deferred, dropped } = await this.send();
    await fleet.close();
    if (deferred + dropped === 0) return;
    const message = `The process ends with ${deferred + dropped} of its invalidations unconfirmed, so others may read the old values`;
    fleet.events.alert(new RingwayError('UNAVAILABLE', `${message}. To wait longer for a node, call whenConfirmed`));
  }

  stop(): void {
    this.#isStopped = true;
    if (debtors.delete(this) && debtors.size === 0) process.off('beforeExit', beforeExit);
  }
}
