import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { promisify } from 'node:util';
import express from 'express';
import session from 'express-session';
import { type Cache, createCache } from 'ringway';
import { SessionStore } from 'ringway/session';
import { ManualClock } from 'ringway/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';

const HOUR_MS = 3_600_000;

/** An Express server. `/slow` emits `entered` on `gate`, and answers once `leave` is emitted. */
async function serve(cache: Cache, cookie = {}, storeOptions = {}) {
  const gate = new EventEmitter();
  const app = express();
  const store = new SessionStore(cache, storeOptions);
  app.use(session({ store, cookie, secret: 'test', resave: false, saveUninitialized: false }));
  app.get('/whoami', (request, response) => response.send(request.session.user ?? 'nobody'));
  app.get('/cart', (request, response) => response.send(request.session.cart?.join()));
  app.get('/login/:user', (request, response, next) => {
    request.session.user = request.params.user;
    if ('untilClosed' in request.query) request.session.cookie.expires = false;
    if ('hours' in request.query) request.session.cookie.maxAge = request.query.hours * HOUR_MS;
    request.session.save((error) => (error ? next(error) : response.send('saved')));
  });
  app.get('/regenerate', (request, response) => request.session.regenerate(() => response.send('regenerated')));
  app.get('/slow', async (request, response, next) => {
    gate.emit('entered');
    await once(gate, 'leave');
    if ('change' in request.query) request.session.cart = ['teapot'];
    if ('logout' in request.query) request.session.destroy((error) => (error ? next(error) : response.send('bye')));
    else response.send('done');
  });
  app.get('/logout', (request, response) => request.session.destroy((error) => response.send(error?.code ?? 'bye')));
  app.use((error, _request, response, _next) => response.headersSent || response.status(503).send(error.code));
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, gate };
}

class Browser {
  cookie = '';

  async visit({ origin }: { origin: string }, path: string) {
    const response = await fetch(origin + path, { headers: { cookie: this.cookie } });
    this.cookie = response.headers.get('set-cookie')?.split(';')[0] ?? this.cookie;
    return response.text();
  }

  /** Resolves once the request has read its session, with a function that lets it finish. */
  async stall(server, path = '/slow') {
    const visit = this.visit(server, path);
    await once(server.gate, 'entered');
    return () => {
      server.gate.emit('leave');
      return visit;
    };
  }
}

function promised(store: SessionStore) {
  const [get, set, touch] = [store.get, store.set, store.touch].map((method) => promisify(method.bind(store)));
  return { get, set, touch };
}

async function untilUp(cache: Cache) {
  await expect.poll(() => cache.stats().nodes.every(({ state }) => state === 'up')).toBe(true);
}

