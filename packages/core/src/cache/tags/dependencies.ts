import { type Entry, Kind, type Token, tokenBytes } from '../entry/entry.ts';
import { isNamed, markKey, TokenPrefix } from '../entry/keyspace.ts';
import type { Terms } from '../entry/terms.ts';
import type { Lease } from '../lease/lease.ts';

/** The most tokens on one entry. Each costs every hit a read. */
export const MAX_DEPENDENCIES = 1024;

/** What a loader may do that no token can ever guard, so that the next load would end the same way. */
export const UNGUARDABLE = {
  tooMany: `it depends on more than ${MAX_DEPENDENCIES} keys and tags, or on more than its entry or batch has room for`,
  otherCache: 'its loader read from another cache, whose writes cannot be followed',
  update: 'its loader called update',
  unfinished: 'its loader returned before one of its reads had ended',
  ownKey: 'its loader read a key that it was loading',
  ownWrite: 'its loader changed a key or tag that it had read',
  failed: 'one of the reads of its loader failed',
  unstored: 'its loader read a value that cannot be stored',
  stale: 'its loader read a value that was stale, or is fresh for less time than the load takes',
} as const;
export type Unguardable = keyof typeof UNGUARDABLE;

interface Freshness {
  readonly freshUntil: number;
  /** How long the value was fresh in all. */
  readonly freshMs: number;
}

/** The value that a token came with. */
interface Source extends Freshness {
  readonly expiresAt: number;
  readonly tokens: readonly Token[];
  /** A `moment` before its tokens were last found to be current. */
  readonly since: number;
}

interface Dependency extends Token {
  readonly source: Source;
  /** Whether the loader read the key's value, missed the key, or got the token with something else. */
  readonly via: 'read' | 'miss' | 'source';
}

/** What a value may be stored with. */
export interface Guards {
  readonly tokens: readonly Token[];
  /** For each token, the bytes that it takes in an entry together with those before it. */
  readonly sizes: readonly number[];
  /** The earliest among the values read. */
  readonly bounds: { readonly freshUntil: number; readonly expiresAt: number };
}

const TIMELESS = { freshUntil: Infinity, expiresAt: Infinity, freshMs: Infinity };

let writesEnded = 0;

/** Tells which of the writes made in loaders have ended by now. */
export function moment(): number {
  return writesEnded;
}

/**
 * What a tracked loader has read through its cache: each value's tokens, which were read before that value's own
 * data, and a token for the value itself. After a race with a write, or while a node is down, the result is not
 * stored. What can never be guarded is left out, unless `trackReads` is true: that result is not stored either.
 */
export class Dependencies {
  /** Stands for the cache whose keys these are. */
  readonly owner: object;
  /** The loader's own. */
  readonly terms: Terms;
  /** False if the result must not be stored. */
  guarded = true;
  /** False if the tokens do not cover all that the result was made from. */
  complete = true;
  /** The first thing that could not be guarded. */
  leftOut: Unguardable | undefined;
  /** False for the many loaders that read nothing through the cache. */
  hasRead = false;
  readonly #startedAt: number;
  readonly #leases: readonly (Lease | undefined)[];
  readonly #outer: Dependencies | undefined;
  #leasesByKey: ReadonlyMap<string | undefined, Lease | undefined> | undefined;
  /** By the stored key that each is checked against. */
  #tokens: Map<string, Dependency> | undefined;
  /** The `moment` at which each write ended that the loader made while reads were running. Those may bring old tokens. */
  #overtaken: Map<string, number> | undefined;
  /** The keys that are left out because the loader has changed them. */
  #changed: Set<string> | undefined;
  /** The freshest among the values that had been replaced when the loader read their keys again. */
  #replaced: Freshness | undefined;
  #unfinished = 0;
  #misses = 0;
  #guards: Guards | undefined;

  constructor(
    owner: object,
    terms: Terms,
    leases: readonly (Lease | undefined)[],
    outer: Dependencies | undefined,
    now: number,
  ) {
    this.owner = owner;
    this.terms = terms;
    this.#leases = leases;
    this.#outer = outer;
    this.#startedAt = now;
  }

