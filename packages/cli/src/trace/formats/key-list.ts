import type { Tally } from '../tally.ts';
import type { Hints, Reader } from './format.ts';

/** What would stand between fields, or open JSON. */
const FIELDS = /[\s,;|]|^\{"|^[[{]$/;
/** A long trace is refused after this many lines, and not only at its end. */
const EARLY_CHECK = 1000;

/** A table or a log would pass for a list of keys that never repeat, so lines with several fields need `--format keys`. */
export function readKeyList(tally: Tally, { format }: Hints): Reader {
  let doubtful = 0;
  let first = 0;
  function check(): void {
    if (doubtful <= tally.requests / 2) return;
    throw new Error(
      `its lines have several fields, as line ${first} does. For a table or JSON lines, name the key with --column ` +
        'and the reads with --where. For a log, give its --format. If each whole line is a key, give --format keys',
    );
  }
  return {
    read(text, line) {
      const key = text.trim();
      if (!format && FIELDS.test(key) && doubtful++ === 0) first = line;
      tally.count(key, line);
      if (tally.requests === EARLY_CHECK) check();
    },
    end() {
      check();
      if (doubtful > 0) tally.notes.push(`Some lines have several fields, as line ${first} does. Each is one key.`);
    },
  };
}
