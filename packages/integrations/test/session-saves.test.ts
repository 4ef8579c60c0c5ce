import { promisify } from 'node:util';
import { SessionStore } from 'ringway/session';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createRig, START, watch } from '../../core/test/rig.ts';

const HOUR_MS = 3_600_000;
const KEY = '~rw:n:sessions:id';

/** Stores in two processes, on a clock that `Date` follows, with a session that lasts an hour. */
async function begin(fields = { user: 'ada' }, options = {}, url?) {
  const rig = createRig(url);
  const now = vi.spyOn(Date, 'now').mockImplementation(() => rig.clock.now());
  onTestFinished(() => now.mockRestore());
  const open = async () => {
    const cache = await rig.open();
    const store = new SessionStore(cache, options);
    const [get, set, touch] = [store.get, store.set, store.touch].map((call) => promisify(call.bind(store, 'id')));
    /** The session as a request has it. */
    const load = async () => store.createSession({ sessionID: 'id' }, await get());
    return { cache, get, set, touch, load };
  };
  const [one, two] = [await open(), await open()];
  await one.set({ ...fields, cookie: { originalMaxAge: HOUR_MS, expires: new Date(START + HOUR_MS) } });
  return { ...rig, one, two };
}

async function keepAlive({ clock, one }) {
  for (let request = 0; request < 3; request++) {
    await clock.advance('40m');
    await one.touch(await one.load());
  }
}

test('get gives the expiry that requests have moved the session to', async () => {
  const rig = await begin();
  await keepAlive(rig);
  expect((await rig.two.get()).cookie.expires).toBe(new Date(START + 3 * HOUR_MS).toISOString());
});

test.each([
  ['set', (job, data) => job.set(Object.assign(data, { checked: true }))],
  ['set of a copy', (job, data) => job.set({ ...data, checked: true })],
  ['touch', (job, data) => job.touch(data)],
])("a job's %s keeps a session that requests have kept alive, however long the job took", async (_, write) => {
  const rig = await begin();
  await keepAlive(rig);
  await write(rig.two, await rig.two.get());
  const early = await rig.two.get();
  await keepAlive(rig);
  await write(rig.two, early);
  await rig.clock.advance('59m');
  expect(await rig.one.get()).toMatchObject({ user: 'ada' });
});

test("a job's save leaves the time that is left, and a request's renews it", async () => {
  const { one, two, clock } = await begin();
  await clock.advance('30m');
  await two.set({ ...(await two.get()), checked: true });
  expect(Date.parse((await one.get()).cookie.expires)).toBe(START + HOUR_MS);
  await one.set(Object.assign(await one.load(), { cart: 1 }));
  expect(Date.parse((await one.get()).cookie.expires)).toBe(START + 1.5 * HOUR_MS);
});

test("a job's save of a copy does not undo a logout", async () => {
  const { one, two } = await begin();
  const data = await two.get();
  await one.cache.namespace('sessions').delete('id');
  await two.set({ ...data, checked: true });
  expect(await one.get()).toBeNull();
});

test('a job ends a session by giving it a past expiry', async () => {
  const { one, two } = await begin();
  const data = await two.get();
  data.cookie.expires = new Date(0);
  await two.set(data);
  expect(await one.get()).toBeNull();
});

test("a slow request's save keeps the lifetime that another has chosen", async () => {
  const { one, two, clock } = await begin();
  const [slow, quick] = [await one.load(), await two.load()];
  quick.cookie.maxAge = 100 * HOUR_MS;
  await two.set(quick);
  await clock.advance('1m');
  await one.set(Object.assign(slow.touch(), { cart: 1 }));
  await clock.advance('99h');
  expect(await two.get()).toMatchObject({ cart: 1, cookie: { originalMaxAge: 100 * HOUR_MS } });
});

test('a second save of one request writes only what has changed since its first, awaited or not', async () => {
  const { one, two } = await begin({ user: 'ada', step: 0 });
  const session = await one.load();
  await one.set(Object.assign(session, { cart: 1 }));
  await two.set({ ...(await two.get()), cart: 2 });
  void one.set(Object.assign(session, { step: 1 }));
  void one.set(Object.assign(session, { step: 0, last: true }));
  expect(await one.get()).toMatchObject({ cart: 2, step: 0, last: true });
});

test('a change inside a field is saved', async () => {
  const { one, two } = await begin({ cart: ['teapot'] });
  const session = await one.load();
  session.cart.push('cup');
  await one.set(session);
  expect((await two.get()).cart).toEqual(['teapot', 'cup']);
});

test.each([
  [{ identity: 'account' }, { account: 2, user: 1 }, undefined],
  [{ identity: 'account' }, { account: 1, user: 2 }, 1],
  [{ identity: [] }, { account: 2, user: 2 }, 1],
])('with %j, after a change to %j a slow save leaves the basket %s', async (options, change, cart) => {
  const { one, two } = await begin({ account: 1, user: 1 }, options);
  const slow = await one.load();
  await two.set({ ...(await two.get()), ...change });
  await one.set(Object.assign(slow, { cart: 1 }));
  expect((await two.get()).cart).toBe(cart);
});

test('a save that another overtakes between its read and its write keeps both changes', async () => {
  const { one, two, holdRequest } = await begin();
  const held = holdRequest({ by: one.cache, op: 'put', key: KEY });
  const saved = one.set(Object.assign(await one.load(), { cart: 1 }));
  await expect.poll(held.isCaught).toBe(true);
  await two.set({ ...(await two.get()), lang: 'de' });
  await held.release();
  await saved;
  expect(await two.get()).toMatchObject({ cart: 1, lang: 'de' });
});

test('a save that loses every try fails, and leaves the session', async () => {
  const { one, two, holdRequest, clock } = await begin();
  const session = Object.assign(await one.load(), { cart: 1 });
  let held = holdRequest({ by: one.cache, op: 'put', key: KEY });
  const saved = watch(one.set(session));
  let rivals = 0;
  for (await clock.advance(50); saved.pending; await clock.advance(50)) {
    await two.set({ ...(await two.get()), rivals: ++rivals });
    const last = held;
    held = holdRequest({ by: one.cache, op: 'put', key: KEY });
    await last.release();
  }
  expect(saved.error).toMatchObject({ code: 'CONTENDED' });
  expect(await two.get()).toEqual({ user: 'ada', rivals, cookie: expect.anything() });
});

test.each([
  ['a logout takes effect when the node returns', { user: null }, null],
  ['any other save leaves the session', { cart: 1 }, expect.objectContaining({ user: 'ada' })],
])('after a save that could not reach its node, %s', async (_, change, expected) => {
  const { one, two, fail, heal, clock } = await begin();
  const session = Object.assign(await one.load(), change);
  fail({ by: one.cache });
  await expect(one.set(session)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  heal();
  await clock.advance('5s');
  expect(await two.get()).toEqual(expected);
});

test('a value whose loader reads a session does not depend on it', async () => {
  const { one, two } = await begin();
  const load = vi.fn(async () => (await one.get()).user);
  await one.cache.getOrLoad('greeting', load);
  await two.set({ ...(await two.get()), cart: 1 });
  await one.cache.getOrLoad('greeting', load);
  expect(load).toHaveBeenCalledTimes(1);
});
