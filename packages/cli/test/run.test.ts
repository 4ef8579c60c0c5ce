import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { json, keysOf, ringway } from './rig.ts';

const ESCAPE = '\x1b';

test('--help lists the commands, and each command has its own', async () => {
  const { code, stdout } = await ringway(['--help']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Usage: ringway /);
  for (const command of ['locate', 'inspect', 'delete', 'invalidate', 'clear', 'plan', 'doctor', 'stats', 'simulate']) {
    expect(stdout).toContain(`\n  ${command} `);
    expect((await ringway([command, '--help'])).stdout).toMatch(new RegExp(`^Usage: ringway ${command} .*--json`, 's'));
  }
});

test("doctor's help explains the code of a problem that it reports", async () => {
  const { code } = (await json(['doctor', 'memory://'])).nodes[0].problems[0];
  expect((await ringway(['doctor', '--help'])).stdout).toMatch(new RegExp(`^  ${code} +memory:// has no server`, 'm'));
});

test('no command prints the help and fails', async () => {
  expect(await ringway([])).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('Usage: ringway') });
});

test.each([
  [[], 'USAGE', /Name one of the commands/],
  [['docter'], 'USAGE', /Did you mean doctor/],
  [['doctor'], 'USAGE', /set CACHE_URL/],
  [['doctor', '--nonsense'], 'USAGE', /unknown option/],
  [['doctor', 'redis://'], 'INVALID_URL', /has no host/],
  [['doctor', 'memory://?tll=1m'], 'INVALID_OPTION', /'tll' is not an option/],
  [['doctor', 'memory://?phase=switch'], 'INVALID_OPTION', /phase is no longer an option/],
])('%j is refused in JSON alone', async (args, code, message) => {
  expect(await json(args)).toEqual({ code: 2, error: { code, message: expect.stringMatching(message) } });
});

describe.each([
  'redis://user:hunter2@a',
  "redis://user:it's\\hunter2@a",
  'redis://user:hunter2,hunter2 hunter2@a',
  `redis://user:${'hunter2'.repeat(20)}@a`,
  'redis://a?password=hunter2',
  '"redis://:hunter2@a"',
  'memory://?bus=redis://:hunter2%40a',
])('the password in %s', (url) => {
  test.each([
    [url],
    ['help', url],
    ['doctor', `--url=${url}`],
    ['doctor', 'memory://', url],
    ['doctor', 'memory://', '--ca', url],
    ['doctor', 'memory://', '--timeout', url],
    ['stats', 'memory://', `--rounds=${url}`],
    ['locate', url],
    ['locate', url, 'key'],
    ['locate', 'key', url],
    ['inspect', url],
    ['delete', 'key', url],
    ['delete', 'key', '--bus', url],
    ['delete', 'key', '--wait', url],
    ['clear', 'key', url],
    ['plan', url, 'a,b'],
    ['plan', 'a,b', url],
    ['plan', 'a', 'b', '--svg', `/no/such/folder/${url}`],
    ['simulate', url, '--sizes', '1'],
    ['simulate', 'trace', '--sizes', url],
    ['simulate', 'trace', '--sizes', '1', '--policies', url],
  ])('stays out of the output of line %#', async (...args) => {
    const { stdout, stderr } = await ringway(args, { env: { CACHE_URL: 'memory://' } });
    expect(stdout + stderr).not.toBe('');
    expect(stdout + stderr).not.toContain('hunter2');
  });
});

test('control characters are shown as escapes, and survive in JSON', async () => {
  const key = `a${ESCAPE}[2J\r\n\x9b\u202e`;
  const args = ['locate', 'memcached://n%1B%07=a', key];
  expect((await ringway(args)).stdout).toMatch(
    /^a\\u001b\[2J\\u000d\\u000a\\u009b\\u202e +n\\u001b\\u0007 +~rw:h:[\da-f]{64}$/m,
  );
  expect((await ringway([...args, '--json'])).stdout).toMatch(/^[ -~]+\n$/);
  expect((await json(args)).keys[0].key).toBe(key);
  expect((await ringway([key])).stderr).toMatch(/^[ -~]+\n$/);
});

test('columns line up under wide characters', async () => {
  const { stdout } = await ringway(['locate', 'memcached://a', '日本語', 'abcdef']);
  expect(stdout).toBe('Key     Owner\n日本語  a:11211\nabcdef  a:11211\n');
});

test('colour needs a terminal, and gives way to NO_COLOR and --json', async () => {
  const args = ['plan', 'a', 'a,b'];
  expect((await ringway(args, { tty: true })).stdout).toContain(`${ESCAPE}[32madded`);
  expect((await ringway(args)).stdout).not.toContain(ESCAPE);
  expect((await ringway(args, { tty: true, env: { NO_COLOR: '1' } })).stdout).not.toContain(ESCAPE);
  expect((await ringway([...args, '--json'], { tty: true })).stdout).not.toContain(ESCAPE);
});

describe('as a process', () => {
  const bin = ['--import', 'tsx', 'packages/cli/src/main.ts'];
  const cwd = fileURLToPath(new URL('../../..', import.meta.url));

  test('it reads CACHE_URL and exits with the code of the command', async () => {
    const env = { ...process.env, CACHE_URL: 'redis://' };
    await expect(promisify(execFile)(process.execPath, [...bin, 'doctor'], { cwd, env })).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has no host'),
    });
  });

  test('it reads a trace from standard input', async () => {
    const child = spawn(process.execPath, [...bin, 'simulate', '-', '--sizes', '5', '--json'], { cwd });
    child.stdin.end(gzipSync('a\nb\na\na\n'));
    expect(JSON.parse(await text(child.stdout)).policies[0].hitRatios).toEqual([0.5]);
  });

  test('it ends quietly when its reader goes away', async () => {
    const child = spawn(process.execPath, [...bin, 'locate', 'memory://', ...keysOf(500)], { cwd });
    child.stdout.destroy();
    expect(await Promise.all([text(child.stderr), once(child, 'exit')])).toEqual(['', [0, null]]);
  });
});
