import { messageOf, RingwayError } from '@ringway/contract';
import type { Cache, Confirmation } from '@ringway/core';
import { DEFAULTS, finiteDuration } from '@ringway/options';
import { openCache } from '@ringway/wiring';
import type { Context, Fault } from '../command.ts';
import { type ApplicationFlags, namespaceOf, prepareVisit, type Visit } from '../fleet/application.ts';
import { checkListeners } from '../fleet/listeners.ts';
import type { Names } from '../input/names.ts';
import { count } from '../terminal/figures.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { lookFor } from './presence.ts';

const NAMES_PER_CALL = 1000;
/** How many of the first names are looked for before they go. */
const SAMPLE = 100;

export interface PurgeFlags extends ApplicationFlags {
  readonly wait?: string;
}

/** What sets one purging command apart from the others. */
export interface Purge {
  readonly names: Names;
  /** The stored key that is there if the name has anything to invalidate. */
  storedKey(name: string, visit: Visit): string;
  invalidate(namespace: Cache, names: readonly string[], visit: Visit): Promise<Confirmation>;
  /** Says whether the command fails if the stored key is not there. If it says no, a missing key means nothing. */
  mustFind?(cache: Cache): boolean;
  /** Once all are sent: which names could not be invalidated, and why. */
  missed?(): string | undefined;
  /** What is invalidated, such as `3 keys`. */
  describe(total: number, visit: Visit): string;
  /** What to check if none of the stored keys was there. */
  explainNothing(visit: Visit): string | Promise<string>;
}

interface Outcome {
  /** Whether every node that may hold what was named acknowledged. */
  readonly confirmed: boolean;
  /** Whether the bus took every message; `undefined` without a bus. */
  readonly announced: boolean | undefined;
  readonly count: number;
  /** How many of the first names could be looked for, and how many of those had something to invalidate. */
  readonly checked: number;
  readonly found: number;
  /** The nodes that have not acknowledged. */
  readonly owed: readonly { readonly node: string; readonly invalidations: number }[];
  /** The last failure of each node, and of the bus. */
  readonly errors: readonly Fault[];
}

/** Invalidates as one of the application's processes would, waits for the nodes, and says what came of it. */
export async function purge(url: string, what: Purge, flags: PurgeFlags, context: Context): Promise<void> {
  const { terminal } = context;
  const { wait = '10s' } = flags;
  const waitMs = finiteDuration(wait, '--wait');
  const visit = await prepareVisit(url, flags, context);
  const warnings = await checkListeners(visit.configuration, visit.servers);
  const outcome = await carryOut(visit, what, flags, waitMs, terminal);
  const { confirmed, announced, checked, found } = outcome;
  if (outcome.count === 0)
    warnings.push({ code: 'NO_INPUT', message: 'Standard input was empty, so nothing was done.' });
  if (checked > 0 && found === 0) warnings.push({ code: 'NOTHING_FOUND', message: await what.explainNothing(visit) });
  const missed = what.missed?.();
  if (missed) warnings.push({ code: 'OUT_OF_REACH', message: missed });
  const isInVain = what.mustFind !== undefined && checked > 0 && found === 0;
  const ok = confirmed && announced !== false && !missed && !isInVain;
  terminal.report({ ok, ...outcome, warnings }, () => {
    show(outcome, what.describe(outcome.count, visit), terminal);
    for (const { message } of warnings) terminal.warn(message);
  });
  context.hasFailed = !ok;
}

