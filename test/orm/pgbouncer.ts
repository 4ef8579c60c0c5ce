import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

async function freePort(host) {
  const server = createServer();
  await once(server.listen(0, host), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A PgBouncer in transaction mode, whose clients take turns on three sessions. It ends with this process. */
export async function startPgBouncer(postgres) {
  const { username, password } = new URL(postgres.url);
  const [folder, port] = [await mkdtemp(join(tmpdir(), 'ringway-pgbouncer-')), await freePort(postgres.host)];
  await chmod(folder, 0o755);
  await writeFile(join(folder, 'users'), `"${username}" "${password}"\n`);
  await writeFile(
    join(folder, 'pgbouncer.ini'),
    `[databases]
* = host=${postgres.host} port=${postgres.port}
[pgbouncer]
listen_addr = ${postgres.host}
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${join(folder, 'users')}
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
${process.getuid() === 0 ? 'user = nobody' : ''}`,
  );
  const script = 'exec 3<&0; pgbouncer "$0" & server=$!; (read _ <&3; kill $server) 2>/dev/null & wait $server';
  const child = spawn('/bin/sh', ['-c', script, join(folder, 'pgbouncer.ini')], { stdio: ['pipe', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('process up')) resolve();
    });
    exited.then(() => reject(new Error(`PgBouncer did not start:\n${log}`)));
  });
  return {
    port,
    async stop() {
      child.stdin.end();
      await exited;
      await rm(folder, { recursive: true });
    },
  };
}
