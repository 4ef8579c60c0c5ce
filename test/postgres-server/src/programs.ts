import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

/** Debian and Homebrew keep the server's programs off the PATH, in a folder for each version. */
const VERSIONED = ['/usr/lib/postgresql', '/opt/homebrew/opt', '/usr/local/opt'];

/** The path of one of PostgreSQL's programs: beside the `pg_ctl` on the PATH, or else of the newest version. */
export function findProgram(name: string): string {
  const versions = VERSIONED.filter((parent) => existsSync(parent)).flatMap((parent) =>
    readdirSync(parent)
      .filter((entry) => /^(postgresql@)?\d+$/.test(entry))
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((entry) => join(parent, entry, 'bin')),
  );
  const control = [...(process.env.PATH ?? '').split(delimiter), ...versions]
    .map((folder) => join(folder, 'pg_ctl'))
    .find((path) => existsSync(path));
  if (!control) throw new Error('PostgreSQL is not installed. `node test/scripts/install-programs.mjs` installs it');
  return join(dirname(realpathSync(control)), name);
}
