import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startFleet } from 'ringway/testing';
import { expect, onTestFinished, test } from 'vitest';
import { codeBlocks, root } from './pages.ts';

const FIRST_PORT = 11_311;
const tutorial = readFileSync(join(root, 'docs/tutorial.md'), 'utf8');

/** Each command in order. One in a `console` block comes with the output that the page promises. */
function commandsOf(text) {
  return [...text.matchAll(/^```(sh|console)\n(.*?)^```$/gms)].flatMap(([, language, block]) =>
    language === 'sh'
      ? block
          .trim()
          .split('\n')
          .map((command) => ({ command }))
      : [...block.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)].map(([, command, output]) => ({ command, output })),
  );
}

/** Runs `node …` or `npx ringway …` on the working tree's source. */
function run(command, cwd, env) {
  const words = command
    .replace(/^npx ringway /, `node '${join(root, 'packages/cli/src/main.ts')}' `)
    .match(/'[^']*'|\S+/g)
    .map((word) => word.replaceAll("'", ''));
  expect(words[0], command).toBe('node');
  const child = spawn(process.execPath, words.slice(1), { cwd, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (printed[name] += text));
  return once(child, 'close').then(([status]) => ({ status, ...printed }));
}

test('the tutorial runs as it is written, and prints what it shows', async () => {
  const fleet = await startFleet({ backend: 'memcached', nodes: 3 });
  onTestFinished(() => fleet.stop());
  const cwd = mkdtempSync(join(tmpdir(), 'ringway-tutorial-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const code of codeBlocks(tutorial, 'js')) writeFileSync(join(cwd, /^\/\/ (\S+)/.exec(code)[1]), code);
  const env = {
    ...process.env,
    NODE_OPTIONS: `--import ${pathToFileURL(createRequire(import.meta.url).resolve('tsx'))}`,
    TSX_TSCONFIG_PATH: join(root, 'tsconfig.base.json'),
    CACHE_URL: undefined,
    FORCE_COLOR: undefined,
  };
  // The fleet stands in for the servers that the reader starts, and a busy test machine needs a longer deadline.
  const text = tutorial.replace(/127\.0\.0\.1:(\d+)/g, (_, port) => fleet.nodes[port - FIRST_PORT].address);
  const commands = commandsOf(text).filter(({ command }) => !/^(?:npm|memcached) /.test(command));

  for (const { command, output } of commands) {
    const [, url] = /^export CACHE_URL='(.*)'$/.exec(command) ?? [];
    if (url) {
      env.CACHE_URL = `${url}${url.includes('?') ? '&' : '?'}timeout=2s`;
      continue;
    }
    const result = await run(command, cwd, env);
    const promised = output === undefined ? {} : { stdout: output, stderr: '' };
    expect(result, `${command}\n${result.stdout}${result.stderr}`).toMatchObject({ status: 0, ...promised });
  }

  expect(commands.filter(({ output }) => output).length).toBeGreaterThan(8);
}, 300_000);
