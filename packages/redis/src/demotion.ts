import { type CancelTimer, networkClock, PROBE_KEY } from '@ringway/contract';
import { Command } from './command.ts';
import { replyFault } from './faults.ts';

const CHECK_EVERY_MS = 1000;

const isReadOnly = ({ message }: Error): boolean => message.startsWith('READONLY');

/** A delete of nothing, which gives whether the server takes writes, or `undefined` if its answer does not tell. */
class WriteCheck extends Command<boolean | undefined> {
  readonly #mustPass: boolean;

  constructor(resolve: (isWritable: boolean | undefined) => void, reject: (error: Error) => void, mustPass: boolean) {
    super(resolve, reject, 'del', [PROBE_KEY], () => true);
    this.#mustPass = mustPass;
  }

  override readError(error: Error): unknown {
    if (this.#mustPass && isReadOnly(error)) throw replyFault(error.message);
    return undefined;
  }
}

/**
 * Notices that a server has become a replica. Connections outlive a failover, so a process that only reads would
 * stay with the old primary though its name leads elsewhere by now. The check is a delete, which every proxy passes.
 * A server that has never taken one is a replica by the user's choice, and is left alone. A cache, which reads no
 * replica, has a `ServerCheck` instead.
 */
export class DemotionWatch {
  #wasWritable = false;
  /** Whether the last check ended its connection. */
  #isInDoubt = false;
  #isDue = false;
  #cancelTimer: CancelTimer | undefined;

  /** Told as requests leave. A check that is due goes ahead of them, so an idle store sends nothing. */
  noteUse(submit: (command: Command) => void): void {
    if (this.#cancelTimer) return;
    if (this.#isDue) this.#check(submit).catch(() => {});
    this.#isDue = true;
    const lapse = (): void => {
      this.#cancelTimer = undefined;
    };
    this.#cancelTimer = networkClock.setTimer(CHECK_EVERY_MS, lapse, { background: true });
  }

  /** Keeps a new connection from serving reads if it leads to the demoted server again. */
  async greet(submit: (command: Command) => void): Promise<void> {
    if (this.#isInDoubt) await this.#check(submit);
  }

  stop(): void {
    this.#cancelTimer?.();
  }

  async #check(submit: (command: Command) => void): Promise<void> {
    try {
      const isWritable = await new Promise<boolean | undefined>((resolve, reject) =>
        submit(new WriteCheck(resolve, reject, this.#wasWritable)),
      );
      this.#wasWritable ||= isWritable === true;
      this.#isInDoubt = false;
    } catch (error) {
      this.#isInDoubt = this.#wasWritable;
      throw error;
    }
  }
}
