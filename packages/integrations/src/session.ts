import { callbackify } from 'node:util';
import { type Duration, describeThrown, RingwayError } from '@ringway/contract';
import { type AdapterCalls, adapterCallsOf, type Cache, type Timed } from '@ringway/core';
import { checked, positiveDuration, readOptions } from '@ringway/options';
import session, { type SessionData } from 'express-session';
import { insistOnConfirmation } from './confirmation.ts';
import { Changes, type Fields, fieldsOf, toData } from './session/changes.ts';

/** Where a `SessionStore` keeps sessions, and for how long. */
export interface SessionStoreOptions {
  /** The namespace of the cache that holds the sessions. Default `'sessions'`. */
  readonly namespace?: string | undefined;
  /** How long an idle session lasts if its cookie has no expiry. Default 1 day. */
  readonly ttl?: Duration | undefined;
  /**
   * The top-level fields that say whose session it is. A save is dropped if another request has put a different user
   * there since the session was loaded. Default `['passport', 'user', 'userId']`.
   */
  readonly identity?: string | readonly string[] | undefined;
}

type Callback<T> = (error: unknown, result?: T) => void;

/** A session as a request or a job last loaded or saved it. */
interface Known {
  readonly id: string;
  fields: Fields;
}

const DAY_MS = 86_400_000;
const IDENTITY = ['passport', 'user', 'userId'];
const READERS = {
  namespace: checked<string>('a string', (name) => typeof name === 'string'),
  ttl: positiveDuration,
  identity: checked<string | readonly string[]>("a field's name, or a list of them", (names) =>
    [names].flat().every((name) => typeof name === 'string'),
  ),
};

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
  readonly #calls: AdapterCalls<SessionData>;
  readonly #ttlMs: number;
  readonly #identity: readonly string[];
  /** By the session's object, and by its cookie, which a copy such as `{ ...session }` shares. */
  readonly #known = new WeakMap<object, Known>();
  /** The last save in each session's line. Saves of one process would otherwise keep undoing each other's tries. */
  readonly #saving = new Map<string, Promise<void>>();

  constructor(cache: Pick<Cache, 'namespace'>, options?: SessionStoreOptions) {
    super();
    const { namespace = 'sessions', ttl = DAY_MS, identity = IDENTITY } = readOptions(READERS, options, 'SessionStore');
    this.#ttlMs = ttl;
    this.#identity = [identity].flat();
    // JSON is what express-session expects of a store: the cookie's toJSON gives the form that it reads back.
    this.#sessions = cache.namespace(namespace, {
      sessions: true,
      ignoreTransactions: true,
      trackReads: false,
      schema: false,
      classes: false,
      jitter: 0,
      staleFor: 0,
      staleIfError: 0,
      codec: 'json',
    });
    this.#calls = adapterCallsOf(this.#sessions);
  }

  override get(id: string, callback: (error: unknown, data?: SessionData | null) => void): void {
    answer(callback, async () => {
      await this.#saving.get(id);
      const stored = await this.#calls.get(id, true).catch(asUnavailable);
      if (!stored) return null;
      const data = withCurrentExpiry(stored);
      this.#remember(data, { id, fields: fieldsOf(data) });
      return data;
    });
  }

  /** express-session calls this to make a request's session from what `get` gave it. */
  override createSession(
    ...given: Parameters<session.Store['createSession']>
  ): ReturnType<session.Store['createSession']> {
    const known = this.#knownAs(given[1]);
    const made = super.createSession(...given);
    if (known) {
      // The Cookie class adds its defaults, which are no change by the request.
      known.fields = new Map(known.fields).set('cookie', JSON.stringify(made.cookie));
      this.#remember(made, known);
    }
    return made;
  }

  /** Stores a new session. Of one that was loaded or saved before, it writes only the fields that have changed since. */
  override set(id: string, data: SessionData, callback?: (error?: unknown) => void): void {
    answer(callback, async () => {
      const fields = fieldsOf(data);
      const ttl = this.#lifeMs(data);
      const known = this.#knownAs(data);
      if (known?.id === id) return this.#inLine(id, () => this.#saveChanges(known, fields, ttl, isRequests(data)));
      const saved = ttl > 0 ? this.#sessions.set(id, toData(fields), { ttl }) : this.#sessions.delete(id);
      await insistOnConfirmation('Saving the session', saved);
      if (data instanceof session.Session) this.#remember(data, { id, fields });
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
      const ttl = this.#lifeMs(data, this.#hasLoadedCookie(id, data));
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

  /**
   * The changes go into whatever is stored by then, and nowhere if that is nothing, so that a logout stays:
   *
   *     slow request: get            save
   *     logout:            destroy
   */
  async #saveChanges(known: Known, fields: Fields, ttl: number, renews: boolean): Promise<void> {
    const changes = new Changes(known.fields, fields, this.#identity, renews);
    let isDropped = false;
    const merge = (stored: Timed<SessionData>): Timed<SessionData> | undefined => {
      const merged = changes.applyTo(fieldsOf(stored.value));
      isDropped = !merged;
      if (!merged) return undefined;
      const value = toData(merged);
      if (changes.has('cookie')) return { value, ttlMs: ttl };
      // Another request may have changed the lifetime, as "remember me" does. A job's save leaves the time that is left.
      return { value, ttlMs: renews ? this.#orDefault(value.cookie?.originalMaxAge) : stored.ttlMs };
    };
    const saved = this.#calls.revise(known.id, merge).catch(async (error: unknown) => {
      // Like `destroy`, a logout must take effect when the node returns.
      if (changes.logsOut && (error as RingwayError).code !== 'CONTENDED') await this.#sessions.delete(known.id);
      return asUnavailable(error);
    });
    await insistOnConfirmation('Saving the session', saved);
    if (!isDropped) known.fields = fields;
  }

  #inLine(id: string, save: () => Promise<void>): Promise<void> {
    const saved = this.#saving.get(id)?.then(save) ?? save();
    const leave = (): void => {
      if (this.#saving.get(id) === last) this.#saving.delete(id);
    };
    const last = saved.then(leave, leave);
    this.#saving.set(id, last);
    return saved;
  }

  #remember(data: SessionData, known: Known): void {
    this.#known.set(data, known);
    if (data.cookie && typeof data.cookie === 'object') this.#known.set(data.cookie, known);
  }

  #knownAs(data: SessionData): Known | undefined {
    return this.#known.get(data) ?? this.#known.get(data.cookie);
  }

  #hasLoadedCookie(id: string, data: SessionData): boolean {
    const known = this.#knownAs(data);
    const isSame = known?.id === id && known.fields.get('cookie') === JSON.stringify(data.cookie);
    return isSame && typeof data.cookie?.originalMaxAge === 'number';
  }

  /** The `expires` of a cookie that was loaded says nothing, since other requests may have kept the session alive. */
  #lifeMs(data: SessionData, isAsLoaded = false): number {
    return this.#orDefault(isRequests(data) || isAsLoaded ? data.cookie.originalMaxAge : remainingMs(data.cookie));
  }

  /** A cookie that lasts until the browser closes has a lifetime of `null`, `false` or `undefined`. */
  #orDefault(lifeMs: unknown): number {
    return typeof lifeMs === 'number' ? lifeMs : this.#ttlMs;
  }
}

/** Whether express-session made the session. It moves `expires` to `originalMaxAge` from now when the response ends. */
function isRequests({ cookie }: SessionData): boolean {
  return cookie instanceof session.Cookie;
}

/** A touch moves the entry's expiry and leaves its contents alone, so the stored `expires` may lie in the past. */
function withCurrentExpiry({ value, ttlMs }: Timed<SessionData>): SessionData {
  if (!value.cookie?.expires || ttlMs === Infinity) return value;
  const expiresAt = Date.now() + ttlMs;
  // An entry's life starts a moment after its cookie's, and a cookie's date is good only to the second.
  const hasMoved = Math.abs(expiresAt - new Date(value.cookie.expires).getTime()) > Math.min(ttlMs / 20, 1000);
  return hasMoved
    ? { ...value, cookie: Object.assign(value.cookie, { expires: new Date(expiresAt).toISOString() }) }
    : value;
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
  if (error) process.emitWarning(describeThrown(error), 'RingwayWarning');
}
