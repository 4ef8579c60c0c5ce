import type { CancelTimer, Clock, ErrorCode, RingwayError } from '@ringway/contract';
import type { NodeState } from '../events.ts';

/** Failures that concern one request and say nothing about the node. */
const HARMLESS: ReadonlySet<ErrorCode> = new Set(['REFUSED', 'OVERLOADED', 'VALUE_TOO_LARGE', 'CLOSED']);

/** Failures that a second try would only repeat. */
const DECISIVE: ReadonlySet<ErrorCode> = new Set(['UNREACHABLE', 'AUTH_FAILED', 'MISCONFIGURED']);

/** A node that is owed deletes is probed this many times as often, since other processes may already read it. */
const OWED_SPEEDUP = 5;

export function isNodeFault(error: RingwayError): boolean {
  return !error.keyOnly && !HARMLESS.has(error.code);
}

export function isDecisive(error: RingwayError): boolean {
  return DECISIVE.has(error.code);
}

export interface HealthSettings {
  readonly clock: Clock;
  readonly probeIntervalMs: number;
  /** How long a node that was down waits, after taking its deferred deletes, before it serves reads. */
  readonly holdOffMs: number;
}

/** What `Health` asks of its node. `probe` and `replay` reject with a `RingwayError`. `replay` may leave some deletes. */
export interface Patient {
  probe(): Promise<void>;
  replay(): Promise<void>;
  isOwedDeletes(): boolean;
  changed(state: NodeState, previous: NodeState, error: RingwayError | undefined): void;
}

/**
 * One node's state machine. A first fault makes it suspect and probes it at once; a second in a row marks it down.
 * Either way it is sent its deferred deletes before it serves another read. A delete that fails through no fault
 * of the node changes no state, and is sent again until it is taken.
 */
export class Health {
  state: NodeState = 'up';
  /** Whether the node has answered since its last fault. It takes writes from then on, so its queue can run dry. */
  answering = true;
  lastFault: RingwayError | undefined;
  readonly #patient: Patient;
  readonly #settings: HealthSettings;
  /** Counts recoveries, so that one which a new fault has overtaken goes no further. */
  #round = 0;
  #cancelTimer: CancelTimer | undefined;
  #cancelCatchUp: CancelTimer | undefined;
  #stopped = false;

  constructor(patient: Patient, settings: HealthSettings) {
    this.#patient = patient;
    this.#settings = settings;
  }

  fault(error: RingwayError): void {
    // Requests in flight fail together; they count as one fault.
    if (!this.answering || this.#stopped) return;
    if (this.state === 'up' && !isDecisive(error)) {
      this.#setBack('suspect', error);
      void this.#recover();
    } else {
      this.#markDown(error, 0);
    }
  }

  /** Replays soon, and again for as long as the node answers and is owed deletes. */
  catchUp(): void {
    if (this.#cancelCatchUp || this.#stopped || !this.answering || !this.#patient.isOwedDeletes()) return;
    const { clock, probeIntervalMs } = this.#settings;
    const replay = async (): Promise<void> => {
      const round = this.#round;
      try {
        if (this.answering) await this.#patient.replay();
      } catch (error) {
        if (round === this.#round) this.fault(error as RingwayError);
      }
      this.#cancelCatchUp = undefined;
      this.catchUp();
    };
    this.#cancelCatchUp = clock.setTimer(probeIntervalMs / OWED_SPEEDUP, () => void replay(), { background: true });
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelCatchUp?.();
    this.#round++;
    this.#cancelTimer?.();
  }

  async #recover(): Promise<void> {
    const { clock, holdOffMs, probeIntervalMs } = this.#settings;
    const round = this.#round;
    const startedAt = clock.now();
    try {
      await this.#patient.probe();
      if (round !== this.#round) return;
      this.answering = true;
      if (this.state === 'down' && holdOffMs > 0) this.#enter('recovering');
      await this.#patient.replay();
    } catch (thrown) {
      if (round !== this.#round) return;
      const error = thrown as RingwayError;
      if (isNodeFault(error)) this.#markDown(error, clock.now() - startedAt);
      else this.#after(probeIntervalMs / OWED_SPEEDUP, () => void this.#recover());
      return;
    }
    if (round !== this.#round) return;
    this.catchUp();
    if (this.state === 'recovering') this.#after(holdOffMs, () => this.#enter('up'));
    else this.#enter('up');
  }

  #markDown(error: RingwayError, spentMs: number): void {
    this.#setBack('down', error);
    const intervalMs = this.#settings.probeIntervalMs / (this.#patient.isOwedDeletes() ? OWED_SPEEDUP : 1);
    this.#after(intervalMs - Math.min(Math.max(spentMs, 0), intervalMs), () => void this.#recover());
  }

  #setBack(state: NodeState, error: RingwayError): void {
    this.#round++;
    this.#cancelTimer?.();
    this.answering = false;
    this.lastFault = error;
    this.#enter(state, error);
  }

  #after(delayMs: number, task: () => void): void {
    if (!this.#stopped) this.#cancelTimer = this.#settings.clock.setTimer(delayMs, task, { background: true });
  }

  #enter(state: NodeState, error?: RingwayError): void {
    const previous = this.state;
    this.state = state;
    if (state !== previous) this.#patient.changed(state, previous, error);
  }
}
