import { performance } from 'node:perf_hooks';
import { type Clock, RingwayError, SERVER_NOTE_KEY, type ServerFacts, type ServerWatcher } from '@ringway/contract';
import { Command, type Reply } from './command.ts';
import type { Session } from './driver.ts';
import { isFromCluster, isScriptFailure } from './faults.ts';
import { CHECK_SERVER, COUNT_PINGS } from './scripts.ts';
import type { ServerClock } from './server-clock.ts';

/** A connection outlives the demotion of its server, and a flush of the note. */
const CHECK_EVERY_MS = 1000;
/** A group tells of its own demotions, and a script would hold up reads while a failover pauses writes. */
const CHECK_SHARD_EVERY_MS = 60_000;
/** Behind a proxy it outlives the server itself. A shorter pause than this hides no restart: some request would fail. */
const PROXY_PAUSE_MS = 5;
/** How often a note is offered while other processes keep writing theirs first. */
const MAX_WRITES = 3;
const FIELDS = [
  'run_id',
  'role',
  'master_replid2',
  'aof_enabled',
  'uptime_in_seconds',
  'rdb_last_load_keys_loaded',
  'total_net_repl_input_bytes',
];

type Submit = (command: Command) => void;

/** The new note, with the one that it replaces. */
type Rewrite = readonly [expected: string, note: string];

export interface CheckSettings {
  readonly clock: Clock;
  readonly database: number;
  readonly submit: Submit;
  /** Set for a group's primary: gives the note's key in one of its slots. */
  readonly keyInShard?: () => string;
  readonly serverClock?: ServerClock;
}

/** A server that cannot run the script shows no identity, and is used all the same. */
class Check extends Command<Rewrite | undefined> {
  onRedirect: (() => void) | undefined;

  override readError(error: Error): unknown {
    if (this.onRedirect && isFromCluster(error.message)) return this.onRedirect();
    return isScriptFailure(error.message) ? undefined : super.readError(error);
  }
}

/**
 * Asks a server which process it is, ahead of the requests whose replies depend on that, and refuses a replica. It asks
 * inside a script, since twemproxy hangs up on INFO.
 */
export class ServerCheck {
  readonly #watcher: ServerWatcher;
  readonly #settings: CheckSettings;
  /** Each refusal of INFO would go into the server's ACL log, so a connection asks only once. */
  #hidesInfo = false;
  #isProxied = false;
  #dueAt = -Infinity;
  #usedAt = -Infinity;

  constructor(watcher: ServerWatcher, settings: CheckSettings) {
    this.#watcher = watcher;
    this.#settings = settings;
  }

  /** Resolves once the note is written, so that no snapshot holds this connection's entries without it. */
  async greet(session: Session): Promise<void> {
    const { keyInShard, serverClock } = this.#settings;
    this.#hidesInfo = false;
    serverClock?.forget();
    const [isProxied] = await Promise.all([
      !keyInShard && answersPingItself(session),
      this.#check(session.submit, session.submit),
    ]);
    this.#isProxied = isProxied && !this.#hidesInfo;
    if (!isProxied) serverClock?.trust();
    this.#usedAt = performance.now();
  }

  now(): Promise<void> {
    return this.#check(this.#settings.submit, this.#settings.submit);
  }

  /** Told as requests leave. A check that is due goes ahead of them, so an idle store sends nothing. */
  noteUse(sendFirst: Submit): void {
    const now = performance.now();
    const isDue = now >= this.#dueAt || (this.#isProxied && now - this.#usedAt >= PROXY_PAUSE_MS);
    this.#usedAt = now;
    // A check that fails ends the connection, and the requests behind it tell their callers.
    if (isDue) this.#check(sendFirst, this.#settings.submit).catch(() => {});
  }

  async #check(first: Submit, later: Submit): Promise<void> {
    let rewrite = await this.#ask(first, ['', '']);
    for (let writes = 0; rewrite && writes < MAX_WRITES; writes++) rewrite = await this.#ask(later, rewrite);
  }

  #ask(submit: Submit, rewrite: Rewrite): Promise<Rewrite | undefined> {
    const { clock, database, keyInShard, serverClock } = this.#settings;
    this.#dueAt = performance.now() + (keyInShard ? CHECK_SHARD_EVERY_MS : CHECK_EVERY_MS);
    const askedAt = clock.now();
    const fields = this.#hidesInfo ? [] : [`db${database}`, ...FIELDS];
    const args = [CHECK_SERVER, '1', keyInShard?.() ?? SERVER_NOTE_KEY, ...rewrite, ...fields];
    const decode = (reply: Reply): Rewrite | undefined => {
      serverClock?.note(timeIn(reply));
      const facts = factsIn(reply, askedAt, keyInShard !== undefined);
      this.#hidesInfo = !facts;
      const note = facts && this.#watcher(facts);
      return facts && note ? [facts.note, note] : undefined;
    };
    return new Promise((resolve, reject) => {
      const check = new Check(resolve, reject, 'eval', args, decode);
      // A cluster's node serves no key for two seconds after it restarts, so the next requests are checked again.
      if (keyInShard) check.onRedirect = this.#makeDue;
      submit(check);
    });
  }

  readonly #makeDue = (): void => {
    this.#dueAt = -Infinity;
  };
}

/** `undefined` if the server does not say which process it is. */
function factsIn(reply: Reply, askedAt: number, isInGroup: boolean): ServerFacts | undefined {
  const [writeError = '', note = '', , , keys, ...fields] = Array.isArray(reply) ? reply.map(String) : [];
  const [process, role, promotion = '', aof, uptime, loadedKeys, replicatedBytes] = fields;
  if (!isInGroup && (role === 'slave' || role === 'replica' || /\bREADONLY\b/.test(writeError))) {
    const message = 'the server is a replica, which may still hold what its primary has deleted. List the primary';
    throw new RingwayError('MISCONFIGURED', message);
  }
  if (!process) return undefined;
  // A group's writes wait for its replicas, so only a primary that took its keys from a snapshot can have lost any.
  const isFromSnapshot = Number(loadedKeys) > 0 && replicatedBytes === '0';
  return {
    process,
    promotion: isInGroup || /^0*$/.test(promotion) ? '' : promotion,
    isDurable: aof === '1' || (isInGroup && !isFromSnapshot),
    isEmpty: !keys,
    uptimeMs: uptime ? 1000 * Number(uptime) : Infinity,
    time: timeIn(reply) ?? askedAt,
    askedAt,
    note,
  };
}

function timeIn(reply: Reply): number | undefined {
  const [seconds, micros] = Array.isArray(reply) ? reply.slice(2, 4).map(String) : [];
  return seconds ? 1000 * Number(seconds) + Math.floor(Number(micros) / 1000) : undefined;
}

/** Whether a PING is answered without the server counting it, as by twemproxy and Envoy. They hang up on plainer questions. */
async function answersPingItself({ inquire }: Session): Promise<boolean> {
  const count = (): Promise<Reply> => inquire('eval', COUNT_PINGS, '1', SERVER_NOTE_KEY);
  const [before, pong, after] = await Promise.all([count(), inquire('ping'), count()]);
  return Buffer.isBuffer(pong) && String(before) === String(after);
}
