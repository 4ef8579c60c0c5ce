import { setTimeout as sleep } from 'node:timers/promises';
import { RingwayError } from '@ringway/contract';
import { ANY_FILTER } from '@ringway/options';
import { type Relay, type RelayStats, startRelay } from '@ringway/postgres';
import { openCache } from '@ringway/wiring';
import type { Context } from '../command.ts';
import { type ApplicationFlags, readApplication } from '../fleet/application.ts';
import { onlyUrl } from '../fleet/arguments.ts';
import { checkListeners } from '../fleet/listeners.ts';
import { listServers } from '../fleet/servers.ts';
import { readPause } from '../input/pause.ts';
import { counted } from '../terminal/figures.ts';
import { describeBacklog, HOW_TO_INSTALL } from './backlog.ts';
import { chooseDatabase, type DatabaseFlags, isDatabaseUrl, openPool } from './database.ts';
import { RelayLog } from './log.ts';

const LEAST_PAUSE_MS = 10;
const STOP_SIGNALS = ['SIGTERM', 'SIGINT'] as const;

export interface RelayFlags extends ApplicationFlags, DatabaseFlags {
  readonly pollInterval?: string;
  readonly reportEvery?: string;
}

/** Runs a relay for every namespace, until the process is asked to stop. */
export async function relay(args: readonly string[], flags: RelayFlags, context: Context): Promise<void> {
  const cacheArgs = args.filter((arg) => !isDatabaseUrl(arg));
  const url = onlyUrl(cacheArgs, 'Give the database with --database', context);
  const database = chooseDatabase([...args.filter(isDatabaseUrl), flags.database], context);
  const pollInterval = readPause(flags.pollInterval ?? '1s', '--poll-interval', LEAST_PAUSE_MS);
  const reportEveryMs = readPause(flags.reportEvery ?? '1m', '--report-every', LEAST_PAUSE_MS);
  // The root may have a filter, like any namespace.
  const configuration = await readApplication(url, flags, context, ANY_FILTER);
  const log = new RelayLog(context.terminal);
  const pool = await openPool(database);
  const stopping = stopSignalOf(context);
  // Unlike a purge, a relay may be the first process to start, and so have to wait for discovery.
  if (!configuration.settings.discover) {
    const servers = await listServers(configuration);
    for (const { code, message } of await checkListeners(configuration, servers)) log.warn(code, message);
  }
  const cache = await openCache(configuration, true);
  cache.on('error', log.onError);
  try {
    const options = { outbox: flags.outbox, openByName: true, pollInterval, onError: log.onError };
    const running = await startRelay(cache, pool, options).catch(withRemedy);
    const hasBus = configuration.settings.bus !== undefined;
    log.tell('started', { bus: hasBus }, `Relaying.${hasBus ? '' : ' No bus was given, so local tiers are not told.'}`);
    await reportUntil(stopping, running, reportEveryMs, log);
    await running.stop();
    const stats = running.stats();
    log.tell('stopped', stats, `Stopped. ${describeWork(stats)}`);
  } finally {
    await Promise.all([cache.close(), pool.end()]);
  }
}

/** Takes over the first SIGTERM or SIGINT from now on, and aborts on it. A second one ends the process. */
function stopSignalOf({ io }: Context): AbortSignal {
  const controller = new AbortController();
  function stop(): void {
    for (const signal of STOP_SIGNALS) io.off(signal, stop);
    controller.abort();
  }
  for (const signal of STOP_SIGNALS) io.on(signal, stop);
  return controller.signal;
}

function withRemedy(thrown: unknown): never {
  if (!(thrown instanceof RingwayError) || thrown.code !== 'MISCONFIGURED') throw thrown;
  throw new RingwayError(thrown.code, `${thrown.message}. ${HOW_TO_INSTALL}`);
}

async function reportUntil(signal: AbortSignal, running: Relay, everyMs: number, log: RelayLog): Promise<void> {
  while (!signal.aborted) {
    const backlog = await running.backlog().catch(log.onError);
    const stats = running.stats();
    const waiting = backlog ? describeBacklog(backlog) : 'The backlog cannot be read.';
    log.tell('report', { ...stats, backlog }, `${describeWork(stats)} ${waiting}`);
    await sleep(everyMs, undefined, { signal }).catch(() => {});
  }
}

function describeWork({ keys, tags, errors }: RelayStats): string {
  const failures = errors === 0 ? '' : `, with ${counted(errors, 'error')}`;
  return `Invalidated ${counted(keys, 'key')} and ${counted(tags, 'tag')} since the start${failures}.`;
}
