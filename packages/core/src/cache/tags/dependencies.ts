import type { Entry, Token } from '../entry/entry.ts';
import { isNamed, TokenPrefix } from '../entry/keyspace.ts';

/** The most tokens on one entry. Each costs every hit a read. */
export const MAX_DEPENDENCIES = 1024;

export const TOO_MANY_DEPENDENCIES = `it depends on more than ${MAX_DEPENDENCIES} keys and tags`;

/**
 * What a tracked loader has read through its cache: each value's tokens, which were read before that value's own
 * data, and a token for the value itself. A read that cannot be guarded so keeps the result from being stored.
 */
export class Dependencies {
  /** Stands for the cache whose keys these are. */
  readonly owner: object;
  /** The earliest among the values read. */
  readonly bounds = { freshUntil: Infinity, expiresAt: Infinity };
  /** False once a read could not be guarded. */
  guarded = true;
  /** Why not, if the next load would end the same way. A race with a write needs no telling. */
  flaw: string | undefined;
  readonly #tokens = new Map<string, Token>();
  #unfinished = 0;

  constructor(owner: object) {
    this.owner = owner;
  }

  get tokens(): Token[] {
    return [...this.#tokens.values()];
  }

  /** Follows a read to its end. One that fails may have shaped the result all the same. */
  follow<T>(read: Promise<T>): Promise<T> {
    this.#unfinished++;
    return read.then(
      (value) => {
        this.#unfinished--;
        return value;
      },
      (error: unknown) => {
        this.#unfinished--;
        this.forfeit();
        throw error;
      },
    );
  }

  /** Takes on an entry that its node holds under `key`. */
  inherit(key: string, entry: Entry): void {
    this.bounds.freshUntil = Math.min(this.bounds.freshUntil, entry.freshUntil);
    this.bounds.expiresAt = Math.min(this.bounds.expiresAt, entry.expiresAt);
    this.#add(TokenPrefix.entry + key, entry.nonce);
    for (const { mark, value } of entry.tokens) {
      const bare = isNamed(mark) ? mark : mark.slice(1);
      this.#add(mark[0] === TokenPrefix.entry ? mark : TokenPrefix.inherited + bare, value);
    }
  }

  /** No token can stand for an empty key: a write leaves it just as empty. */
  missed(): void {
    this.forfeit("its loader's get missed; use getOrLoad there");
  }

  forfeit(flaw?: string): void {
    this.guarded = false;
    this.flaw ??= flaw;
    this.#tokens.clear();
  }

  /** The loader has returned. */
  close(): void {
    if (this.#unfinished > 0) this.forfeit('its loader returned before one of its reads had ended');
  }

  #add(mark: string, value: string): void {
    if (!this.guarded) return;
    // Two values for one mark mean that a write came between two reads.
    if ((this.#tokens.get(mark)?.value ?? value) !== value) this.forfeit();
    else if (this.#tokens.set(mark, { mark, value }).size > MAX_DEPENDENCIES) this.forfeit(TOO_MANY_DEPENDENCIES);
  }
}
