import { createHash } from 'node:crypto';
import type { CacheEvents } from './events.ts';

/** Whoever reads a session's id can use the session, so events and statistics show a hash in its place. */
export class SessionIds {
  /** For each namespace of sessions, what its stored keys start with. */
  readonly #prefixes = new Map<string | undefined, string>();

  add(namespace: string | undefined, storedPrefix: string): void {
    this.#prefixes.set(namespace, storedPrefix);
  }

  /** Whether a stored key is a session's. */
  includes(key: string): boolean {
    for (const prefix of this.#prefixes.values()) if (key.startsWith(prefix)) return true;
    return false;
  }

  /** A key as it may be shown. */
  shown(namespace: string | undefined, key: string): string {
    return this.#prefixes.has(namespace) ? hashed(key) : key;
  }

  /** An event as it may be shown. */
  hideIn<Event extends CacheEvents[keyof CacheEvents]>(event: Event): Event {
    if (this.#prefixes.size === 0 || event instanceof Error) return event;
    if ('keys' in event) return { ...event, keys: event.keys.map((key) => this.shown(event.namespace, key)) };
    if (!('key' in event)) return event;
    return {
      ...event,
      key: 'namespace' in event ? this.shown(event.namespace, event.key) : this.#shownStored(event.key),
    };
  }

  /** The keys of chunks and notices hold their entry's key, so the prefix may come anywhere. */
  #shownStored(key: string): string {
    for (const prefix of this.#prefixes.values()) {
      const end = key.indexOf(prefix) + prefix.length;
      if (end >= prefix.length) return key.slice(0, end) + hashed(key.slice(end));
    }
    return key;
  }
}

function hashed(id: string): string {
  return `sha256:${createHash('sha256').update(id).digest('hex').slice(0, 16)}`;
}
