import type { InspectedCopy } from '@ringway/core';
import { openCache } from '@ringway/wiring';
import type { Context } from '../command.ts';
import { type ApplicationFlags, namespaceOf, prepareVisit, whereElse } from '../fleet/application.ts';
import { type KeyFlags, missingKeys, splitArguments } from '../fleet/arguments.ts';
import { readNames } from '../input/names.ts';
import { explainOutside, nameOfKey } from '../input/stored-key.ts';
import { jsonValue } from './json-value.ts';
import { showInspection } from './show.ts';

export async function inspect(
  args: readonly string[],
  flags: ApplicationFlags & KeyFlags,
  context: Context,
): Promise<void> {
  const { terminal } = context;
  const { url, keys } = splitArguments(args, flags, context);
  const names = readNames(keys, 'key', missingKeys(), context);
  const visit = await prepareVisit(url, flags, context);
  const cache = await openCache(visit.configuration, true);
  // Each copy carries its own error.
  cache.on('error', () => {});
  const states = new Set<InspectedCopy['state']>();
  try {
    const namespace = namespaceOf(cache, flags);
    for await (const batch of names) {
      for (const text of batch) {
        const named = nameOfKey(text, visit.keyspace);
        if (!named) terminal.warn(explainOutside(1, text));
        const { below = [], key = text } = named ?? {};
        const inspection = await namespaceOf(namespace, { namespace: below }).inspect(key);
        terminal.report({ ...inspection, holders: inspection.holders.map(asJson) }, () => {
          if (states.size > 0) terminal.line();
          showInspection(inspection, terminal);
        });
        for (const { state } of inspection.holders) states.add(state);
      }
    }
  } finally {
    await cache.close();
  }
  if (states.size === 1 && states.has('missing')) terminal.aside(`No node has an entry. ${whereElse(flags)}`);
  context.hasFailed = states.has('unreachable');
}

/** Every field is there whatever the state, so that a script need not ask. */
function asJson(copy: InspectedCopy): object {
  const { value, ageMs, freshForMs, expiresInMs, bytes, error } = copy;
  const fault = error && { code: error.code, message: error.message };
  return { ...copy, value: jsonValue(value), ageMs, freshForMs, expiresInMs, bytes, error: fault };
}
