import type { NodeAddress, StoreSettings } from '@ringway/contract';
import type { Session } from './driver.ts';
import { CONDITIONAL_PUTS, TIMED_PUTS } from './folds.ts';
import { PROBE_KEYS } from './greeting.ts';
import { RedisPipeline } from './redis-pipeline.ts';

/** A process is busy enough to gain by folding once a write to the socket has this many puts by script. */
const WORTHWHILE_PUTS = 8;
const FOLDS = [CONDITIONAL_PUTS, TIMED_PUTS];

/**
 * Lets a busy connection fold its puts by script, if the address leads straight to one server. A proxy sends a script
 * to the server of its first key, where the other keys are not. It may also hang up on the question, so that is asked
 * on a connection of its own.
 */
export function foldPutsIfDirect(session: Session, address: NodeAddress, settings: StoreSettings): void {
  let hasAsked = false;
  session.onWrite((commands) => {
    if (hasAsked || commands.length < WORTHWHILE_PUTS) return;
    if (commands.filter((command) => FOLDS.some((fold) => fold.takes(command))).length < WORTHWHILE_PUTS) return;
    hasAsked = true;
    void isDirect(session, address, settings).then((direct) => {
      if (direct) for (const fold of FOLDS) session.fold(fold);
    });
  });
}

/** Whether the server sees this process's own port, and lets a script have any two keys. */
async function isDirect({ socket }: Session, address: NodeAddress, settings: StoreSettings): Promise<boolean> {
  let ownPort: number | undefined;
  const prepare = async (session: Session): Promise<void> => {
    ownPort = session.socket.localPort;
  };
  const pipeline = new RedisPipeline(address, settings, { prepare });
  const { ask } = pipeline;
  const close = (): void => pipeline.close();
  socket.once('close', close);
  try {
    const [client] = await Promise.all([ask('client', 'info'), ask('eval', 'return 1', '2', ...PROBE_KEYS)]);
    const seenPort = /\baddr=\S*:(\d+) /.exec(String(client))?.[1];
    return Number(seenPort) === ownPort;
  } catch {
    return false;
  } finally {
    socket.off('close', close);
    close();
  }
}
