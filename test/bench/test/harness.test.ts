import { execFile } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { nameOf, selectCases } from '../src/case.ts';
import { ROOT_DIRECTORY } from '../src/rig/bundle.ts';
import { CASES } from '../src/suites/index.ts';
import { closedLoop } from '../src/worker/closed-loop.ts';
import { mixedSteps } from '../src/worker/mix.ts';
import { prepareRequests } from '../src/worker/requests.ts';
import { recordValues, textValues } from '../src/worker/values.ts';

async function bench(...args) {
  const command = ['--import', 'tsx', 'test/bench/src/main.ts', ...args];
  return (await promisify(execFile)(process.execPath, command, { cwd: ROOT_DIRECTORY })).stdout;
}

test('a tiny run builds Ringway, races every library on real servers, and can be printed again', async () => {
  const directory = await mkdtemp(join(tmpdir(), 'bench-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  const json = join(directory, 'results.json');
  const pace = ['--rounds', '1', '--duration', '10ms'];
  const report = await bench('matrix', 'get', '10KB', '32', ...pace, '--json', json, '--profile', directory);

  const { outcomes } = JSON.parse(await readFile(json, 'utf8'));
  const entrants = outcomes.flatMap((outcome) => outcome.entrants ?? []);
  expect(entrants.map(({ job }) => job.client).join()).toBe(
    'Ringway meta,Ringway memjs,memcache,memjs,Ringway Redis,node-redis,ioredis,' +
      'Ringway cache,cache-manager,bentocache,cachified,layered-loader',
  );
  for (const { samples } of entrants) {
    expect(samples).toHaveLength(1);
    const [{ perSecond, cpuUs, serverCpuUs }] = samples;
    expect(perSecond).toBeGreaterThan(0);
    expect(serverCpuUs).toBeGreaterThan(0);
    expect(cpuUs).toBeGreaterThan(serverCpuUs);
  }
  expect(report.match(/^\| Get, 10 KB \| 32 \|/gm)).toHaveLength(4);

  const chart = join(directory, 'chart.svg');
  expect(await bench('--from', json, '--chart', chart)).toBe(report);
  expect(await readFile(chart, 'utf8')).toContain('>cachified<');
  expect((await readdir(directory)).filter((file) => file.endsWith('.cpuprofile'))).toHaveLength(4);
}, 180_000);

test('terms select suites, words and numbers in flight, however they are spaced or cased', () => {
  const select = (...terms) => selectCases(CASES, terms).map((each) => `${nameOf(each)} ${each.inFlight}`);
  expect(select('matrix', 'Redis', 'get, set', '100b 1,256')).toEqual([
    'matrix redis get 100B 256,1',
    'matrix redis set 100B 256,1',
  ]);
  expect(select('details', 'local', 'ring,tier')).toEqual(['details ring 1', 'local tier 1']);
  expect(() => select('matrix', 'batch', '500KB', '256')).toThrow('No case matches');
});

test.each(['targets', 'details'])('each row of %s can be selected alone', (suite) => {
  for (const each of selectCases(CASES, [suite])) {
    expect(selectCases(CASES, [nameOf(each)]).map(nameOf)).toEqual([nameOf(each)]);
  }
});

test('records are within a tenth of their stated size', () => {
  for (const bytes of [100, 10_000, 500_000]) {
    expect(Math.abs(JSON.stringify(recordValues(bytes).at(3)).length / bytes - 1)).toBeLessThan(0.1);
  }
});

test('mixed work has the stated shares, and a hundredth of its keys get half of it', () => {
  const steps = mixedSteps(10_000);
  const shareOf = (holds) => steps.filter(holds).length / steps.length;
  expect(shareOf(({ call }) => call === 'set')).toBeCloseTo(0.07, 2);
  expect(shareOf(({ call }) => call === 'delete')).toBeCloseTo(0.03, 2);
  expect(shareOf(({ key }) => key < 100)).toBeCloseTo(0.5, 1);
  expect(shareOf(({ key }) => key >= 0 && key < 10_000)).toBe(1);
});

function fakeSubject(values, isCache) {
  const stored = new Map();
  const client = {
    get: async (key, load) => stored.get(key) ?? (isCache ? load() : undefined),
    getMany: async (keys) => keys.map((key) => stored.get(key)).filter(Boolean),
    set: async (key, value) => stored.set(key, structuredClone(value)),
    delete: async (key) => stored.delete(key),
  };
  return { stored, subject: { client, values, isCache } };
}

const JOB = { valueBytes: 100, batch: 1, keys: 4 };
const TURN = { durationMs: 1, inFlight: 4 };

test.each([
  ['get', 'misses', (stored) => stored.clear()],
  ['batch', 'misses', (stored) => stored.clear()],
  ['mixed', 'a wrong value', (stored) => Object.assign(stored, { get: () => 'other' })],
  ['get', "another key's value", (stored) => stored.set([...stored.keys()][0], [...stored.values()][1])],
])('a %s that gives %s fails the turn', async (work, _, spoil) => {
  const { stored, subject } = fakeSubject(textValues(100), false);
  if (work === 'mixed') subject.client.get = async (key, load) => stored.get(key) ?? load();
  const takeTurn = closedLoop(await prepareRequests(subject, { ...JOB, work }));
  await takeTurn(TURN);
  spoil(stored);
  await expect(takeTurn(TURN)).rejects.toThrow(/wrong value|gave 0 values/);
});

test("a cache that shares its callers' objects, or stores nothing on a fill, is not timed", async () => {
  const { subject } = fakeSubject(recordValues(100), true);
  await expect(prepareRequests(subject, { ...JOB, work: 'get' })).rejects.toThrow('wrong value');
  const takeTurn = closedLoop(await prepareRequests(subject, { ...JOB, work: 'fill' }));
  await expect(takeTurn(TURN)).rejects.toThrow('should have been a hit');
});
