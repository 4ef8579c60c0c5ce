import { readAcross } from '../../route/read-across.ts';
import { Entry, Kind } from '../entry/entry.ts';
import type { Entries } from './entries.ts';
import { Hold } from './hold.ts';

// A notice is a short-lived sign for other processes, under a key of its own. It only decides who waits for whom, so
// one that is lost costs time and nothing else.

/** Long enough for every waiter's next look. */
const NOTICE_MS = 1000;

/** The hold's outcome is `'replaced'` if the notice is up already. It never rejects. */
export async function postNotice(entries: Entries, key: string, forMs = NOTICE_MS): Promise<Hold | undefined> {
  const { fleet, clock } = entries;
  const { grantor } = fleet.route.plan(key);
  const hold = grantor && new Hold(entries, grantor, key);
  const startedAt = clock.now();
  await hold?.claim(
    Entry.create({ kind: Kind.placeholder, change: fleet.stamp, startedAt, expiresAt: startedAt + forMs }),
  );
  return hold;
}

export function isNoticeUp({ fleet }: Entries, key: string): Promise<boolean> {
  return readAcross(fleet, key, Boolean, () => false, undefined);
}
