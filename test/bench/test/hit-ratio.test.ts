import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { POLICIES } from '@ringway/local';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { optimalHits } from '../src/hit-ratio/optimum.ts';

const hitRatio = (...args) =>
  promisify(execFile)(process.execPath, ['--import', 'tsx', 'test/bench/src/hit-ratio/main.ts', ...args]);

/** Tries every possible eviction. */
function mostHits([key, ...rest], size, held = []) {
  if (key === undefined) return 0;
  if (held.includes(key)) return 1 + mostHits(rest, size, held);
  if (held.length < size) return mostHits(rest, size, [...held, key]);
  return Math.max(...held.map((_, i) => mostHits(rest, size, held.with(i, key))));
}

it('finds as many hits as the best of all possible evictions', () => {
  const property = fc.property(fc.array(fc.constantFrom(...'abcde'), { maxLength: 12, size: 'max' }), (keys) => {
    expect(optimalHits(keys, [1, 2, 3])).toEqual([1, 2, 3].map((size) => mostHits(keys, size)));
  });
  fc.assert(property, { seed: 5 });
});

it('prints a table and draws a line for each policy and the optimum', async () => {
  const directory = await mkdtemp(join(tmpdir(), 'ringway-hit-ratio-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  const trace = join(directory, 'loop.txt.gz');
  await writeFile(trace, gzipSync('a\nb\nc\n'.repeat(4)));

  const { stdout } = await hitRatio(trace, '--sizes', '3, 2', '--charts', directory, '--credit', 'Made up');
  expect(stdout).toContain('loop, 12 requests');
  expect(stdout).toMatch(/^\| 2 \| 0\.0 \| 0\.0 \|.* 41\.7 \|\n\| 3 \|( 75\.0 \|){9}$/m);
  const chart = await readFile(join(directory, 'hit-ratio-loop.svg'), 'utf8');
  expect(chart.match(/<polyline/g)).toHaveLength(POLICIES.length + 1);
  expect(chart).toContain('Made up');
});

it('refuses sizes with thousands separators', async () => {
  await expect(hitRatio('trace', '--sizes', '1,000')).rejects.toThrow(/without thousands separators/);
});
