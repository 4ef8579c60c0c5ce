import { setTimeout as sleep } from 'node:timers/promises';
import { type Fleet, startFleet } from 'ringway/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { BUILDS } from './builds.ts';
import { startOrigin } from './origin.ts';
import { type Server, startServer } from './server.ts';

/** Long enough, on an idle machine, for requests to reach the cache and wait there. A busy one only tests less. */
const ARRIVAL_MS = 300;

/** After this long, another caller may repeat a refresh that has not ended. */
const REFRESH_MS = 10_000;

const KINDS = [
  ['"use cache"', 'function'],
  ['a cached fetch', 'fetch'],
  ['an ISR page', 'static'],
  ['an ISR page with a cached fetch', 'static-fetch'],
];

const all = (value, length) => Array.from({ length }, () => value);

export function testSite(backend) {
  describe.for(BUILDS)(`on ${backend}, the %s build`, (build) => {
    let fleet: Fleet;
    let origin: Awaited<ReturnType<typeof startOrigin>>;
    let a: Server;
    let b: Server;

    // On a busy machine, the default deadlines would pass for failed nodes and dead renders.
    const start = (BUILD) =>
      startServer({ BUILD, ORIGIN: origin.url, CACHE_URL: `${fleet.url}?timeout=5s&leaseTtl=6s` });
    const crowd = (path, count = 20) => Promise.all(all(path, count).map((_, index) => [a, b][index % 2].read(path)));
    // Under `cacheComponents`, Next.js answers a miss with a shell and renders the page in the background. Until that ends
    // there is no page to serve, and Next.js gives the result to the process's later misses, also after a revalidation.
    const idle = () => Promise.all([a.idle(), b.idle()]);

    async function warm(route) {
      const row = origin.newRow();
      const path = `/${route}/${row.id}`;
      expect([await a.read(path), await b.read(path), row.loads]).toEqual(['v1', 'v1', 1]);
      await idle();
      return { row, path };
    }

    /** Sends 20 requests while the row's next load is held. */
    async function stampede(row, path) {
      const [release, before] = [row.hold(), row.loads];
      const versions = crowd(path);
      await expect.poll(() => row.loads).toBeGreaterThan(before);
      await sleep(ARRIVAL_MS);
      release();
      return versions;
    }

    beforeAll(async () => {
      [fleet, origin] = await Promise.all([startFleet({ backend, nodes: 2 }), startOrigin()]);
      [a, b] = await Promise.all([start(build), start(build)]);
      for (const [, route] of KINDS) await warm(route);
    });

    afterAll(() => Promise.all([a, b, origin, fleet].map((running) => running?.stop())));

    describe.for(KINDS)('%s', ([, route]) => {
      test('is rendered once for 20 cold requests', async () => {
        const row = origin.newRow();
        expect(await stampede(row, `/${route}/${row.id}`)).toEqual(all('v1', 20));
        expect(row.loads).toBe(1);
      });

      test('is rendered once more after each of revalidateTag, updateTag and revalidatePath', async () => {
        const { row, path } = await warm(route);
        const calls = [
          ['revalidateTag', row.id, { expire: 0 }],
          ['updateTag', row.id],
          ['revalidatePath', path],
        ];
        for (const call of calls) {
          row.version++;
          await a.act(...call);
          expect([await b.read(path), await a.read(path)], call[0]).toEqual(all(`v${row.version}`, 2));
          await idle();
          expect(row.loads, call[0]).toBe(row.version);
        }
      });

      test.for(['updateTag', 'revalidatePath'])('yields to %s during its render', async (name) => {
        const row = origin.newRow();
        const [path, release] = [`/${route}/${row.id}`, row.hold()];
        const first = a.read(path);
        await expect.poll(() => row.loads).toBe(1);
        row.version++;
        await b.act(name, name === 'updateTag' ? row.id : path);
        const during = b.read(path);
        release();
        // Where the request and a render in the background both fetch, the held load may be the other's.
        expect(build === 'components' && route === 'static-fetch' ? ['v1', 'v2'] : ['v1']).toContain(await first);
        expect(await during).toBe('v2');
        await idle();
        expect(await crowd(path, 2)).toEqual(['v2', 'v2']);
      });

      test("is served old after revalidateTag(tag, 'max'), while one process renders", async () => {
        const { row, path } = await warm(route);
        await a.act('revalidatePath', path);
        await a.read(path);
        await b.read(path);
        // A page from the background may count as older than the revalidation. Only a later one can be served old.
        const isShell = async () => (await a.visit(path)).headers.has('x-nextjs-postponed');
        if (route.startsWith('static')) await expect.poll(isShell).toBe(false);
        await idle();
        const [release, before] = [row.hold(), row.loads];
        row.version++;
        await a.act('revalidateTag', row.id, 'max');
        const startedAt = Date.now();
        expect(await a.read(path)).toBe('v1');
        await expect.poll(() => row.loads).toBe(before + 1);
        expect(await crowd(path)).toEqual(all('v1', 20));
        release();
        await expect.poll(() => crowd(path, 2)).toEqual(['v2', 'v2']);
        expect(row.loads - before).toBeLessThanOrEqual(Math.ceil((Date.now() - startedAt) / REFRESH_MS));
      });
    });

    test.concurrent.for(KINDS)('%s strands nobody when its render throws', async ([, route], { expect }) => {
      const row = origin.newRow();
      const [path, release] = [`/${route}/${row.id}`, row.hold()];
      row.fails = true;
      const first = a.read(path);
      await expect.poll(() => row.loads).toBe(1);
      row.fails = false;
      const waiting = b.read(path);
      await sleep(ARRIVAL_MS);
      release();
      expect(await waiting).toBe('v1');
      expect(row.loads).toBeGreaterThan(1);
      // The failed load may be the request's own, or that of a render in the background, which the next request can join.
      await first;
      await expect.poll(() => a.read(path)).toBe('v1');
    });

    test('300 paths that share a cached function load it once', async () => {
      const row = origin.newRow();
      for (let first = 0; first < 300; first += 20) {
        const visits = all(first, 20).map((_, index) => [a, b][index % 2].read(`/function/${row.id}/${first + index}`));
        expect(await Promise.all(visits)).toEqual(all('v1', 20));
      }
      expect(row.loads).toBe(1);
    });

    test('a page that joins a function from before a revalidation is not kept', async () => {
      const row = origin.newRow();
      const [page, release] = [`/static-function/${row.id}`, row.hold()];
      await a.read(`/static-function/${origin.newRow().id}`);
      const first = a.read(`/function/${row.id}`);
      await expect.poll(() => row.loads).toBe(1);
      row.version++;
      await b.act('updateTag', row.id);
      const joining = a.visit(page);
      await sleep(ARRIVAL_MS);
      release();
      await first;
      const { html, headers } = await joining;
      expect(JSON.stringify([html, ...headers])).not.toContain('_RW_');
      expect(await b.read(page)).toBe('v2');
    });

    test.for(['function', 'fetch'])(
      'a page made while another process refreshes its %s is made again',
      async (route) => {
        const { row, path } = await warm(route);
        const [page, release] = [`/static-${route}/${row.id}`, row.hold()];
        row.version++;
        await a.act('revalidateTag', row.id, 'max');
        await a.read(path);
        await expect.poll(() => row.loads).toBe(2);
        expect(await b.read(page)).toBe('v1');
        release();
        await expect.poll(() => b.read(page)).toBe('v2');
        expect(row.loads).toBe(2);
      },
    );

    test('a page whose refresh fails is served old, and refreshed later', async () => {
      const { row, path } = await warm('static');
      row.fails = true;
      row.version++;
      await a.act('revalidateTag', row.id, 'max');
      expect(await a.read(path)).toBe('v1');
      await expect.poll(() => row.loads).toBeGreaterThan(1);
      row.fails = false;
      await expect.poll(() => b.read(path)).toBe('v2');
    });

    test('a Route Handler is cached, and revalidates', async () => {
      const { row, path } = await warm('static-route');
      row.version++;
      await fetch(`${a.url}/revalidate?tag=${row.id}`, { method: 'POST' });
      expect(await a.read(path)).toBe('v2');
      expect([await b.read(path), row.loads]).toEqual(['v2', 2]);
    });

    test('a page of the Pages Router is rendered once, and revalidated on demand', async () => {
      const row = origin.newRow();
      const path = `/props/${row.id}`;
      expect(await stampede(row, path)).toEqual(all('v1', 20));
      row.version++;
      await fetch(`${a.url}/api/revalidate?path=${path}`, { method: 'POST' });
      expect([await b.read(path), row.loads]).toEqual(['v2', 2]);
    });

    test('a page with `fallback: true` shows its placeholder until the browser has asked for its data', async () => {
      const { id } = origin.newRow();
      const { html } = await a.visit(`/fallback/${id}`);
      const { buildId, isFallback } = JSON.parse(/<script id="__NEXT_DATA__".*?>(.*?)<\/script>/.exec(html)[1]);
      expect(isFallback).toBe(true);
      const data = await fetch(`${b.url}/_next/data/${buildId}/fallback/${id}.json`);
      expect((await data.json()).pageProps).toEqual({ version: 'v1' });
      expect(await a.read(`/fallback/${id}`)).toBe('v1');
    });

    test('a page that the build rendered is served, and an unknown path is not found', async () => {
      expect(await crowd('/static/built', 2)).toEqual(['v0', 'v0']);
      for (const { url } of [a, b]) expect((await fetch(`${url}/unknown`)).status).toBe(404);
    });

    test("a new build never serves the old one's pages, and their revalidations reach each other", async () => {
      const { row, path } = await warm('static-fetch');
      const newBuild = BUILDS.find((other) => other !== build);
      const c = await start(newBuild);
      onTestFinished(() => c.stop());
      expect(await c.visit(path)).toMatchObject({ build: newBuild, version: 'v1' });
      expect(await a.visit(path)).toMatchObject({ build, version: 'v1' });
      expect(row.loads).toBe(1);
      row.version++;
      await a.act('updateTag', row.id);
      expect(await c.visit(path)).toMatchObject({ build: newBuild, version: 'v2' });
    });

    test('pages are served while the fleet is down, and cached again when it returns', async () => {
      const warmed = await Promise.all(KINDS.map(([, route]) => warm(route)));
      await Promise.all(fleet.nodes.map((node) => node.kill()));
      for (const { row, path } of warmed) {
        row.version++;
        await a.act('updateTag', row.id);
        expect(await crowd(path, 2)).toEqual(['v2', 'v2']);
      }
      await Promise.all(fleet.nodes.map((node) => node.restart()));
      for (const { row, path } of warmed) {
        const loadsOfTwoVisits = async () => {
          const before = row.loads;
          expect(await crowd(path, 2)).toEqual(['v2', 'v2']);
          return row.loads - before;
        };
        await expect.poll(loadsOfTwoVisits).toBe(0);
      }
    });
  });
}
