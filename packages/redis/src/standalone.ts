import type { NodeAddress, ServerWatcher, StoreSettings, TimedStore, WatchedStore } from '@ringway/contract';
import type { Command } from './command.ts';
import { DemotionWatch } from './demotion.ts';
import { foldPutsIfDirect } from './directness.ts';
import type { Session } from './driver.ts';
import { READS } from './folds.ts';
import { probeFolding, selectDatabase } from './greeting.ts';
import { RedisPipeline } from './redis-pipeline.ts';
import { ServerCheck } from './server-check.ts';
import { ServerClock } from './server-clock.ts';
import { RedisStore } from './store.ts';

/** A store on one Redis or Valkey server, through ioredis. */
export function createRedisStore(address: NodeAddress, settings: StoreSettings): WatchedStore & TimedStore {
  const demotion = new DemotionWatch();
  const serverClock = new ServerClock(settings.timeoutMs);
  let check: ServerCheck | undefined;
  let latest: Session | undefined;
  const prepare = async (session: Session): Promise<void> => {
    latest = session;
    session.onWrite(serverClock.stamp);
    await selectDatabase(session.ask, address);
    // The check shares the probe's round trip, but the probe says better what is wrong with a cluster node.
    const probed = probeFolding(session, address);
    const checked = check?.greet(session);
    checked?.catch(() => {});
    if (await probed) {
      session.fold(READS);
      foldPutsIfDirect(session, address, settings);
    }
    await (checked ?? demotion.greet(session.submit));
  };
  const onFlush = (sendFirst: (command: Command) => void): void => {
    if (settings.client) (check ?? demotion).noteUse(sendFirst);
  };
  const onEnd = (_reason: unknown, unanswered: readonly Command[]): void => {
    store.doubtScripts();
    serverClock.noteLost(unanswered);
  };
  const pipeline = new RedisPipeline(address, settings, { prepare, onFlush, onEnd });
  const submit = pipeline.send;
  const store: RedisStore = new RedisStore(settings, {
    submit,
    takesMget: (keyCount) => pipeline.takesInBulk(keyCount) && latest?.folds(READS) === true,
    isClosed: () => pipeline.closed,
    close() {
      demotion.stop();
      pipeline.close();
    },
  });
  return Object.assign(store, {
    keepsTime: () => serverClock.isKnown,
    putInTime: (key: string, bytes: Buffer, ttlMs: number) => store.sendTimedPut(key, bytes, ttlMs),
    outlastPut: (bytes: Buffer) => serverClock.outlastPut(bytes),
    watchServer(watcher: ServerWatcher) {
      check = new ServerCheck(watcher, { clock: settings.clock, database: address.database, submit, serverClock });
    },
    async checkServer() {
      // A new connection is checked in its greeting.
      if (pipeline.ready) await check?.now();
    },
  });
}
