import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { openCache } from './support/clients.ts';
import { TSX } from './support/processes.ts';
import { proxiesTo, startNode } from './support/servers.ts';

const JOB = fileURLToPath(new URL('support/outage-job.ts', import.meta.url));

/** Runs the job while its node is cut off, and resolves once it has written. */
async function writeDuringOutage(ending) {
  const [link] = await proxiesTo([await startNode('redis')]);
  const url = `redis://${link.address}`;
  const writer = await openCache(url);
  await writer.set('key', 'old');
  await writer.close();
  await link.cut();
  const env = { ...process.env, NODE_NO_WARNINGS: '0' };
  const child = spawn(process.execPath, [...TSX.execArgv, JOB, url, 'key', ending], { cwd: TSX.cwd, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]);
  expect((await lines.next()).value).toBe('{"confirmed":false}');
  async function end() {
    const [[exitCode], stderr] = await ended;
    return { exitCode, report: (await lines.next()).value, warnings: stderr.match(/RingwayWarning.*/g) ?? [] };
  }
  return { url, link, end };
}

test.each([
  ['closes', '{"unconfirmed":0}'],
  ['just ends', undefined],
])('a job that writes during a short outage and %s still invalidates the key', async (ending, report) => {
  const { url, link, end } = await writeDuringOutage(ending);
  await setTimeout(1500);
  await link.heal();
  expect(await end()).toEqual({ exitCode: 0, report, warnings: [] });
  expect(await (await openCache(url)).getOrLoad('key', () => 'new')).toBe('new');
});

test('when the outage lasts, a job gives up and says what is left', async () => {
  const [closing, ending] = await Promise.all(['closes', 'just ends'].map(writeDuringOutage));
  expect(await closing.end()).toEqual({ exitCode: 0, report: '{"unconfirmed":1}', warnings: [] });
  expect(await ending.end()).toMatchObject({ exitCode: 0, warnings: [expect.stringContaining('ends with 1 of its')] });
});

test('a cache listens for the end of the process only from its first deferred delete until it is closed', async () => {
  const node = await startNode('redis');
  const before = process.listenerCount('beforeExit');
  const cache = await openCache(node.url);
  await cache.delete('key');
  const counts = [process.listenerCount('beforeExit')];
  await node.kill();
  await cache.delete('key');
  counts.push(process.listenerCount('beforeExit'));
  await cache.close();
  expect([...counts, process.listenerCount('beforeExit')]).toEqual([before, before + 1, before]);
});
