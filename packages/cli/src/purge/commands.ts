import { RESERVED_PREFIX } from '@ringway/contract';
import { adapterCallsOf, type Keyspace } from '@ringway/core';
import type { Context } from '../command.ts';
import { describeNamespace, namespaceOf, type Visit, whereElse } from '../fleet/application.ts';
import { type KeyFlags, missingKeys, onlyUrl, splitArguments } from '../fleet/arguments.ts';
import { readNames } from '../input/names.ts';
import { explainOutside, nameOfKey } from '../input/stored-key.ts';
import { counted } from '../terminal/figures.ts';
import { UsageError } from '../usage-error.ts';
import { lookFor } from './presence.ts';
import { type Purge, type PurgeFlags, purge } from './purge.ts';

export function deleteKeys(args: readonly string[], flags: PurgeFlags & KeyFlags, context: Context): Promise<void> {
  const { url, keys } = splitArguments(args, flags, context);
  const outside = { count: 0, example: '' };
  const what: Purge = {
    names: readNames(keys, 'key', missingKeys(), context),
    storedKey: (key, { keyspace }) => (nameOfKey(key, keyspace)?.key === key ? keyspace.storedKey(key) : key),
    async invalidate(namespace, names, { keyspace }) {
      // A name that looks like a stored key may also be an application's own key, so both are deleted.
      const byPath = new Map([['[]', [...names]]]);
      for (const name of names) {
        const named = nameOfKey(name, keyspace);
        if (!named && outside.count++ === 0) outside.example = name;
        if (!named || named.key === name) continue;
        const path = JSON.stringify(named.below);
        if (!byPath.get(path)?.push(named.key)) byPath.set(path, [named.key]);
      }
      const results = await Promise.all(
        Array.from(byPath, ([path, keys]) => namespaceOf(namespace, { namespace: JSON.parse(path) }).delete(keys)),
      );
      return { confirmed: results.every(({ confirmed }) => confirmed) };
    },
    missed: () => (outside.count > 0 ? explainOutside(outside.count, outside.example) : undefined),
    describe: (total, { keyspace }) => `${counted(total, 'key')} in ${describeNamespace(keyspace.name)}`,
    explainNothing: () => `No key that was looked for had an entry. ${whereElse(flags)}`,
  };
  return purge(url, what, flags, context);
}

export function invalidate(
  args: readonly string[],
  flags: PurgeFlags & { readonly tag?: readonly string[] },
  context: Context,
): Promise<void> {
  const remedy = 'Give each tag with its own --tag';
  const url = onlyUrl(args, remedy, context);
  const what: Purge = {
    names: readNames(flags.tag ?? [], 'tag', new UsageError(remedy), context),
    storedKey: (tag, { keyspace }) => RESERVED_PREFIX + keyspace.tagPrefix + tag,
    invalidate: (namespace, tags) => namespace.invalidateTags(tags),
    describe: (total) => `${counted(total, 'tag')} in every namespace`,
    explainNothing: () =>
      'No current entry carries a tag that was looked for. If one should, check the spelling and the prefix. ' +
      `${remedy}, since a comma is part of a tag.`,
  };
  return purge(url, what, flags, context);
}

export function clear(args: readonly string[], flags: PurgeFlags, context: Context): Promise<void> {
  const url = onlyUrl(args, 'Give the namespace with --namespace', context);
  const what: Purge = {
    names: [['']],
    storedKey: (_, { keyspace }) => clearMarkKey(keyspace),
    mustFind: (cache) => !cache.stats().record,
    // Without a record only the mark can be deleted, and only the application knows whether its entries carry that.
    invalidate: (namespace) => (namespace.stats().record ? namespace : adapterCallsOf(namespace)).clear(),
    describe: (_, { keyspace }) => describeNamespace(keyspace.name),
    explainNothing: async (visit) =>
      'Nothing was cleared. This fleet has no record, and either the application does not open this namespace with clearable: true, and its ' +
      `entries are still served, or it has stored none since the last clear. ${await otherWay(visit, flags)}`,
  };
  return purge(url, what, flags, context);
}

function clearMarkKey({ clearMark }: Keyspace): string {
  return RESERVED_PREFIX + clearMark;
}

async function otherWay(visit: Visit, flags: PurgeFlags): Promise<string> {
  const held = await lookFor(visit.configuration, visit.above.map(clearMarkKey));
  const clearable = visit.above.findLast((_, index) => held[index]);
  return clearable ? `Clearing ${describeNamespace(clearable.name)} would reach it.` : whereElse(flags);
}
