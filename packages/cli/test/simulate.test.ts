import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { POLICIES } from '@ringway/local';
import { expect, test } from 'vitest';
import { temporaryDirectory } from '../../../test/stores/rig.ts';
import { json, ringway } from './rig.ts';

/** With room for two, LRU hits twice and FIFO once. With room for three, both hit twice. */
const TRACE = 'a\nb\na\nc\na\n';

function traceFile(content = TRACE) {
  const path = join(temporaryDirectory(), 'trace');
  writeFileSync(path, content);
  return path;
}

test('it prints a table of policies by size', async () => {
  const args = ['simulate', traceFile(gzipSync(TRACE)), '--sizes', '3,2', '--policies', 'FIFO, lru'];
  const { code, stdout, stderr } = await ringway(args);
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).toContain('5 requests');
  expect(stdout).toContain('Policy      2      3\nfifo    20.0%  40.0%\nlru     40.0%  40.0%\n');
});

test('every policy runs by default, and the trace may come last', async () => {
  const { policies, notes } = await json(['simulate', '--sizes', '10', traceFile()]);
  expect(notes).toEqual([]);
  expect(policies).toEqual(POLICIES.map((policy) => ({ policy, hits: [2], hitRatios: [0.4] })));
});

test.each([
  [['50,100'], [50, 100]],
  [
    ['100,', '200', '100'],
    [100, 200],
  ],
  [
    ['5', '500'],
    [5, 500],
  ],
  [['1.5k; 2M 1_000'], [1000, 1500, 2_000_000]],
])('--sizes %j means %j', async (lists, sizes) => {
  expect((await json(['simulate', traceFile(), '--sizes', ...lists])).sizes).toEqual(sizes);
});

test.each(['10,000', '2,500', '1.000', '0', '1.5', '64mb', '10%', '8m', ','])(
  '--sizes %s is refused',
  async (sizes) => {
    expect(await json(['simulate', traceFile(), '--sizes', sizes])).toMatchObject({
      code: 2,
      error: { code: 'USAGE' },
    });
  },
);

test('progress goes to a terminal’s stderr, and is wiped before the result', async () => {
  const { stdout, stderr } = await ringway(['simulate', traceFile(), '--sizes', '2', '--json'], { tty: true });
  expect(stderr).toBe('\r\x1b[KRead 5 requests, 100% of the file\r\x1b[K');
  expect(JSON.parse(stdout).requests).toBe(5);
});
