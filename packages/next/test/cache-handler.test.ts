import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, entryOf, FOR_EVER, heldRender, isDue, newFleet, PAGE, pageOf, visit, YEAR } from './support.ts';

function twoProcesses(options?) {
  const fleet = newFleet(options);
  return { fleet, A: fleet.pages(), B: fleet.pages() };
}

function newBuild(id) {
  const directory = mkdtempSync(join(tmpdir(), 'ringway-next-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'BUILD_ID'), id);
  return { serverDistDir: join(directory, 'server') };
}

const fetchOf = (body) => ({ kind: 'FETCH', data: { body }, revalidate: YEAR });
const FETCH = () => ({ kind: 'FETCH', tags: ['row'], softTags: ['_N_T_/path'], revalidate: YEAR });

async function fillFetch(handler, body) {
  await handler.get('url', FETCH());
  await handler.set('url', fetchOf(body), { tags: ['row'] });
}

test.for([
  {
    ...pageOf('html'),
    rscData: Buffer.from('rsc'),
    segmentData: new Map([['/_tree', Buffer.of(1)]]),
    status: undefined,
  },
  { kind: 'APP_ROUTE', body: Buffer.of(0, 255), status: 200, headers: { 'set-cookie': ['a', 'b'] } },
  { kind: 'REDIRECT', props: { __N_REDIRECT: '/' } },
  null,
])('a value of the kind $kind reaches another process whole, with its lifetime', async (value) => {
  const { A, B } = twoProcesses();
  const [handler, cacheControl] = [new A(), { revalidate: 60, expire: 3600 }];
  await handler.get('/page', PAGE);
  await handler.set('/page', value, { cacheControl });
  expect(await new B().get('/page', PAGE)).toEqual({ value, cacheControl, lastModified: expect.any(Number) });
});

test("a page's props are kept as the browser gets them", async () => {
  const { A } = twoProcesses();
  await new A().set('/page', { kind: 'PAGES', pageData: { link: new URL('http://localhost/') } }, FOR_EVER);
  expect((await new A().get('/page', { kind: 'PAGES' })).value.pageData).toEqual({ link: 'http://localhost/' });
});

test('a process waits for the render of another, and renders again if that was revalidated meanwhile', async () => {
  const { A, B } = twoProcesses();
  for (const [key, expected] of [
    ['/calm', 'first'],
    ['/revalidated', 'second'],
  ]) {
    const held = heldRender();
    const first = visit(A, key, held.render);
    await expect.poll(() => held.calls).toBe(1);
    if (key === '/revalidated') await new B().revalidateTag('row');
    const second = visit(B, key, () => 'second');
    held.finish('first');
    expect([await first, await second, await visit(A, key, () => 'third')]).toEqual(['first', expected, expected]);
  }
});

test('a process does not wait for its own failed render, and nobody for a shell', { timeout: 15_000 }, async () => {
  const { A, B } = twoProcesses();
  await new A().get('/failed', PAGE);
  expect(await visit(A, '/failed', () => 'retried')).toBe('retried');
  for (const Handler of [A, B])
    expect(await new Handler().get('/shell', { ...PAGE, isRoutePPREnabled: true })).toBeNull();
});

test('a stale page is refreshed by one process, also if a prefetch won its claim', async () => {
  const { A, B } = twoProcesses();
  await visit(A, '/page', () => 'old');
  await new B().revalidateTag(['row'], { expire: YEAR });
  const due = [];
  for (const Handler of [A, B, A]) due.push(isDue(await new Handler().get('/page', PAGE)));
  expect(due).toEqual([true, false, true]);
});

test('a page and a fetch that have aged are each refreshed once', async () => {
  const { A, B } = twoProcesses();
  const handler = new A();
  await fillFetch(handler, 'old');
  await handler.get('/page', PAGE);
  await handler.set('/page', pageOf('old'), { cacheControl: { revalidate: 0.01, expire: YEAR } });
  await sleep(20);
  const due = [];
  for (const Handler of [A, B]) {
    const context = { ...FETCH(), revalidate: 0.01 };
    await new Handler().get('url', context);
    due.push(context.revalidate === -1, isDue(await new Handler().get('/page', PAGE)));
  }
  expect(due).toEqual([true, true, false, false]);
});

test('the old page that Next.js stores after a failed render stays stale, and is retried after a pause', async () => {
  const { A, B } = twoProcesses();
  await visit(A, '/page', () => 'old');
  await new B().revalidateTag(['row'], { expire: YEAR });
  const handler = new A();
  const { value } = await handler.get('/page', PAGE);
  await handler.set('/page', value, { cacheControl: { revalidate: YEAR, expire: undefined } });
  expect(isDue(await new A().get('/page', PAGE))).toBe(false);
  await expect.poll(async () => isDue(await new B().get('/page', PAGE))).toBe(true);
});

test('a slow render does not replace a page that was revalidated on demand', async () => {
  const { A, B } = twoProcesses();
  const held = heldRender();
  const slow = visit(A, '/page', held.render);
  await expect.poll(() => held.calls).toBe(1);
  await visit(B, '/page', () => 'new', { _requestHeaders: { 'x-prerender-revalidate': 'secret' } });
  held.finish('old');
  await slow;
  expect(await visit(A, '/page', () => 'again')).toBe('new');
});

test('a write that follows no miss is as old as its request', async () => {
  const { A, B } = twoProcesses();
  await visit(A, '/other', () => 'other');
  const handler = new A();
  await new B().revalidateTag('row');
  await visit(A, '/other', () => 'shows the process the revalidation');
  await handler.set('/page', pageOf('old'), FOR_EVER);
  expect(await new B().get('/page', PAGE)).toBeNull();
});

test('a page is a miss once it expires, or outlasts maxTtl', async () => {
  const fleet = newFleet();
  const [A, Brief] = [fleet.pages(), fleet.pages({ maxTtl: 20 })];
  const handler = new A();
  await handler.get('/expires', PAGE);
  await handler.set('/expires', pageOf('old'), { cacheControl: { revalidate: 0.01, expire: 0.02 } });
  await visit(Brief, '/lasts', () => 'old');
  await sleep(40);
  expect([await visit(A, '/expires', () => 'new'), await visit(A, '/lasts', () => 'new')]).toEqual(['new', 'new']);
});

test('builds and deployments have their own pages, and share what was fetched', async () => {
  const { A } = twoProcesses();
  const [one, two] = [newBuild('one'), newBuild('two')];
  await visit(A, '/page', () => 'one', one);
  await fillFetch(new A(one), 'data');
  expect([await visit(A, '/page', () => 'two', two), await visit(A, '/page', () => '', one)]).toEqual(['two', 'one']);
  expect((await new A(two).get('url', FETCH())).value).toEqual(fetchOf('data'));
  vi.stubEnv('NEXT_DEPLOYMENT_ID', 'three');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await visit(A, '/page', () => 'three', one)).toBe('three');
});

test("the Pages Router's placeholder comes from the build, and frees the page", { timeout: 15_000 }, async () => {
  const { A, B } = twoProcesses();
  const build = newBuild('one');
  mkdirSync(join(build.serverDistDir, 'pages'), { recursive: true });
  writeFileSync(join(build.serverDistDir, 'pages/[id].html'), 'Loading');
  const request = { ...build, _requestHeaders: {} };
  await new A(request).get('/7', { kind: 'PAGES' });
  const hit = await new A(request).get('/route-cache/PAGES/0a1b/$/[id]', { kind: 'PAGES', isFallback: true });
  expect([hit.value.html, await visit(B, '/7', () => 'page', build)]).toEqual(['Loading', 'page']);
});

test("an empty shell comes from the build, without the build's data, and any other is rendered", async () => {
  const { A } = twoProcesses();
  const build = newBuild('one');
  mkdirSync(join(build.serverDistDir, 'app'), { recursive: true });
  const files = { '[empty].html': '', '[empty].meta': '{"postponed":"5:reactold data"}', '[full].html': '<html>' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(build.serverDistDir, 'app', name), text);
  const shell = (key) => new A(build).get(key, { ...PAGE, isFallback: true, isRoutePPREnabled: true });
  expect((await shell('/[empty]')).value).toMatchObject({ html: '', postponed: '5:reactnull' });
  expect([await shell('/[full]'), await shell('/[unbuilt]')]).toEqual([null, null]);
});

test.for(['row', '_N_T_/path', 'named later'])("a fetch answers to its own tags and its reader's: %s", async (tag) => {
  const { A, B } = twoProcesses();
  await fillFetch(new A(), 'old');
  await new A().revalidateTag(tag);
  expect(await new B().get('url', { ...FETCH(), tags: ['named later'] })).toBeNull();
});

test('a stale fetch is refreshed once, and a page that was made from it meanwhile is stale too', async () => {
  const { A, B } = twoProcesses();
  await fillFetch(new A(), 'old');
  await new A().revalidateTag('row', { expire: YEAR });
  const [refresher, renderer, contexts] = [new A(), new B(), [FETCH(), FETCH(), FETCH(), FETCH()]];
  await refresher.get('url', contexts[0]);
  await new A().get('url', contexts[1]);
  await renderer.get('/page', PAGE);
  await renderer.get('url', contexts[2]);
  await refresher.set('url', fetchOf('new'), { tags: ['row'] });
  await renderer.set('/page', pageOf('made from old'), FOR_EVER);
  expect((await new B().get('url', contexts[3])).value).toEqual(fetchOf('new'));
  expect(contexts.map(({ revalidate }) => revalidate)).toEqual([-1, YEAR, YEAR, YEAR]);
  expect(isDue(await new A().get('/page', PAGE))).toBe(true);
});

test('a page is no newer than a function that it joined, or that another process was refreshing', async () => {
  const { fleet, A, B } = twoProcesses();
  const [a, b] = [fleet.functions(), fleet.functions()];
  await a.get('joined', []);
  const joined = entryOf('old');
  await b.updateTags(['row']);
  const handler = new A();
  await handler.get('/page', PAGE);
  await a.set('joined', Promise.resolve(joined));
  await handler.set('/page', pageOf('old', joined.tags), FOR_EVER);
  expect(await handler.get('/page', PAGE)).toBeNull();

  await call(b, 'stale', () => 'old');
  await b.updateTags(['row'], { expire: YEAR });
  await b.get('stale', []);
  const later = new A();
  await later.get('/later', PAGE);
  await later.set('/later', pageOf('old', (await a.get('stale', [])).tags), FOR_EVER);
  const hit = await new B().get('/later', PAGE);
  expect([hit.value, isDue(hit)]).toEqual([pageOf('old'), true]);
});

test.for(['sizes:s,m', '_N_T_/a,b', ','])('a page is revalidated by its tag %j, which has a comma', async (tag) => {
  const { A, B } = twoProcesses();
  const handler = new A();
  await handler.get('/page', PAGE);
  await handler.set('/page', pageOf('old', ['row', tag]), FOR_EVER);
  await new B().revalidateTag('other,row');
  expect(await visit(A, '/page', () => 'new')).toBe('old');
  await new B().revalidateTag(tag);
  expect(await visit(A, '/page', () => 'new')).toBe('new');
});
