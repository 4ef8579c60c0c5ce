import { callbackify } from 'node:util';
import { type Duration, messageOf, RingwayError } from '@ringway/contract';
import type { Cache } from '@ringway/core';
import { checked, positiveDuration, readOptions } from '@ringway/options';
import session, { type SessionData } from 'express-session';
import { insistOnConfirmation } from './confirmation.ts';

/** Where a `SessionStore` keeps sessions, and for how long. */
export interface SessionStoreOptions {
  /** The namespace of the cache that holds the sessions. Default `'sessions'`. */
  readonly namespace?: string | undefined;
  /** How long an idle session lasts if its cookie has no expiry. Default 1 day. */
  readonly ttl?: Duration | undefined;
}

type Callback<T> = (error: unknown, result?: T) => void;

const DAY_MS = 86_400_000;
const READERS = { namespace: checked<string>('a string', (name) => typeof name === 'string'), ttl: positiveDuration };

/**
 * A store for express-session. A node's failure is an error here, since a miss would replace the user's cookie.
 *
 * @example
 * ```ts
 * import session from 'express-session';
 * import { SessionStore } from 'ringway/session';
 *
 * const middleware = session({
 *   store: new SessionStore(cache),
 *   secret: process.env.SESSION_SECRET as string,
 *   resave: false,
 *   saveUninitialized: false,
 * });
 * ```
 */
export class SessionStore extends session.Store {
  readonly #sessions: Cache<SessionData>;
  readonly #ttlMs: number;
  /** The sessions of running requests that are known to have been in the store, and under which id. */
  readonly #stored = new WeakMap<object, string>();

  constructor(cache: Pick<Cache, 'namespace'>, options?: SessionStoreOptions) {
    super();
    const { namespace = 'sessions', ttl = DAY_MS } = readOptions(READERS, options, 'SessionStore');
    this.#ttlMs = ttl;
    // JSON is what express-session expects of a store: the cookie's toJSON gives the form that it reads back.
    this.#sessions = cache.namespace(namespace, {
      local: false,
      ignoreTransactions: true,
      trackReads: false,
      schema: false,
      classes: false,
      jitter: 0,
      staleFor: 0,
      staleIfError: 0,
      codec: 'json',
    });
  }

  override get(id: string, callback: (error: unknown, data?: SessionData | null) => void): void {
    answer(callback, async () => {
      const data = await this.#sessions.get(id, { strict: true }).catch(asUnavailable);
      if (data) this.#stored.set(data, id);
      return data ?? null;
    });
  }

  /** express-session calls this to make a request's session from what `get` gave it. */
  override createSession(
    ...given: Parameters<session.Store['createSession']>
  ): ReturnType<session.Store['createSession']> {
    const made = super.createSession(...given);
    const id = this.#stored.get(given[1]);
    if (id !== undefined) this.#stored.set(made, id);
    return made;
  }

  /**
   * Saves a session. One that was loaded, or saved before, is saved only while it exists, so that a logout stays:
   *
   *     slow request: get            save
   *     logout:            destroy
   */
  override set(id: string, data: SessionData, callback?: (error?: unknown) => void): void {
    answer(callback, async () => {
      const ttl = this.#lifeMs(data);
      const save = this.#stored.get(data) === id ? 'replace' : 'set';
      await insistOnConfirmation(
        'Saving the session',
        ttl > 0 ? this.#sessions[save](id, asJson(data), { ttl }) : this.#sessions.delete(id),
      );
      if (data instanceof session.Session) this.#stored.set(data, id);
    });
  }

  override destroy(id: string, callback?: (error?: unknown) => void): void {
    answer(callback, () => insistOnConfirmation('Destroying the session', this.#sessions.delete(id)));
  }

  /**
   * Moves the expiry of whatever is stored, and never writes `data`, which is as old as the request:
   *
   *     slow request: get                     touch
   *     other:             save or destroy
   *
   * A node that misses a touch keeps the earlier expiry, which is no reason to fail a request that changed nothing.
   */
  override touch(id: string, data: SessionData, callback?: (error?: unknown) => void): void {
    answer(callback, async () => {
      const ttl = this.#lifeMs(data);
      if (ttl <= 0) return insistOnConfirmation('Expiring the session', this.#sessions.delete(id));
      if (!(await this.#sessions.touch(id, { ttl })).touched) return;
      // A save that came between may have changed the lifetime too, as "remember me" does. Then its cookie decides.
      const stored = await this.#sessions.get(id);
      if (!stored || contentOf(stored) === contentOf(data)) return;
      const savedTtl = this.#orDefault(stored.cookie?.originalMaxAge);
      if (stored.cookie?.originalMaxAge !== data.cookie?.originalMaxAge && savedTtl > 0) {
        await this.#sessions.touch(id, { ttl: savedTtl });
      }
    });
  }

  #lifeMs({ cookie }: SessionData): number {
    // A request's cookie has the `expires` of the last save, which touches may have carried the session past.
    // express-session moves it to `originalMaxAge` from now when the response ends.
    return this.#orDefault(cookie instanceof session.Cookie ? cookie.originalMaxAge : remainingMs(cookie));
  }

  /** A cookie that lasts until the browser closes has a lifetime of `null`, `false` or `undefined`. */
  #orDefault(lifeMs: unknown): number {
    return typeof lifeMs === 'number' ? lifeMs : this.#ttlMs;
  }
}

/** One outage has one code, whether or not a probe has yet found that the node refuses connections. */
function asUnavailable(cause: unknown): never {
  if (!(cause instanceof RingwayError) || cause.code !== 'UNREACHABLE') throw cause;
  throw new RingwayError('UNAVAILABLE', cause.message, { node: cause.node, cause });
}

/** What express-session compares to decide on a save. */
function contentOf(data: SessionData): string {
  return JSON.stringify({ ...data, cookie: undefined });
}

/** For a cookie that is plain data, as when a session is copied from another store. */
function remainingMs({ expires, maxAge }: Partial<session.Cookie> = {}): number | undefined {
  return expires ? new Date(expires).getTime() - Date.now() : maxAge;
}

/** Calls back outside the promise chain, so that a callback which throws is not called a second time. */
function answer<T>(callback: Callback<T> | undefined, work: () => Promise<T>): void {
  callbackify(work)(callback ?? warnOnFailure);
}

function warnOnFailure(error: unknown): void {
  if (error) process.emitWarning(messageOf(error), 'RingwayWarning');
}

/** Like every other store, this one drops what JSON cannot hold, such as the methods of a user. The cache would refuse it. */
function asJson(data: SessionData): SessionData {
  return JSON.parse(JSON.stringify(data));
}
