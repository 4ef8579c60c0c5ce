import { type Item, messageOf, RingwayError } from '@ringway/contract';
import type { Node } from '../../node/node.ts';
import { Entry, Kind } from '../entry/entry.ts';
import { describeMark } from '../entry/keyspace.ts';
import { hasValue, isFresh, isLeased, isTagList } from '../entry/lifetime.ts';
import { manifestIn } from '../entry/manifest.ts';
import type { Terms } from '../entry/terms.ts';
import type { CopyState, InspectedCopy, InspectedDependency, InspectedTag, Inspection } from '../inspection.ts';
import type { Entries } from '../lease/entries.ts';
import type { Scope } from '../scope/scope.ts';
import type { Marks } from '../tags/marks.ts';
import { suits } from '../tags/validity.ts';

type Contents = Omit<InspectedCopy, 'node' | 'role'>;

const NOTHING = { value: undefined, lease: undefined, tags: [], dependencies: [], error: undefined } as const;

/** Describes each copy of a key. It takes no lease, and counts as no read. */
export async function inspect(
  entries: Entries,
  marks: Marks,
  scope: Scope,
  terms: Terms,
  name: string,
): Promise<Inspection> {
  const { fleet } = entries;
  const key = scope.keyspace.storedKey(name);
  await fleet.unready();
  const holders = fleet.replicasOf(key);
  const roleOf = (node: Node): InspectedCopy['role'] => {
    if (holders.includes(node)) return node === holders[0] ? 'owner' : 'replica';
    if (node.maxTtlMs !== Infinity) return 'gutter';
    return fleet.phase === 'announce' ? 'next' : 'previous';
  };
  const copies = [...new Set([...holders, ...fleet.route.plan(key).waves.flat()])].map(async (node) => {
    const contents = await node
      .get(key)
      .then((item) => describe(entries, marks, node, key, item, terms))
      .catch((error: RingwayError): Contents => ({ ...NOTHING, state: 'unreachable', error }));
    return { node: node.name, role: roleOf(node), ...contents };
  });
  return { key: name, namespace: scope.keyspace.name, holders: await Promise.all(copies) };
}

async function describe(
  { fleet, clock, chunks }: Entries,
  marks: Marks,
  node: Node,
  key: string,
  item: Item | undefined,
  terms: Terms,
): Promise<Contents> {
  if (!item) return { ...NOTHING, state: 'missing' };
  const bytes = item.bytes.length;
  const unreadable = (reason: string): Pick<Contents, 'state' | 'error'> => ({
    state: 'unreadable',
    error: new RingwayError('UNREADABLE_ENTRY', reason, { node: node.name }),
  });
  const entry = Entry.parse(item.bytes);
  if (!entry) return { ...NOTHING, bytes, ...unreadable('It is not an entry of a format that this version knows') };
  if (isTagList(entry)) return { ...NOTHING, bytes, state: 'missing' };

  const guards = await Promise.all(
    entry.tokens.map(async (token) => ({ ...describeMark(token.mark), current: await marks.isCurrent(token) })),
  );
  const isValid =
    fleet.fences.admits(node, key, entry) && suits(entry, terms) && guards.every(({ current }) => current);
  const now = clock.now();
  const isPlaceholder = entry.kind === Kind.placeholder;
  const contents: Contents = {
    ...NOTHING,
    state: stateOf(entry, isValid, now),
    ageMs: now - entry.startedAt,
    ...(!isPlaceholder && { freshForMs: entry.freshUntil - now, expiresInMs: entry.expiresAt - now }),
    bytes: bytes + (manifestIn(entry)?.bytes ?? 0),
    lease: now < entry.leaseUntil ? { remainingMs: entry.leaseUntil - now, paused: entry.paused } : undefined,
    tags: guards.filter((guard): guard is InspectedTag => 'tag' in guard),
    dependencies: guards.filter((guard): guard is InspectedDependency => 'kind' in guard),
  };
  if (isPlaceholder) return contents;
  const whole = await chunks.get(node, key, entry);
  if (!whole) return { ...contents, ...unreadable('One of its chunks is missing') };
  try {
    return { ...contents, value: whole.decode(terms) };
  } catch (error) {
    return { ...contents, ...unreadable(`Its value cannot be decoded: ${messageOf(error)}`) };
  }
}

function stateOf(entry: Entry, isValid: boolean, now: number): CopyState {
  if (entry.kind === Kind.placeholder) return isLeased(entry, now) ? 'loading' : 'missing';
  if (!isValid) return 'invalidated';
  if (isFresh(entry, now)) return entry.kind === Kind.value ? 'fresh' : 'absent';
  return hasValue(entry, now) ? 'stale' : 'expired';
}
