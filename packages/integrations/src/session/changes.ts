import { isDeepStrictEqual } from 'node:util';
import type { SessionData } from 'express-session';

/** A session's top-level fields, each as JSON, so that a later change to a nested object does not reach it. */
export type Fields = ReadonlyMap<string, string>;

/** What is left of an identity field after a logout. Passport leaves `{}`. */
const NOBODY = [undefined, 'null', 'false', '""', '{}'];

/** express-session works `originalMaxAge` out anew from two readings of the clock, so it shrinks a little. */
const MAX_AGE_DRIFT_MS = 50;

/** Like every other store, this drops what JSON cannot hold, such as the methods of a user. */
export function fieldsOf(data: SessionData): Fields {
  const plain: object = JSON.parse(JSON.stringify(data));
  return new Map(Object.entries(plain).map(([name, value]) => [name, JSON.stringify(value)]));
}

export function toData(fields: Fields): SessionData {
  return Object.fromEntries([...fields].map(([name, json]) => [name, JSON.parse(json)])) as SessionData;
}

/** What one request has done to the session that it loaded. */
export class Changes {
  /** The fields that it has set or removed. */
  readonly #names: readonly string[];
  readonly #loaded: Fields;
  readonly #saved: Fields;
  readonly #identity: readonly string[];

  /** `renews` says that a request is saving, which moves the cookie's `expires` on whether it means to or not. */
  constructor(loaded: Fields, saved: Fields, identity: readonly string[], renews: boolean) {
    this.#loaded = loaded;
    this.#saved = saved;
    this.#identity = identity;
    this.#names = [...new Set([...loaded.keys(), ...saved.keys()])].filter((name) =>
      name === 'cookie' && renews
        ? !isSameCookie(loaded.get(name), saved.get(name))
        : loaded.get(name) !== saved.get(name),
    );
  }

  has(name: string): boolean {
    return this.#names.includes(name);
  }

  get logsOut(): boolean {
    return this.#identity.some((name) => isSomebody(this.#loaded, name) && !isSomebody(this.#saved, name));
  }

  /**
   * The stored session with these changes, or `undefined` if they belong to another user than it does now:
   *
   *     Ada's request: load                     save her basket
   *     login:               save Grace as user
   */
  applyTo(stored: Fields): Fields | undefined {
    const [loaded, saved, identity] = [this.#loaded, this.#saved, this.#identity];
    const own = identity.filter((name) => this.has(name));
    const byOthers = identity.filter((name) => ![loaded.get(name), saved.get(name)].includes(stored.get(name)));
    const isTakenOver = byOthers.some((name) => isSomebody(stored, name));
    // A logout is never dropped, even if another request has written to the user's own field meanwhile.
    if (isTakenOver) {
      const emptied = own.filter((name) => !isSomebody(saved, name));
      return this.logsOut ? this.#copy(emptied, stored) : undefined;
    }
    // After another request's logout, this one may still change other fields, but must not log anybody in again.
    if (byOthers.some((name) => isSomebody(loaded, name)) && own.some((name) => isSomebody(saved, name)))
      return undefined;
    // The next user must not be given what the last one's other requests have saved meanwhile.
    const changesUser = own.some(
      (name) => isSomebody(loaded, name) && isSomebody(saved, name) && stored.get(name) !== saved.get(name),
    );
    return changesUser ? saved : this.#copy(this.#names, stored);
  }

  #copy(names: readonly string[], stored: Fields): Fields {
    const merged = new Map(stored);
    for (const name of names) {
      const json = this.#saved.get(name);
      if (json === undefined) merged.delete(name);
      else merged.set(name, json);
    }
    return merged;
  }
}

function isSomebody(fields: Fields, name: string): boolean {
  return !NOBODY.includes(fields.get(name));
}

/** Whether only `expires` differs. */
function isSameCookie(loaded = '{}', saved = '{}'): boolean {
  if (loaded === saved) return true;
  const [before, after] = [JSON.parse(loaded), JSON.parse(saved)];
  const shrunkMs = before?.originalMaxAge - after?.originalMaxAge;
  if (!(shrunkMs >= 0 && shrunkMs < MAX_AGE_DRIFT_MS)) return false;
  const [one, other] = [before, after].map((cookie) => ({ ...cookie, expires: 0, originalMaxAge: 0 }));
  return isDeepStrictEqual(one, other);
}
