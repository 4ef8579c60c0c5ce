import { RESERVED_PREFIX } from '@ringway/contract';
import { checkKey } from '@ringway/options';

const ESCAPED = `${RESERVED_PREFIX}k:`;
const NAMESPACED = `${RESERVED_PREFIX}n:`;

/** No name of a namespace starts so once it is encoded. */
const APPLICATION = '@';

/**
 * What precedes a mark in a token that no call has named: one that the loader added, or took over from a value that
 * it read. A token for that value itself names its stored key, and holds its nonce.
 */
export const TokenPrefix = { added: '+', inherited: '^', entry: '=' } as const;

export function isNamed(mark: string): boolean {
  return mark[0] !== TokenPrefix.added && mark[0] !== TokenPrefix.inherited && mark[0] !== TokenPrefix.entry;
}

/** The stored key that a token is checked against. */
export function markKey(mark: string): string {
  if (isNamed(mark)) return RESERVED_PREFIX + mark;
  return mark[0] === TokenPrefix.entry ? mark.slice(1) : RESERVED_PREFIX + mark.slice(1);
}

/** The notice that the load under the lease with this nonce gave nothing that can be stored. */
export function unstoredKey(nonce: string): string {
  return `${RESERVED_PREFIX}u:${Buffer.from(nonce, 'latin1').toString('hex')}`;
}

/** The notice that an update of this stored key has lost a compare-and-swap, and goes next. */
export function priorityKey(key: string): string {
  return `${RESERVED_PREFIX}q:${key}`;
}

const BOOKKEEPING = new RegExp(`^${RESERVED_PREFIX}[tcfp]:`);

/** Whether a stored key is that of a mark or a filter block, on which many entries depend. */
export function isBookkeeping(key: string): boolean {
  return BOOKKEEPING.test(key);
}

/** Maps the keys of one namespace to stored keys that no other namespace can reach. */
export class Keyspace {
  /** The names from the root down, joined by `/`; `undefined` at the root. */
  readonly name: string | undefined;
  /** The same with each name percent-encoded, so that it holds no `:`, after the cache's `prefix` if it has one. */
  readonly path: string;
  /** What precedes a tag in the name of its mark. Tags are shared by all namespaces of one `prefix`. */
  readonly tagPrefix: string;
  readonly #prefix: string;

  private constructor(path: string, tagPrefix: string) {
    this.path = path;
    this.name = nameOf(path);
    this.tagPrefix = tagPrefix;
    this.#prefix = path === '' ? '' : `${NAMESPACED}${path}:`;
  }

  static root(prefix?: string): Keyspace {
    if (prefix === undefined) return new Keyspace('', 't:');
    const encoded = encodeURIComponent(prefix);
    return new Keyspace(APPLICATION + encoded, `p:${encoded}:`);
  }

  /** The mark that `clear()` deletes. */
  get clearMark(): string {
    return clearMarkOf(this.path);
  }

  child(name: string): Keyspace {
    checkKey(name, "namespace's name");
    const path = this.path === '' ? encodeURIComponent(name) : `${this.path}/${encodeURIComponent(name)}`;
    checkKey(path, "namespace's encoded path");
    return new Keyspace(path, this.tagPrefix);
  }

  storedKey(key: string): string {
    if (this.#prefix !== '') return this.#prefix + key;
    return key.startsWith(RESERVED_PREFIX) ? ESCAPED + key : key;
  }

  blockKey(index: number): string {
    return `${RESERVED_PREFIX}f:${this.path}:${index}`;
  }
}

export function clearMarkOf(path: string): string {
  return `c:${path}`;
}

/** A namespace's path, and then those above it. */
export function pathsUpFrom(path: string): string[] {
  const paths = [path];
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) paths.push(path.slice(0, end));
  return path === '' || path.startsWith(APPLICATION) ? paths : [...paths, ''];
}

/** The path of a stored key's namespace; `undefined` for what is no caller's key, such as a mark. */
export function pathOf(key: string): string | undefined {
  if (key.startsWith(NAMESPACED)) return key.slice(NAMESPACED.length, key.indexOf(':', NAMESPACED.length));
  return key.startsWith(RESERVED_PREFIX) && !key.startsWith(ESCAPED) ? undefined : '';
}

function nameOf(path: string): string | undefined {
  const names = path.startsWith(APPLICATION) ? path.split('/').slice(1).join('/') : path;
  return names === '' ? undefined : decodeURIComponent(names);
}

/** What a token stands for, in the words of the calls that made it. */
export type Guard =
  | { readonly tag: string; readonly source: 'named' | 'added' | 'inherited' }
  | {
      readonly kind: 'key' | 'namespace' | 'filter';
      readonly namespace: string | undefined;
      readonly key: string | undefined;
    };

export function describeMark(mark: string): Guard {
  const key = markKey(mark);
  if (!isBookkeeping(key)) return { kind: 'key', ...describeKey(key) };
  const [type, first = '', ...rest] = key.slice(RESERVED_PREFIX.length).split(':');
  if (type === 'c' || type === 'f') {
    return { kind: type === 'c' ? 'namespace' : 'filter', namespace: nameOf(first), key: undefined };
  }
  const source = isNamed(mark) ? 'named' : mark[0] === TokenPrefix.added ? 'added' : 'inherited';
  return { tag: (type === 'p' ? rest : [first, ...rest]).join(':'), source };
}

/** Says in a message where a key lies. The key itself may be a secret, so no message holds it. */
export function inNamespace(namespace: string | undefined): string {
  return namespace === undefined ? '' : ` in the namespace ${JSON.stringify(namespace)}`;
}

/** Undoes `storedKey`. */
export function describeKey(storedKey: string): { key: string; namespace: string | undefined } {
  if (storedKey.startsWith(ESCAPED)) return { key: storedKey.slice(ESCAPED.length), namespace: undefined };
  if (!storedKey.startsWith(NAMESPACED)) return { key: storedKey, namespace: undefined };
  const end = storedKey.indexOf(':', NAMESPACED.length);
  return { key: storedKey.slice(end + 1), namespace: nameOf(storedKey.slice(NAMESPACED.length, end)) };
}
