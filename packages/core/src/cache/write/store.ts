import type { Version } from '@ringway/contract';
import type { Origin } from '../../fleet/fences.ts';
import type { Node } from '../../node/node.ts';
import type { Plan } from '../../route/route.ts';
import type { Context } from '../context.ts';
import { type Entry, Kind } from '../entry/entry.ts';
import { storeTtlMs } from '../entry/lifetime.ts';
import { beforeRetry, MAX_CONFLICTS } from '../lease/backoff.ts';
import { Hold, type Outcome } from '../lease/hold.ts';
import { BRIEF_LEASE_MS, createPlaceholder, type LeaseContext } from '../lease/lease.ts';
import type { Seen } from '../lease/seen-versions.ts';
import type { Spread } from '../lease/spread.ts';

/** Makes the entry for one try. `capMs` is the longest life that its nodes allow. */
export type MakeEntry = (origin: Origin, capMs: number) => Entry;

/** The maker, or `undefined` if the key is to be deleted instead. It is awaited while the versions are read. */
export type Making = MakeEntry | Promise<MakeEntry | undefined>;

/**
 * Replaces whatever a key holds, with no gap for readers, and says whether every node acknowledged. It writes
 * against a version, so that a write which timed out cannot land after a later delete:
 *
 *     writer: read the version, put (times out)          (the put arrives, and is refused)
 *     other:                                    delete
 */
export async function overwrite(
  context: LeaseContext & Pick<Context, 'random'>,
  key: string,
  making: Making,
  spread?: Spread,
): Promise<boolean> {
  const { fleet, clock, random } = context;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (conflicts > 0) await beforeRetry(clock, random, conflicts);
    const outcomes: Outcome[] = [];
    const attempt = conflicts === 0 ? tryFirst : tryOnce;
    const confirmed = await fleet.write(key, (plan) =>
      spread
        ? tryAfterChunks(context, key, plan, making, spread, outcomes)
        : attempt(context, key, plan, making, outcomes),
    );
    // A delete that came between counts as the later write.
    if (outcomes.includes('gone')) {
      spread?.discard();
      return fleet.invalidate(key);
    }
    if (!outcomes.includes('replaced')) return confirmed;
    // An entry that landed on some node may have been replaced there since, and its chunks let go.
    if (spread && keepersOf(fleet.route.plan(key)).length > 1) spread.restart();
  }
  spread?.discard();
  await fleet.invalidate(key);
  return false;
}

/** The nodes that store a value which is set. The old holders do too, for a process that is one phase behind. */
function keepersOf({ targets, oldHolders }: Plan): readonly Node[] {
  return oldHolders.length === 0 ? targets : [...new Set([...targets, ...oldHolders])];
}

function tryFirst(
  context: LeaseContext,
  key: string,
  plan: Plan,
  making: Making,
  outcomes: Outcome[],
): Promise<boolean> {
  const { fleet, clock, seen } = context;
  const known = keepersOf(plan).length === 1 ? seen.get(key) : undefined;
  if (!known || known.node !== plan.grantor) return tryOnce(context, key, plan, making, outcomes);
  const origin = { startedAt: clock.now(), change: fleet.stamp };
  const put = (makeEntry: MakeEntry): Promise<boolean> =>
    tryAsSeen(context, key, plan, known, makeEntry(origin, known.node.maxTtlMs), outcomes);
  return making instanceof Promise ? making.then((made) => (made ? put(made) : giveUp(outcomes))) : put(making);
}

/** Writes against a version that this process saw earlier. Whatever has happened to the key since is a conflict. */
function tryAsSeen(
  { fleet, clock, seen }: LeaseContext,
  key: string,
  { waves }: Plan,
  { node, version }: Seen,
  entry: Entry,
  outcomes: Outcome[],
): Promise<boolean> {
  const onPut = (next: Version | undefined): boolean => {
    if (next) seen.noteSet(key, node, next, entry);
    else outcomes.push('replaced');
    return next !== undefined;
  };
  const onFailure = (): Promise<boolean> => {
    seen.forget(key);
    return node.invalidate(key).then(() => false);
  };
  return fleet.sweep(waves, (holder) =>
    holder === node
      ? node.put(key, entry.bytes, storeTtlMs(entry, clock.now()), version).then(onPut, onFailure)
      : holder.invalidate(key),
  );
}

/** Chunks go before the versions are taken, since they may take longer than a placeholder lasts. */
async function tryAfterChunks(
  context: LeaseContext,
  key: string,
  plan: Plan,
  making: Making,
  spread: Spread,
  outcomes: Outcome[],
): Promise<boolean> {
  if (await spread.cover(keepersOf(plan))) return tryOnce(context, key, plan, making, outcomes);
  spread.discard();
  await context.fleet.sweep(plan.waves, (node) => node.invalidate(key));
  return false;
}

async function tryOnce(
  context: LeaseContext,
  key: string,
  plan: Plan,
  making: Making,
  outcomes: Outcome[],
): Promise<boolean> {
  const { fleet, clock, seen } = context;
  const placeholder = createPlaceholder(fleet, BRIEF_LEASE_MS);
  const { targets, waves } = plan;
  const keepers = keepersOf(plan);
  const holds = await Promise.all(
    keepers.map((node) => (node.accepting ? Hold.take(context, node, key, placeholder) : undefined)),
  );
  const makeEntry = making instanceof Promise ? await making : making;
  if (!makeEntry) return giveUp(outcomes);
  const entry = makeEntry(placeholder, (targets[0] as Node).maxTtlMs);
  return fleet.sweep(waves, async (node) => {
    if (!keepers.includes(node)) return node.invalidate(key);
    const hold = holds[keepers.indexOf(node)];
    const outcome = (await hold?.replace(entry)) ?? 'failed';
    if (!targets.includes(node)) return outcome === 'done' || node.invalidate(key);
    // An empty replica holds no old value. Others than `delete` empty replicas, so only the first one tells.
    if (outcome === 'gone' && node !== targets[0]) return true;
    outcomes.push(outcome === 'gone' && hold && wasFleeting(hold, clock.now()) ? 'replaced' : outcome);
    if (outcome === 'failed') await node.invalidate(key);
    if (hold && outcome === 'done' && keepers.length === 1) seen.noteSet(key, node, hold.version, entry);
    return outcome === 'done';
  });
}

function giveUp(outcomes: Outcome[]): false {
  outcomes.push('gone');
  return false;
}

/** Whether what the hold found may have gone by itself: a lease that was given up, or an entry that expired. */
function wasFleeting({ ours, entry }: Hold, now: number): boolean {
  return (
    entry !== undefined && (entry.kind === Kind.placeholder ? !ours || now >= entry.leaseUntil : now >= entry.expiresAt)
  );
}
