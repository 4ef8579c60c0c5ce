import { unescape as percentDecode } from 'node:querystring';
import { isBookkeeping, OWN_READS, type Tally } from '../tally.ts';
import type { Reader } from './format.ts';

export const WATCH_EVENT = /^\s*ts=[\d.]+ gid=\d+ type=(\w+)(?: key=(\S+))?/;

/** memcached logs the look-up inside each write as a fetch, directly before that write. */
export function readMemcachedWatch(tally: Tally): Reader {
  tally.source = "the fetches in memcached's watch";
  let fetch: [key: string, line: number] | undefined;
  let hasStores = false;
  return {
    read(text, line) {
      const [, type, key] = WATCH_EVENT.exec(text) ?? [];
      if (!type) return tally.reject('it is no event', line);
      if (key && isBookkeeping(percentDecode(key))) return tally.leaveOut(OWN_READS, line);
      if (fetch && type !== 'item_get' && key === fetch[0]) tally.leaveOut('the fetch inside a write', fetch[1]);
      else if (fetch) tally.count(...fetch);
      fetch = type === 'item_get' && key ? [key, line] : undefined;
      hasStores ||= type === 'item_store';
      return fetch ? undefined : tally.leaveOut(`the event is ${type}`, line);
    },
    end() {
      if (fetch) tally.count(...fetch);
      if (hasStores) return;
      tally.notes.push(
        'memcached logs each store as a fetch too, which raises these ratios. Capture with "watch fetchers mutations".',
      );
    },
  };
}
