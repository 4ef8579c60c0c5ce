import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { refuses } from './line-client.ts';

const script = `
  import { startFleet } from '@ringway/testing';
  const fleets = await Promise.all(['memcached', 'redis'].map((backend) => startFleet({ backend, runtime: 'processes' })));
  await fleets[0].nodes[0].freeze();
  console.log(JSON.stringify(fleets.flatMap((fleet) => fleet.nodes)));
  process.stdin.resume();
`;

test.each([
  ['exits without stopping it', (owner) => owner.stdin.end()],
  ['is killed', (owner) => owner.kill('SIGKILL')],
  ['gets Ctrl-C', (owner) => process.kill(-owner.pid, 'SIGINT')],
])('a fleet of processes leaves nothing behind when its owner %s', async (_how, end) => {
  const scratch = mkdtempSync(join(tmpdir(), 'abandoned-'));
  const owner = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script], {
    detached: true,
    env: { ...process.env, TMPDIR: scratch },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => {
    owner.kill('SIGKILL');
    rmSync(scratch, { recursive: true });
  });
  const directories = () => readdirSync(scratch).filter((name) => name.startsWith('ringway-'));
  const nodes = JSON.parse((await once(owner.stdout, 'data'))[0]);
  expect(await Promise.all(nodes.map(refuses))).toEqual([false, false]);
  expect(directories()).toHaveLength(2);

  end(owner);
  await once(owner, 'exit');
  await expect.poll(() => Promise.all(nodes.map(refuses))).toEqual([true, true]);
  await expect.poll(directories).toEqual([]);
});
