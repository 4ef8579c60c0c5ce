import { isBookkeeping, OWN_READS, type Tally } from '../tally.ts';
import type { Reader } from './format.ts';

/** The time, the database, the client and the command. */
export const MONITOR_LINE = /^\s*\+?\d+\.\d+ \[(\d+) (\S+)\] "([^"]+)"/;
/** The escapes are left as they are, since they keep different keys apart. */
const ARGUMENT = / "([^"\\]*(?:\\.[^"\\]*)*)"/gy;
const READ = /^(?:m?get|getex|getrange|hget|hmget|hgetall|hvals|json\.get|lrange|smembers|z(?:rev)?range\w*)$/i;

export function readRedisMonitor(tally: Tally): Reader {
  tally.source = "the reads in Redis's MONITOR";
  return {
    read(text, line) {
      const [start, database, client, command = ''] = MONITOR_LINE.exec(text) ?? [];
      if (start === undefined) return tally.reject('it is no command', line);
      // What a script reads is the check of a conditional write.
      if (client === 'lua') return tally.leaveOut('a script ran it', line);
      if (!READ.test(command)) return tally.leaveOut(`the command is ${command.slice(0, 40).toUpperCase()}`, line);
      const args = Array.from(text.slice(start.length).matchAll(ARGUMENT), ([, argument = '']) => argument);
      if (args.length === 0) return tally.reject('it is cut short', line);
      const keys = args.slice(0, /^mget$/i.test(command) ? undefined : 1).filter((key) => !isBookkeeping(key));
      for (const key of keys) tally.count(`${database} ${key}`, line);
      return keys.length > 0 ? undefined : tally.leaveOut(OWN_READS, line);
    },
  };
}
