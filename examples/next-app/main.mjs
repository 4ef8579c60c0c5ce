// Builds the application, runs it in two processes on a fleet of two Redis servers, and changes a price.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startFleet } from 'ringway/testing';

const next = createRequire(import.meta.url).resolve('next/dist/bin/next');
const prices = mkdtempSync(join(tmpdir(), 'ringway-prices-'));
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: '1', PRICES: prices };
const children = [];
let queries = 0;

function start(url) {
  const args = [next, 'start', import.meta.dirname, '--hostname', '127.0.0.1', '--port', '0'];
  const child = spawn(process.execPath, args, {
    env: { ...env, CACHE_URL: url },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  children.push(child);
  return new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error('Next.js ended')));
    createInterface(child.stdout).on('line', (line) => {
      if (line.startsWith('Query')) queries++;
      if (line.includes('Local:')) resolve(`${/http:\S+:\d+/.exec(line)[0]}/products/teapot`);
    });
  });
}

const pageAt = async (url) => (await fetch(url)).text();
const headingAt = async (url) => /<h1>(.*?)<\/h1>/.exec(await pageAt(url))[1];

execFileSync(process.execPath, [next, 'build', import.meta.dirname], { env, stdio: 'inherit' });
const fleet = await startFleet({ backend: 'redis', nodes: 2 });
try {
  // A process that is loading its pages for the first time can take longer than the default 3 s to render one.
  const [first, second] = await Promise.all([1, 2].map(() => start(`${fleet.url}?leaseTtl=20s`)));

  const headings = await Promise.all(Array.from({ length: 20 }, (_, index) => headingAt(index % 2 ? first : second)));
  console.log(`20 requests to two processes said "${[...new Set(headings)]}". Queries: ${queries}`);
  assert.equal(queries, 1);

  // Submits the page's form, as a browser would.
  const form = new FormData();
  form.set(/name="(\$ACTION_ID_\w+)"/.exec(await pageAt(first))[1], '');
  form.set('id', 'teapot');
  form.set('price', '12');
  await (await fetch(first, { method: 'POST', body: form, headers: { origin: new URL(first).origin } })).text();

  const heading = await headingAt(second);
  console.log(`After a change in the first process, the second says "${heading}".`);
  assert.equal(heading, 'The teapot costs 12');
} finally {
  for (const child of children) child.kill();
  await fleet.stop();
  rmSync(prices, { recursive: true });
}
