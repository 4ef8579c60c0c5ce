import { performance } from 'node:perf_hooks';
import { type Clock, RingwayError, SERVER_NOTE_KEY, type ServerFacts, type ServerWatcher } from '@ringway/contract';
import { Command, type Reply } from './command.ts';
import type { Session } from './driver.ts';
import { isScriptFailure } from './faults.ts';
import { CHECK_SERVER, COUNT_PINGS } from './scripts.ts';

/** A connection outlives the demotion of its server, and a flush of the note. */
const CHECK_EVERY_MS = 1000;
/** Behind a proxy it outlives the server itself. A shorter pause than this hides no restart: some request would fail. */
const PROXY_PAUSE_MS = 5;
/** How often a note is offered while other processes keep writing theirs first. */
const MAX_WRITES = 3;
const FIELDS = ['run_id', 'role', 'master_replid2', 'aof_enabled', 'uptime_in_seconds'];

type Submit = (command: Command) => void;

/** The new note, with the one that it replaces. */
type Rewrite = readonly [expected: string, note: string];

/** A server that cannot run the script shows no identity, and is used all the same. */
class Check extends Command<Rewrite | undefined> {
  override readError(error: Error): unknown {
    return isScriptFailure(error.message) ? undefined : super.readError(error);
  }
}

/**
 * Asks a server which process it is, ahead of the requests whose replies depend on that, and refuses a replica. It asks
 * inside a script, since twemproxy hangs up on INFO.
 */
export class ServerCheck {
  readonly #watcher: ServerWatcher;
  readonly #clock: Clock;
  readonly #fields: readonly string[];
  readonly #submit: Submit;
  /** Each refusal of INFO would go into the server's ACL log, so a connection asks only once. */
  #hidesInfo = false;
  #isProxied = false;
  #checkedAt = -Infinity;
  #usedAt = -Infinity;

  constructor(watcher: ServerWatcher, clock: Clock, database: number, submit: Submit) {
    this.#watcher = watcher;
    this.#clock = clock;
    this.#fields = [...FIELDS, `db${database}`];
    this.#submit = submit;
  }

  /** Resolves once the note is written, so that no snapshot holds this connection's entries without it. */
  async greet(session: Session): Promise<void> {
    this.#hidesInfo = false;
    const [isProxied] = await Promise.all([answersPingItself(session), this.#check(session.submit, session.submit)]);
    this.#isProxied = isProxied && !this.#hidesInfo;
    this.#usedAt = performance.now();
  }

  now(): Promise<void> {
    return this.#check(this.#submit, this.#submit);
  }

  /** Told as requests leave. A check that is due goes ahead of them, so an idle store sends nothing. */
  noteUse(sendFirst: Submit): void {
    const now = performance.now();
    const isDue = now - this.#checkedAt >= CHECK_EVERY_MS || (this.#isProxied && now - this.#usedAt >= PROXY_PAUSE_MS);
    this.#usedAt = now;
    // A check that fails ends the connection, and the requests behind it tell their callers.
    if (isDue) this.#check(sendFirst, this.#submit).catch(() => {});
  }

  async #check(first: Submit, later: Submit): Promise<void> {
    let rewrite = await this.#ask(first, ['', '']);
    for (let writes = 0; rewrite && writes < MAX_WRITES; writes++) rewrite = await this.#ask(later, rewrite);
  }

  #ask(submit: Submit, rewrite: Rewrite): Promise<Rewrite | undefined> {
    this.#checkedAt = performance.now();
    const askedAt = this.#clock.now();
    const args = [CHECK_SERVER, '1', SERVER_NOTE_KEY, ...rewrite, ...(this.#hidesInfo ? [] : this.#fields)];
    const decode = (reply: Reply): Rewrite | undefined => {
      const facts = factsIn(reply, askedAt);
      this.#hidesInfo = !facts;
      const note = facts && this.#watcher(facts);
      return facts && note ? [facts.note, note] : undefined;
    };
    return new Promise((resolve, reject) => submit(new Check(resolve, reject, 'eval', args, decode)));
  }
}

/** `undefined` if the server does not say which process it is. */
function factsIn(reply: Reply, askedAt: number): ServerFacts | undefined {
  const texts = Array.isArray(reply) ? reply.map(String) : [];
  const [writeError = '', note = '', seconds, micros, process, role, promotion = '', aof, uptime, keys] = texts;
  if (role === 'slave' || role === 'replica' || /\bREADONLY\b/.test(writeError)) {
    const message = 'the server is a replica, which may still hold what its primary has deleted. List the primary';
    throw new RingwayError('MISCONFIGURED', message);
  }
  if (!process) return undefined;
  return {
    process,
    promotion: /^0*$/.test(promotion) ? '' : promotion,
    isDurable: aof === '1',
    isEmpty: !keys,
    uptimeMs: uptime ? 1000 * Number(uptime) : Infinity,
    time: seconds ? 1000 * Number(seconds) + Math.floor(Number(micros) / 1000) : askedAt,
    askedAt,
    note,
  };
}

/** Whether a PING is answered without the server counting it, as by twemproxy and Envoy. They hang up on plainer questions. */
async function answersPingItself({ inquire }: Session): Promise<boolean> {
  const count = (): Promise<Reply> => inquire('eval', COUNT_PINGS, '1', SERVER_NOTE_KEY);
  const [before, pong, after] = await Promise.all([count(), inquire('ping'), count()]);
  return Buffer.isBuffer(pong) && String(before) === String(after);
}
