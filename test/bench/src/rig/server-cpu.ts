import { connect } from 'node:net';
import type { FleetBackend } from 'ringway/testing';
import type { Address } from '../job.ts';

/** Each server reports `getrusage` for its whole process, in seconds to six places. */
const STATISTICS: Readonly<Record<FleetBackend, { readonly request: string; readonly times: RegExp }>> = {
  memcached: { request: 'stats\r\nquit\r\n', times: /^STAT rusage_(?:user|system) ([\d.]+)/gm },
  redis: { request: 'INFO cpu\r\nQUIT\r\n', times: /^used_cpu_(?:user|sys):([\d.]+)/gm },
};

const DEADLINE_MS = 10_000;

/** The user and system time that the servers have used since they started, on all their threads. */
export async function serverCpuUs(backend: FleetBackend, servers: readonly Address[]): Promise<number> {
  const { request, times } = STATISTICS[backend];
  let seconds = 0;
  for (const { host, port } of servers) {
    const socket = connect({ host, port, signal: AbortSignal.timeout(DEADLINE_MS) });
    socket.write(request);
    const found = [...(await socket.setEncoding('latin1').toArray()).join('').matchAll(times)];
    if (found.length !== 2) throw new Error(`${host}:${port} did not report its user and system time`);
    for (const [, time] of found) seconds += Number(time);
  }
  return 1e6 * seconds;
}
