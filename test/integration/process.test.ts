import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WATCHFUL } from './support/clients.ts';
import { TSX } from './support/processes.ts';
import { freeze, KINDS, kill, redis, shareFleets, urlOf } from './support/servers.ts';

const fleets = shareFleets(4);

const PROGRAM = fileURLToPath(new URL('support/short-lived.ts', import.meta.url));

/** Runs the program to its own end. `fault` comes once it is connected. */
async function run(kind, fault, { listen, ...options }) {
  const url = urlOf(kind, fleets.nodes(kind).slice(0, 3));
  const settings = { url, listen, options: { ...WATCHFUL, closeTimeout: 50, loadTimeout: '1h', ...options } };
  const child = spawn(process.execPath, [...TSX.execArgv, PROGRAM, JSON.stringify(settings)], { cwd: TSX.cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'exit'), text(child.stderr)]);
  await Promise.race([once(child.stdout, 'data'), ended]);
  const output = text(child.stdout);
  await fault();
  child.stdin.end();
  const [[exitCode], stderr] = await ended;
  expect(exitCode, stderr).toBe(0);
  return { ...JSON.parse(await output), warnings: stderr.match(/RingwayWarning.*/g) ?? [] };
}

describe.each(KINDS)('$name', (kind) => {
  test('after close the process exits by itself, with a frozen node and bus, a stuck load and a change', async () => {
    const bus = fleets.nodes(redis)[3];
    const freezeBoth = () => Promise.all([fleets.nodes(kind)[0], bus].map(freeze));
    const { unconfirmed, ...rest } = await run(kind, freezeBoth, { listen: true, local: true, bus: bus.url });
    expect(rest).toEqual({ served: 60, load: 'CLOSED', change: 'CLOSED', warnings: [] });
    expect(unconfirmed).toBeGreaterThan(0);
  });

  test('dead nodes give one process warning when nobody listens', async () => {
    const dead = fleets.nodes(kind).slice(0, 2);
    // A view lease that ran out meanwhile would rightly give a warning of its own.
    const { served, warnings } = await run(kind, () => kill(...dead), { listen: false, viewLease: '1m' });
    expect(served).toBe(60);
    expect(warnings).toEqual([expect.stringMatching(dead.map(({ address }) => address).join('|'))]);
    expect(warnings[0]).toContain("on('error')");
  });
});
