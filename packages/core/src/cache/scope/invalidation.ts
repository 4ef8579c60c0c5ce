import { markKey } from '../entry/keyspace.ts';
import type { Scope } from './scope.ts';

/** What one write outdates in one namespace, by the names that its caller used. */
export interface Invalidation {
  readonly scope: Scope;
  /** The keys to delete. */
  readonly deleted?: readonly string[];
  /** The keys that may have come to exist, for the namespace's filter. */
  readonly created?: readonly string[];
  readonly tags?: readonly string[];
  readonly clears?: boolean;
  /** Set for a `clear()` of a namespace that every process opens as clearable, so that none need be told. */
  readonly isKnownToAll?: boolean;
  /** Among those of one transaction, it is sent after any with a lower number. */
  readonly step?: number;
}

export function deletedKeys({ scope, deleted = [] }: Invalidation): string[] {
  return deleted.map((name) => scope.keyspace.storedKey(name));
}

export function blockKeys({ scope: { filterToFill: filter }, created = [] }: Invalidation): string[] {
  return filter ? created.map((name) => filter.blockKeyOf(name)) : [];
}

export function markKeys({ scope: { keyspace }, tags = [], clears }: Invalidation): string[] {
  return [...tags.map((tag) => keyspace.tagPrefix + tag), ...(clears ? [keyspace.clearMark] : [])].map(markKey);
}

/** Invalidations that are sent together, and the stored keys that they name, without repeats. */
export interface InvalidationStep {
  readonly invalidations: readonly Invalidation[];
  readonly keys: readonly string[];
  readonly blocks: readonly string[];
  readonly marks: readonly string[];
}

export function stepsOf(all: readonly Invalidation[]): InvalidationStep[] {
  const groups: Invalidation[][] = [];
  for (const invalidation of all) {
    const last = groups.at(-1);
    if (last && last[0]?.step === invalidation.step) last.push(invalidation);
    else groups.push([invalidation]);
  }
  return groups.map((invalidations) => {
    const distinct = (keysOf: typeof markKeys): string[] => [...new Set(invalidations.flatMap(keysOf))];
    return { invalidations, keys: distinct(deletedKeys), blocks: distinct(blockKeys), marks: distinct(markKeys) };
  });
}