  get isStrict(): boolean {
    return this.terms.trackReads === true;
  }

  /** Follows a read to its end. One that fails may have shaped the result all the same. */
  follow<T>(read: Promise<T>): Promise<T> {
    this.hasRead = true;
    this.#unfinished++;
    const end = (): void => {
      if (--this.#unfinished === 0) this.#overtaken = undefined;
    };
    return read.then(
      (value) => {
        end();
        return value;
      },
      (error: unknown) => {
        end();
        this.leaveOut('failed');
        throw error;
      },
    );
  }

  /** Takes on an entry that its node holds under `key`. */
  inherit(key: string, entry: Entry, since: number): void {
    if (this.#isLoading(key, entry.nonce)) return void this.leaveOut('ownKey');
    const { freshUntil, expiresAt, tokens } = entry;
    const source = { freshUntil, expiresAt, freshMs: freshUntil - entry.startedAt - entry.costMs, tokens, since };
    this.complete &&= entry.complete;
    this.#add(TokenPrefix.entry + key, entry.nonce, source);
    this.#addTokensOf(source);
  }

  /** Leaves out a value that cannot be a dependency, but not what it was made from. */
  passBy(entry: Entry, why: Unguardable, since: number): void {
    this.adopt(entry.tokens, since);
    this.leaveOut(why);
  }

  adopt(tokens: readonly Token[], since: number): void {
    this.#addTokensOf({ ...TIMELESS, tokens, since });
  }

  /** Says whether a `get` that has missed should find out what its key holds, and tell `missed`. */
  wantsMiss(): boolean {
    if (++this.#misses > MAX_DEPENDENCIES) this.leaveOut('tooMany');
    return this.guarded && this.#misses <= MAX_DEPENDENCIES;
  }

  /** Any write of the key replaces or removes `held`. Values that depended on each other would take turns to load. */
  missed(key: string, held: Entry, since: number): void {
    if (held.marks().some((mark) => this.#isLoading(markKey(mark)))) this.leaveOut('ownKey');
    else this.#add(TokenPrefix.entry + key, held.nonce, { ...TIMELESS, tokens: [], since }, 'miss');
  }

  /** The loader fills a key that it has missed, and will depend on that value instead. Says whether it had missed it. */
  forgetMiss(key: string): boolean {
    return this.#tokens?.get(key)?.via === 'miss' && this.#tokens.delete(key);
  }

  /**
   * The loader writes these stored keys. Their tokens would be outdated after every load, so they are left out. A key
   * that it `sets` after a miss is spared, since the new entry can take the place of the miss.
   */
  wrote(keys: readonly string[], sets: boolean): void {
    if (this.isStrict || !this.hasRead) return;
    for (const key of keys) {
      const known = this.#tokens?.get(key);
      if (sets && known?.via === 'miss') continue;
      if (this.#unfinished > 0) this.#overtaken = (this.#overtaken ?? new Map()).set(key, Infinity);
      if (known) this.#drop(key);
    }
  }

  /** That write has ended, so the tokens that are checked from now on count. A `set` gives the entry that it stored. */
  endWrite(keys: readonly string[], stored: Entry | undefined): void {
    const [first = ''] = keys;
    writesEnded++;
    for (const key of keys) if (this.#overtaken?.has(key)) this.#overtaken.set(key, writesEnded);
    if (stored?.kind === Kind.value && this.forgetMiss(first)) this.inherit(first, stored, writesEnded);
  }

  /** The result must not be stored this time. */
  forfeit(): void {
    this.hasRead = true;
    this.guarded = false;
    this.#tokens = undefined;
  }

  leaveOut(what: Unguardable): void {
    this.leftOut ??= what;
    this.complete = false;
    if (this.isStrict) this.forfeit();
  }

  /** The loader has returned. What its unfinished reads bring is ignored. */
  close(now: number): void {
    if (this.#unfinished > 0) this.leaveOut('unfinished');
    if (this.hasRead) this.#guards = this.guards(now);
    this.#tokens = undefined;
  }

  /** Before `close`, it gives those of the reads so far. */
  guards(now: number): Guards | undefined {
    if (this.#guards || !this.#tokens) return this.#guards;
    const tokens: Token[] = [];
    const sizes: number[] = [];
    const bounds = { freshUntil: Infinity, expiresAt: Infinity };
    const dependencies = this.#tokens.values();
    if (this.#replaced) this.#lose(this.#replaced, now);
    for (const dependency of dependencies) {
      const { freshUntil, expiresAt } = dependency.source;
      if (freshUntil <= now) {
        this.#lose(dependency.source, now);
        continue;
      }
      bounds.freshUntil = Math.min(bounds.freshUntil, freshUntil);
      bounds.expiresAt = Math.min(bounds.expiresAt, expiresAt);
      sizes.push((sizes.at(-1) ?? 0) + tokenBytes(dependency.mark));
      tokens.push(dependency);
    }
    return { tokens, sizes, bounds };
  }

  /** A value has gone during the load. Unless it is too short-lived ever to outlast one, the next load may be stored. */
  #lose({ freshUntil, freshMs }: Freshness, now: number): void {
    if (freshUntil > now || freshMs > now - this.#startedAt) this.forfeit();
    else this.leaveOut('stale');
  }

  /** Whether this loader, or one around it, has the key's lease; with `nonce`, whether that entry shows the lease. */
  #isLoading(key: string, nonce?: string): boolean {
    this.#leasesByKey ??= new Map(this.#leases.map((lease) => [lease?.key, lease]));
    const lease = this.#leasesByKey.get(key);
    if (lease && (nonce === undefined || lease.isShownBy({ nonce }))) return true;
    return this.#outer === undefined ? false : this.#outer.#isLoading(key, nonce);
  }

  #addTokensOf(source: Source): void {
    for (const { mark, value } of source.tokens) {
      const bare = isNamed(mark) ? mark : mark.slice(1);
      this.#add(mark[0] === TokenPrefix.entry ? mark : TokenPrefix.inherited + bare, value, source, 'source');
    }
  }

  #add(mark: string, value: string, source: Source, via: Dependency['via'] = 'read'): void {
    if (!this.guarded || this.#guards) return;
    const key = markKey(mark);
    if ((this.#overtaken?.get(key) ?? 0) > source.since) return void this.#drop(key);
    if (this.#isLoading(key, value)) return void this.leaveOut('ownKey');
    this.#tokens ??= new Map();
    const known = this.#tokens.get(key);
    if (known && known.value !== value) this.#noteReplaced(known.source);
    else if (known && !supersedes(source, via, known)) return;
    if (!known && this.#tokens.size >= MAX_DEPENDENCIES) this.leaveOut('tooMany');
    else this.#tokens.set(key, { mark, value, source, via });
  }

  /** Two reads of a key have differed. That is no race if the first value was made from what the loader has changed. */
  #noteReplaced({ freshUntil, freshMs, tokens }: Source): void {
    if (this.#changed && tokens.some(({ mark }) => this.#changed?.has(markKey(mark)))) return;
    this.#replaced = {
      freshUntil: Math.max(freshUntil, this.#replaced?.freshUntil ?? 0),
      freshMs: Math.max(freshMs, this.#replaced?.freshMs ?? 0),
    };
  }

  #drop(key: string): void {
    this.#tokens?.delete(key);
    this.#changed = (this.#changed ?? new Set()).add(key);
    this.leaveOut('ownWrite');
  }
}

/**
 * Of two sightings of one token the fresher counts, as after a `touch`. But only a read of the value itself tells how
 * long that is fresh. A miss of the same entry has no lifetime, and would keep the loader's result fresh beyond it.
 */
function supersedes({ freshUntil }: Source, via: Dependency['via'], known: Dependency): boolean {
  if ((via === 'read') !== (known.via === 'read')) return via === 'read';
  return freshUntil > known.source.freshUntil;
}
