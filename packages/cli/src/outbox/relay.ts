import { setTimeout as sleep } from 'node:timers/promises';
import { RingwayError } from '@ringway/contract';
import { finiteDuration } from '@ringway/options';
import { type Relay, type RelayStats, startRelay } from '@ringway/postgres';
import { type Context, EXIT, type ExitCode } from '../command.ts';
import {
  type Application,
  type ApplicationFlags,
  openCache,
  readApplication,
  refuseMemory,
} from '../fleet/application.ts';
import { onlyUrl } from '../fleet/arguments.ts';
import { checkListeners } from '../fleet/listeners.ts';
import { listServers } from '../fleet/servers.ts';
import { counted } from '../terminal/figures.ts';
import type { Warning } from '../terminal/terminal.ts';
import { UsageError } from '../usage-error.ts';
import { describeBacklog, HOW_TO_INSTALL } from './backlog.ts';
import { chooseDatabase, type DatabaseFlags, isDatabaseUrl, openPool } from './database.ts';
import { RelayLog } from './log.ts';

const LEAST_PAUSE_MS = 10;
const MOST_PAUSE_MS = 24 * 3_600_000;
/** The root may have a filter, like any namespace. An add goes by the size of the block that it finds, so any size serves. */
const ANY_FILTER = { filter: { capacity: 1 } };

export interface RelayFlags extends ApplicationFlags, DatabaseFlags {
  readonly pollInterval?: string;
  readonly reportEvery?: string;
}

/** Runs a relay for every namespace, until the process is asked to stop. */
export async function relay(args: readonly string[], flags: RelayFlags, context: Context): Promise<ExitCode> {
  const cacheArgs = args.filter((arg) => !isDatabaseUrl(arg));
  const url = onlyUrl(cacheArgs, 'Give the database with --database', context);
  const database = chooseDatabase([...args.filter(isDatabaseUrl), flags.database], context);
  const pollInterval = readPause(flags.pollInterval ?? '1s', '--poll-interval');
  const reportEveryMs = readPause(flags.reportEvery ?? '1m', '--report-every');
  const application = await readApplication(url, flags, context, ANY_FILTER);
  refuseMemory(application.configuration);
  const log = new RelayLog(context.terminal);
  const pool = await openPool(database);
  const stopping = context.stopSignal();
  for (const { code, message } of await checkAim(application, flags)) log.warn(code, message);
  const cache = await openCache(application, log.onError);
  try {
    const options = { outbox: flags.outbox, openByName: true, pollInterval, onError: log.onError };
    const running = await startRelay(cache, pool, options).catch(withRemedy);
    const hasBus = application.configuration.settings.bus !== undefined;
    log.tell('started', { bus: hasBus }, `Relaying.${hasBus ? '' : ' No bus was given, so local tiers are not told.'}`);
    await reportUntil(stopping, running, reportEveryMs, log);
    await running.stop();
    const stats = running.stats();
    log.tell('stopped', stats, `Stopped. ${describeWork(stats)}`);
    return EXIT.ok;
  } finally {
    await Promise.all([cache.close(), pool.end()]);
  }
}

function readPause(text: string, flag: string): number {
  const pauseMs = finiteDuration(text, flag);
  if (pauseMs < LEAST_PAUSE_MS || pauseMs > MOST_PAUSE_MS) throw new UsageError(`${flag} must be from 10ms to 1d`);
  return pauseMs;
}

/** Unlike a purge, a relay may be the first process to start, and so have to wait for discovery. */
async function checkAim(application: Application, flags: RelayFlags): Promise<Warning[]> {
  const { configuration } = application;
  if (configuration.settings.discover) return [];
  return checkListeners(application, await listServers(configuration, flags));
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
