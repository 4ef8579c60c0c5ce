import { unescape as percentDecode } from 'node:querystring';
import { RESERVED_PREFIX } from '@ringway/contract';
import type { Keyspace } from '@ringway/core';
import { counted } from '../terminal/figures.ts';

/** An entry in a namespace or under a prefix, an escaped key of the root, or memcached's hash of a key. */
const ENTRY = new RegExp(`^${RESERVED_PREFIX}(?:n:([^:]+)|k|(h)):(.+)$`, 's');

/** A key as the application names it. */
export interface NamedKey {
  /** The namespaces that lead down to it from the command's own. */
  readonly below: readonly string[];
  readonly key: string;
}

/**
 * Undoes the mapping for a key that was copied from a server, as by `redis-cli --scan`. Any other key is given back as
 * it is. `undefined` is an entry that lies outside `keyspace`, or whose key is hashed.
 */
export function nameOfKey(text: string, keyspace: Keyspace): NamedKey | undefined {
  const [, path = '', isHashed, key] = ENTRY.exec(text) ?? [];
  if (key === undefined) return { below: [], key: text };
  const namesIn = (whole: string): string[] => (whole === '' ? [] : whole.split('/'));
  const escaped = namesIn(path).slice(namesIn(keyspace.path).length);
  const below = escaped.map((name) => percentDecode(name));
  const found = below.reduce((parent, name) => (name === '' ? parent : parent.child(name)), keyspace);
  return !isHashed && found.storedKey(key) === text ? { below, key } : undefined;
}

/** For the keys that `nameOfKey` could not name. */
export function explainOutside(total: number, example: string): string {
  return (
    `${counted(total, 'stored key')}, such as ${example}, could not be reached. Give the --prefix and --namespace ` +
    "that each belongs to. A hash (h:) cannot be undone: give the application's own key."
  );
}
