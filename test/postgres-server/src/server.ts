import { randomInt, randomUUID } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSite, type Site } from './site.ts';

const HOST = '127.0.0.1';
const USER = 'postgres';

/** Below the ports of test fleets, and of outgoing connections. */
const FIRST_PORT = 15_000;
const LAST_PORT = 20_000;
const ATTEMPTS = 5;

/** Lines of `postgresql.conf`. */
export type Settings = Readonly<Record<string, string | number>>;

/** A PostgreSQL server on loopback. It never outlives this process. */
export interface Postgres extends AsyncDisposable {
  readonly host: string;
  readonly port: number;
  /** With the superuser's login. */
  readonly url: string;
  /** Ends the server as a crash would. Its data stays. */
  kill(): Promise<void>;
  /** Starts it again, after a clean shutdown if it still runs. */
  restart(): Promise<void>;
  /** Starts a streaming standby of this server, which is stopped with it. */
  startStandby(settings?: Settings): Promise<Postgres>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

/** Starts an empty server. Unless `settings` turn `fsync` on, it does not wait for the disk. */
export function startPostgres(settings: Settings = {}): Promise<Postgres> {
  const password = randomUUID();
  const defaults = { listen_addresses: HOST, unix_socket_directories: '', fsync: 'off' };
  return start(password, { ...defaults, ...settings }, async ({ folder, data, run }) => {
    const passwordFile = join(folder, 'password');
    await writeFile(passwordFile, password);
    const login = [`--username=${USER}`, `--pwfile=${passwordFile}`, '--auth=scram-sha-256'];
    await run('initdb', [`--pgdata=${data}`, ...login, '--encoding=UTF8', '--no-locale', '--no-sync']);
  });
}

async function start(password: string, settings: Settings, fill: (site: Site) => Promise<void>): Promise<Postgres> {
  const site = await createSite();
  const log = join(site.folder, 'log');
  const standbys: Postgres[] = [];
  let port = 0;

  const control = (...args: string[]): Promise<void> =>
    site.run('pg_ctl', [...args, `--pgdata=${site.data}`, '--wait']);
  const restart = (): Promise<void> => control('restart', '--mode=fast', `--log=${log}`, `--options=-p ${port}`);
  async function stop(): Promise<void> {
    await Promise.all([site.remove(), ...standbys.map((standby) => standby.stop())]);
  }

  try {
    await fill(site);
    const lines = Object.entries(settings).map(([name, value]) => `${name} = '${value}'\n`);
    await appendFile(join(site.data, 'postgresql.conf'), lines.join(''));
    for (let attempt = 1; port === 0; attempt++) {
      port = randomInt(FIRST_PORT, LAST_PORT);
      await restart().catch(async (cause: unknown) => {
        port = 0;
        if (attempt === ATTEMPTS)
          throw new Error(`PostgreSQL did not start:\n${await readFile(log, 'utf8')}`, { cause });
      });
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    host: HOST,
    port,
    url: `postgres://${USER}:${password}@${HOST}:${port}/postgres`,
    kill: () => control('stop', '--mode=immediate'),
    restart,
    async startStandby(own = {}): Promise<Postgres> {
      const source = [`--host=${HOST}`, `--port=${port}`, `--username=${USER}`];
      const flags = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync'];
      const standby = await start(password, own, ({ data, run }) =>
        run('pg_basebackup', [`--pgdata=${data}`, ...source, ...flags], { PGPASSWORD: password }),
      );
      standbys.push(standby);
      return standby;
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