async function carryOut(
  visit: Visit,
  what: Purge,
  flags: PurgeFlags,
  waitMs: number,
  terminal: Terminal,
): Promise<Outcome> {
  const { bus, maxDeferred = DEFAULTS.maxDeferred } = visit.configuration.settings;
  const errors = new Map<string, Fault>();
  const cache = await openCache(visit.configuration, true);
  cache.on('error', ({ code, message, node }) => {
    errors.set(code === 'BUS_FAILED' ? code : (node ?? code), { code, message });
  });
  const namespace = namespaceOf(cache, flags);
  const settle = async (): Promise<boolean> => (await cache.whenConfirmed({ timeout: waitMs })).confirmed;
  const sample: (boolean | undefined)[] = [];
  let total = 0;
  let hasGivenUp = false;
  let confirmed: boolean;
  let owed: Outcome['owed'];
  try {
    for await (const names of inCalls(what.names)) {
      const keys = names.slice(0, SAMPLE - sample.length).map((name) => what.storedKey(name, visit));
      const held = keys.length > 0 ? await lookFor(visit.configuration, keys) : [];
      sample.push(...(what.mustFind?.(cache) === false ? held.filter(Boolean) : held));
      const { confirmed: atOnce } = await what.invalidate(namespace, names, visit);
      total += names.length;
      terminal.progress(`Sent ${what.describe(total, visit)}`);
      // A node gets its chance to come back before its queue overflows. After that, the others need not wait for it.
      const isFilling = !atOnce && cache.stats().nodes.some(({ deferred }) => deferred + NAMES_PER_CALL > maxDeferred);
      if (isFilling && !hasGivenUp) hasGivenUp = !(await settle());
    }
    confirmed = await settle();
    owed = owedBy(cache);
  } catch (error) {
    if (total === 0 || !(error instanceof RingwayError)) throw error;
    const done = `The first ${what.describe(total, visit)} went out, ${(await settle()) ? '' : 'un'}confirmed`;
    throw new RingwayError(error.code, `${messageOf(error)}. ${done}`, { cause: error });
  } finally {
    await cache.close();
  }
  return {
    confirmed,
    announced: bus === undefined ? undefined : !errors.has('BUS_FAILED'),
    count: total,
    checked: sample.filter((isHeld) => isHeld !== undefined).length,
    found: sample.filter(Boolean).length,
    owed,
    errors: [...errors.values()],
  };
}

async function* inCalls(batches: Names): AsyncGenerator<readonly string[]> {
  for await (const names of batches) {
    for (let start = 0; start < names.length; start += NAMES_PER_CALL) yield names.slice(start, start + NAMES_PER_CALL);
  }
}

function owedBy(cache: Cache): Outcome['owed'] {
  const { nodes } = cache.stats();
  const owed = nodes.map(({ name, deferred, dropped }) => ({ node: name, invalidations: deferred + dropped }));
  return owed.filter(({ invalidations }) => invalidations > 0);
}

function show(outcome: Outcome, subject: string, terminal: Terminal): void {
  const { confirmed, announced, checked, found, owed, errors } = outcome;
  if (outcome.count === 0) return;
  const isInVain = checked === outcome.count && found === 0;
  if (!confirmed) terminal.line({ text: 'Not confirmed:', style: 'red' }, ` ${subject}. Old values may still be read.`);
  else if (isInVain) terminal.line(`Confirmed, but nothing was found to invalidate: ${subject}.`);
  else terminal.line({ text: 'Confirmed:', style: 'green' }, ` invalidated ${subject}.`);
  if (!isInVain && found < checked)
    terminal.line(`Of ${count(checked)} that were looked for, ${count(found)} had an entry.`);
  for (const { node, invalidations } of owed) terminal.line(`  ${node} has not acknowledged ${count(invalidations)}.`);
  if (announced === undefined) terminal.line('No bus was given, so a local tier keeps its copies until its ttl ends.');
  else if (announced) terminal.line('The bus has told the local tiers.');
  else
    terminal.line({ text: 'The bus failed:', style: 'red' }, ' a local tier may keep its copies until its ttl ends.');
  if (confirmed && announced !== false) return;
  for (const { message } of errors) terminal.line(`  ${message}`);
  terminal.line('Nothing is tried again once this command has ended. Run ringway doctor, and then this command again.');
}
