import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chown, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from './programs.ts';

/** A temporary folder for one server, and the account that it runs under. */
export interface Site {
  readonly folder: string;
  /** The server's data directory, inside the folder. */
  readonly data: string;
  run(program: string, args: readonly string[], env?: Readonly<Record<string, string>>): Promise<void>;
  /** Ends the server and deletes the folder. That also happens when this process ends, however it does. */
  remove(): Promise<void>;
}

export async function createSite(): Promise<Site> {
  const control = findProgram('pg_ctl');
  const account = unprivilegedAccount();
  const folder = await mkdtemp(join(tmpdir(), 'ringway-postgres-'));
  const data = join(folder, 'data');
  if (account) await chown(folder, account.uid, account.gid);
  // The caller's PGPORT and the like are meant for another server.
  const options = { ...account, cwd: tmpdir(), env: { PATH: process.env.PATH, LC_ALL: 'C' } };

  const script = 'read _; "$1" stop --mode=immediate --pgdata="$2"; rm -rf "$3"';
  const watchdog = spawn('/bin/sh', ['-c', script, 'ringway-watchdog', control, data, folder], {
    ...options,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const removed = once(watchdog, 'exit');
  watchdog.unref();

  return {
    folder,
    data,
    async run(program, args, env): Promise<void> {
      await promisify(execFile)(findProgram(program), args, { ...options, env: { ...options.env, ...env } });
    },
    async remove(): Promise<void> {
      watchdog.ref();
      watchdog.stdin.end();
      await removed;
    },
  };
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