describe.each(BACKENDS)('on %s', (backend) => {
  const fleet = useFleet(backend);

  test('a login and a logout on one server show at once on another, although both have a local tier', async () => {
    const local = { ttl: '1h' };
    const [one, two] = [await serve(await fleet.open({ local })), await serve(await fleet.open({ local }))];
    const browser = new Browser();
    await browser.visit(one, '/login/ada');
    for (let i = 0; i < 3; i++) expect(await browser.visit(two, '/whoami')).toBe('ada');

    const finish = await browser.stall(two);
    expect(await browser.visit(one, '/logout')).toBe('bye');
    expect(await browser.visit(two, '/whoami')).toBe('nobody');
    await finish();
  });

  test("a save inside the cache's transaction takes effect at once", async () => {
    const cache = await fleet.open();
    const [{ get, set }, id] = [promised(new SessionStore(cache)), randomUUID()];
    await cache.transaction(() => set(id, { user: 'ada', cookie: {} }));
    expect(await get(id)).toMatchObject({ user: 'ada' });
  });

  test('a regenerated session leaves the old cookie worthless', async () => {
    const server = await serve(await fleet.open());
    const browser = new Browser();
    await browser.visit(server, '/login/ada');
    const oldCookie = browser.cookie;
    await browser.visit(server, '/regenerate');
    browser.cookie = oldCookie;
    expect(await browser.visit(server, '/whoami')).toBe('nobody');
  });

  describe.each([1, 2])('with %i replicas', (replicas) => {
    test.each([
      ['bring back a destroyed session', '/logout', 'nobody'],
      ['undo a save', '/login/grace', 'grace'],
    ])("a slow request's touch does not %s", async (_, path, expected) => {
      const [one, two] = [await serve(await fleet.open({ replicas })), await serve(await fleet.open({ replicas }))];
      const browser = new Browser();
      await browser.visit(one, '/login/ada');

      const finish = await browser.stall(one);
      await browser.visit(two, path);
      await finish();

      expect(await browser.visit(one, '/whoami')).toBe(expected);
    });

    test.each([
      ['/logout', 'nobody'],
      ['/regenerate', 'nobody'],
      ['/whoami', 'ada'],
    ])('after %s, a slow request that changes its session leaves %s', async (path, expected) => {
      const [one, two] = [await serve(await fleet.open({ replicas })), await serve(await fleet.open({ replicas }))];
      const browser = new Browser();
      await browser.visit(one, '/login/ada');
      const { cookie } = browser;

      const finish = await browser.stall(one, '/slow?change');
      await browser.visit(two, path);
      await finish();

      browser.cookie = cookie;
      expect(await browser.visit(two, '/whoami')).toBe(expected);
      expect(await browser.visit(two, '/cart')).toBe(expected === 'ada' ? 'teapot' : '');
    });

    test('a touch that is in flight together with a save never costs the save', async () => {
      const saver = promised(new SessionStore(await fleet.open({ replicas })));
      const toucher = promised(new SessionStore(await fleet.open({ replicas })));
      const [before, after] = ['ada', 'grace'].map((user) => ({ user, cookie: { maxAge: HOUR_MS } }));
      for (let round = 0; round < 60; round++) {
        const id = randomUUID();
        if (round % 4 > 0) await saver.set(id, before);
        const touched = toucher.touch(id, before);
        for (let delay = 0; delay < round % 3; delay++) await saver.get('other');
        await Promise.all([touched, saver.set(id, after)]);
        expect(await toucher.get(id)).toEqual(after);
      }
    });
  });

  describe('expiry', () => {
    async function logIn(cookie, storeOptions, path = '/login/ada') {
      const clock = new ManualClock(Date.now());
      const defaults = { ttl: '1s', jitter: 0.9, random: () => 0.99, staleFor: '1d', staleIfError: '1d' };
      const server = await serve(await fleet.open({ clock, ...defaults }), cookie, storeOptions);
      const browser = new Browser();
      await browser.visit(server, path);
      return async (idle: string) => {
        await clock.advance(idle);
        return browser.visit(server, '/whoami');
      };
    }

    test("follows the cookie's maxAge from the last request, whatever the cache's defaults", async () => {
      const userAfter = await logIn({ maxAge: HOUR_MS }, {});
      expect([await userAfter('59m'), await userAfter('59m'), await userAfter('61m')]).toEqual([
        'ada',
        'ada',
        'nobody',
      ]);
    });

    test('is one day for a cookie that has none', async () => {
      const userAfter = await logIn({}, {});
      expect([await userAfter('23h'), await userAfter('25h')]).toEqual(['ada', 'nobody']);
    });

    test("is the store's ttl for a cookie whose expires was set to false", async () => {
      const userAfter = await logIn({ maxAge: HOUR_MS }, { ttl: '3h' }, '/login/ada?untilClosed');
      expect([await userAfter('179m'), await userAfter('181m')]).toEqual(['ada', 'nobody']);
    });

    test.each([
      [10, '9h', 'grace'],
      [1, '2h', 'nobody'],
    ])("a save that sets it to %i h holds against a slow request's touch", async (hours, idle, expected) => {
      const clock = new ManualClock(Date.now());
      const server = await serve(await fleet.open({ clock }), { maxAge: 3 * HOUR_MS });
      const browser = new Browser();
      await browser.visit(server, '/login/ada');

      const finish = await browser.stall(server);
      await browser.visit(server, `/login/grace?hours=${hours}`);
      await finish();

      await clock.advance(idle);
      expect(await browser.visit(server, '/whoami')).toBe(expected);
    });

    test('a save keeps a session that touches have carried past its stored expires', async () => {
      const store = new SessionStore(await fleet.open());
      const { get, set } = promised(store);
      const id = randomUUID();
      const stored = { user: 'ada', cookie: { originalMaxAge: HOUR_MS, expires: new Date(0).toISOString() } };
      await set(id, store.createSession({ sessionID: id }, stored));
      expect(await get(id)).toMatchObject({ user: 'ada' });
    });

    test.each(['set', 'touch'])('%s with an expired cookie removes the session', async (method) => {
      const store = promised(new SessionStore(await fleet.open()));
      const id = randomUUID();
      await store.set(id, { cookie: { expires: new Date(Date.now() + HOUR_MS) } });
      expect(await store.get(id)).not.toBeNull();
      await store[method](id, { cookie: { expires: new Date(Date.now() - 1) } });
      expect(await store.get(id)).toBeNull();
    });
  });

  describe('while the nodes are cut off', () => {
    async function logIn() {
      const link = await fleet.openBehindProxies();
      const server = await serve(link.cache, { maxAge: HOUR_MS });
      const browser = new Browser();
      await browser.visit(server, '/login/ada');
      return { ...link, server, browser };
    }

    test('a read is an error rather than a new session, and no touch costs the user their login', async () => {
      const { cache, cut, heal, server, browser } = await logIn();
      const finish = await browser.stall(server);
      await cut();
      expect(await finish()).toBe('done');
      expect(await browser.visit(server, '/whoami')).toBe('UNAVAILABLE');
      await expect.poll(() => cache.stats().nodes.map(({ state }) => state)).toContain('down');
      expect(await browser.visit(server, '/whoami')).toBe('UNAVAILABLE');

      await heal();
      await untilUp(cache);
      expect(await browser.visit(server, '/whoami')).toBe('ada');
    });

    test('a save is an error', async () => {
      const { cut, server } = await logIn();
      await cut();
      expect(await new Browser().visit(server, '/login/grace')).toBe('UNAVAILABLE');
    });

    test('a logout is an error, and takes effect when they return', async () => {
      const { cache, cut, heal, server, browser } = await logIn();
      const finish = await browser.stall(server, '/slow?logout');
      await cut();
      expect(await finish()).toBe('UNAVAILABLE');

      await heal();
      await untilUp(cache);
      expect(await browser.visit(server, '/whoami')).toBe('nobody');
    });

    test('a failure that has no callback becomes a warning', async () => {
      const { cache, cut } = await logIn();
      await cut();
      const warned = once(process, 'warning');
      new SessionStore(cache).destroy('id');
      expect((await warned)[0].message).toMatch(/Destroying the session was not confirmed/);
    });
  });

  test.each([0, 1])('with 2 replicas, a touched session outlives the loss of node %i', async (lost) => {
    const { cache, proxies } = await fleet.openBehindProxies({ replicas: 2, coordinate: `replicated ${lost}` });
    const server = await serve(cache, { maxAge: HOUR_MS });
    const browser = new Browser();
    await browser.visit(server, '/login/ada');
    await browser.visit(server, '/whoami');
    await proxies[lost].cut();
    expect([await browser.visit(server, '/whoami'), await browser.visit(server, '/whoami')]).toEqual(['ada', 'ada']);
  });

  test('stores in different namespaces share nothing, and a callback is required of no write', async () => {
    const cache = await fleet.open();
    const [shop, admin] = ['shop', 'admin'].map((namespace) => new SessionStore(cache, { namespace }));
    shop.set('id', { cookie: {}, user: 'ada' });
    await expect.poll(() => promised(shop).get('id')).toEqual({ cookie: {}, user: 'ada' });
    expect(await promised(admin).get('id')).toBeNull();
  });
});

test('a session that holds an object with methods is saved as JSON, as in any other store', async () => {
  const cache = await createCache('memory://');
  const store = new SessionStore(cache);
  await promisify(store.set).call(store, 'id', { cookie: {}, user: { name: 'Ann', greet() {} } });
  expect((await promisify(store.get).call(store, 'id')).user).toStrictEqual({ name: 'Ann' });
  await cache.close();
});
