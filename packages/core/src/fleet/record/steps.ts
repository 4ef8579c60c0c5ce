import { MAX_FENCES } from '../fences.ts';
import {
  destination,
  type FleetRecord,
  isBoundFor,
  isSameSide,
  type Link,
  lastChangedAt,
  newFleet,
  type Proposal,
  readFleet,
  replacedIn,
  type Side,
  sidesOf,
} from './record.ts';
import { foldEjection } from './returns.ts';

// Each step leaves a record that a process on the one before it can safely work beside.

const MAX_RINGS = 16;
const MAX_REPLACED = 16;

export function revise(record: FleetRecord, fields: Partial<FleetRecord>): FleetRecord {
  return { ...record, ...fields, revision: record.revision + 1 };
}

export function draft({ url, ring, voucher }: Side, leaseMs: number, now: number): FleetRecord {
  const first = { url, ring, voucher, announceForMs: 0, switchForMs: 0, discovered: true };
  return {
    generation: 1,
    id: '',
    epoch: 0,
    revision: 0,
    leaseMs,
    links: [{ ...first, epoch: 0, since: now, gone: [] }],
    phaseSince: now,
    struck: [],
    floor: 0,
    assertedAt: now,
    rings: [ring],
    pending: 'draft',
  };
}

/**
 * Starts a generation on the fleet that `kept` reads. `all` are the records that were found, and `inUse` those of
 * their fleets whose processes must hear of it.
 */
export function reset(
  kept: FleetRecord,
  all: readonly FleetRecord[],
  inUse: readonly Side[],
  id: string,
  now: number,
): FleetRecord {
  const most = (field: 'generation' | 'leaseMs'): number => Math.max(...all.map((record) => record[field]));
  const rivals = new Map(inUse.map(({ url, ring, voucher }) => [url, { url, ring, voucher }]));
  const replaced = replacedIn(kept).slice(-MAX_REPLACED);
  return {
    ...draft(readFleet(kept), most('leaseMs'), now),
    generation: most('generation') + 1,
    id,
    rings: kept.rings,
    ejects: kept.ejects,
    routers: kept.routers,
    clearable: kept.clearable,
    filtered: kept.filtered,
    inherited: kept.inherited,
    replaced: replaced.length > 0 ? replaced : undefined,
    pending: 'reset',
    rivals: [...rivals.values()],
  };
}

export function restore(record: FleetRecord): FleetRecord {
  return revise(record, { pending: 'restored' });
}

/** Lets processes route by the record, and notes when it was last asserted. */
export function assert(record: FleetRecord, assertedAt: number): FleetRecord {
  const floor = record.pending === 'reset' ? assertedAt : record.floor;
  return revise(record, { pending: undefined, rivals: undefined, assertedAt, floor });
}

function endsOn(record: FleetRecord, side: Side): boolean {
  return isBoundFor(record, side) && isSameSide(destination(record), side);
}

/** Makes `proposal` the newest list. A change back to the old fleet abandons an `announce`. */
export function propose(record: FleetRecord, proposal: Proposal): FleetRecord {
  if (endsOn(record, proposal)) return record;
  const abandoned = record.abandoned || (record.phase === 'announce' && isSameSide(readFleet(record), proposal));
  const proposed = revise(record, { abandoned: abandoned || undefined, next: undefined });
  if (record.struck.length === 0 && endsOn(proposed, proposal)) return proposed;
  const rings = [...new Set([...record.rings, proposal.ring])].slice(-MAX_RINGS);
  return { ...proposed, next: proposal, rings };
}

/** Begins the change that waits, if nothing else is under way. */
export function begin(record: FleetRecord, now: number): FleetRecord {
  const { next, phase, pending, struck } = record;
  if (!next || phase || pending || struck.length > 0) return record;
  const free = revise(record, { next: undefined });
  if (endsOn(free, next)) return free;
  const epoch = record.epoch + 1;
  // The order of these times is relied on, and they come from different hosts.
  const since = Math.max(now, lastChangedAt(newFleet(record)) + 1, record.assertedAt + 1);
  const links = [...record.links, { ...next, epoch, since, gone: [] }];
  return { ...free, epoch, links, phase: 'announce', phaseSince: now };
}

export function strike(record: FleetRecord, ids: readonly string[]): FleetRecord {
  return ids.length === 0 ? record : revise(record, { struck: [...record.struck, ...ids] });
}

/** Stops waiting for the struck nodes. Every process must have seen that they are struck. */
export function dismiss(record: FleetRecord, has: (side: Side, id: string) => boolean): FleetRecord {
  if (record.struck.length === 0) return record;
  const inUse = sidesOf(record);
  const without = (link: Link): Link =>
    inUse.includes(link) ? { ...link, gone: [...link.gone, ...record.struck.filter((id) => has(link, id))] } : link;
  return revise(record, { links: record.links.map(without), struck: [] });
}

/** Ends the phase. Every process must have seen it. */
export function advance(record: FleetRecord, now: number): FleetRecord {
  const { phase, abandoned, links } = record;
  const ended = revise(record, { phase: undefined, abandoned: undefined, phaseSince: now });
  if (abandoned) return { ...ended, links: links.slice(0, -1) };
  if (phase !== 'drain') return { ...ended, phase: phase === 'announce' ? 'switch' : 'drain' };
  const kept = foldEjection(links);
  if (kept.length <= MAX_FENCES + 1) return { ...ended, links: kept };
  return { ...ended, links: kept.slice(1), floor: Math.max(record.floor, (kept[1] as Link).since) };
}
