import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, test, vi } from 'vitest';
import { createRig, heldLoader, keyOn, watch } from './rig.ts';

const BY_ID = { keyOf: (row) => row.id };

async function openUsers(options = {}, cacheOptions = {}) {
  const rig = createRig();
  const cache = await rig.open(cacheOptions);
  const rows = new Map([1, 2, 3].map((id) => [id, { id, name: `user ${id}` }]));
  const find = vi.fn(async (ids) => [...rows.values()].filter(({ id }) => ids.includes(id)).reverse());
  const user = cache.memoizeMany('users', find, { ...BY_ID, ...options });
  return { ...rig, cache, rows, user, queries: () => find.mock.calls.map(([ids]) => ids) };
}

test('the calls of one turn share a query for the ids that miss, and each gets its own copy', async () => {
  const { user, queries } = await openUsers();
  await user(3);
  const later = Promise.resolve().then(() => user(2));
  const users = await Promise.all([...[1, 3, 1, 9].map(user), later]);
  expect(users.map((row) => row?.id)).toEqual([1, 3, 1, undefined, 2]);
  expect(users[0]).not.toBe(users[2]);
  expect([await user(9), queries()]).toEqual([undefined, [[3], [1, 9, 2]]]);
});

describe('a batch that overtakes an earlier one', () => {
  async function overtake() {
    const rig = createRig('memory://a,b');
    const find = vi.fn((ids) => new Map(ids.map((id) => [id, id])));
    const row = (await rig.open({ timeout: 100 })).memoizeMany('rows', find);
    const [slow, common, own] = await Promise.all([
      keyOn({ 'a,b': 'a' }, '~rw:n:rows:'),
      keyOn({ 'a,b': 'b' }, '~rw:n:rows:'),
      keyOn({ 'a,b': 'b' }, '~rw:n:rows:', 'own'),
    ]);
    const reply = rig.holdReply({ node: 'a', op: 'get' });
    const earlier = Promise.all([row(slow), row(common)]);
    await vi.waitFor(() => expect(reply.isCaught()).toBe(true));
    async function call(id) {
      const result = watch(row(id));
      await vi.waitFor(() =>
        expect(rig.requests({ op: 'get', key: `~rw:n:rows:${id}` })).toHaveLength(id === own ? 1 : 2),
      );
      await rig.settle();
      return result;
    }
    return { ...rig, slow, common, own, reply, earlier, call, queries: () => find.mock.calls.map(([ids]) => ids) };
  }

  test('shares its query for a common id, and does not wait for other ids', async () => {
    const { slow, common, own, reply, earlier, call, queries } = await overtake();
    const later = await call(common);
    expect(await call(own)).toEqual({ value: own });
    await reply.release();
    expect([await earlier, later]).toEqual([[slow, common], { value: common }]);
    expect(queries()).toEqual([[own], [slow, common]]);
  });

  test('waits for one timeout at most', async () => {
    const { clock, common, reply, earlier, call } = await overtake();
    const later = await call(common);
    await clock.advance(100);
    expect(later).toEqual({ value: common });
    await reply.release();
    await earlier;
  });
});

test('a query gets maxBatchSize ids at most', async () => {
  const { user, queries } = await openUsers({ maxBatchSize: 2 });
  await Promise.all([1, 1, 2, 3].map(user));
  expect(queries()).toEqual([[1, 2], [3]]);
});

test('an id that cannot be a key fails its own call only', async () => {
  const { user } = await openUsers();
  const [bad, good] = await Promise.allSettled([user(Number.NaN), user(1)]);
  expect([bad.reason.code, good.value.id]).toEqual(['INVALID_KEY', 1]);
});

test('a failed query fails the calls that missed, and not the hits', async () => {
  const cache = await createRig().open();
  const user = cache.memoizeMany('users', () => Promise.reject(new Error('down')));
  await user.cache.set('1', 'Ada');
  const [hit, miss] = await Promise.allSettled([1, 2].map(user));
  expect([hit.value, miss.reason.message]).toEqual(['Ada', 'down']);
});

test('each id has its own tags', async () => {
  const { cache, user, queries } = await openUsers({ tags: (id) => `team:${id % 2}` });
  await Promise.all([1, 2, 3].map(user));
  await cache.invalidateTags('team:1');
  await Promise.all([1, 2, 3].map(user));
  expect(queries().at(-1)).toEqual([1, 3]);
});

describe("the function's result", () => {
  const call = async (answer, options, ids = [1, 2]) =>
    Promise.all(ids.map((await createRig().open()).memoizeMany('any', () => answer, options)));

  test.each([
    ['a Map', new Map([[2, 'b']]), {}, [undefined, 'b']],
    ['rows with gaps', [null, { id: 2 }, undefined], BY_ID, [undefined, { id: 2 }]],
    ['ids as text, as pg gives a bigint', [{ id: '1' }], BY_ID, [{ id: '1' }, undefined]],
    ['groups', [{ id: 2 }, { id: 2 }], { groupBy: BY_ID.keyOf }, [[], [{ id: 2 }, { id: 2 }]]],
  ])('may be %s', async (_, answer, options, expected) => {
    expect(await call(answer, options)).toEqual(expected);
  });

  test('is matched by ids of several fields, and by the key option', async () => {
    const row = { shop: 1, sku: 'a' };
    expect(await call([row], { keyOf: ({ sku, shop }) => ({ sku, shop }) }, [row])).toEqual([row]);
    const options = { keyOf: ({ sku }) => sku, key: (sku) => sku.toUpperCase() };
    expect(await call([row], options, ['A', 'a'])).toEqual([row, row]);
  });

  test.each([
    [[{ id: 1 }], {}, /needs keyOf/],
    [{ rows: [] }, BY_ID, /list of rows/],
    [[{ id: 3 }], BY_ID, /not asked for/],
    [[{ ID: 1 }], BY_ID, /not asked for/],
    [[{ id: 1 }, { id: 1 }], BY_ID, /groupBy/],
  ])('is refused if it is %j under %j', async (answer, options, message) => {
    await expect(call(answer, options)).rejects.toMatchObject({ code: 'INVALID_VALUE', message });
  });
});

describe('tracking', () => {
  async function openCards(cacheOptions?) {
    const opened = await openUsers({}, cacheOptions);
    const render = vi.fn(async (id) => (await opened.user(id))?.name ?? 'nobody');
    return { ...opened, render, card: opened.cache.memoize('cards', render) };
  }

  test.each([
    ['missed', []],
    ['hit', [1, 2, 9]],
  ])('each caller depends on its own row alone, if the rows %s', async (_, warm) => {
    const { user, card, rows, render } = await openCards();
    await Promise.all(warm.map(user));
    await Promise.all([user(2), ...[1, 2, 9].map(card)]);
    for (const id of [2, 9]) rows.set(id, { id, name: 'new' });
    await Promise.all([2, 9].map(user.invalidate));
    render.mockClear();
    expect(await Promise.all([1, 2, 9].map(card))).toEqual(['user 1', 'new', 'new']);
    expect(render.mock.calls).toEqual([[2], [9]]);
  });

  test("a caller in a loader bypasses the local tier, though the batch's first caller does not", async () => {
    const { user, cache, node, rows } = await openCards({ local: { ttl: '1h' } });
    await user(1);
    await user(1);
    rows.set(1, { id: 1, name: 'new' });
    await node('a').delete('~rw:n:users:1', 'always');
    let outside: Promise<unknown>;
    const gate = {};
    const started = new Promise((resolve) => Object.assign(gate, { resolve }));
    void started.then(() => {
      outside = user(1);
    });
    const inside = await cache.getOrLoad('card', async () => {
      gate.resolve();
      await started;
      return user(1);
    });
    expect([(await outside).name, inside.name]).toEqual(['user 1', 'new']);
  });

  test("the reads of a batch's function count for every caller, and for none that only came first", async () => {
    const cache = await createRig().open();
    const rates = { a: 1 };
    const rate = cache.memoize('rates', (currency) => rates[currency]);
    const price = cache.memoizeMany('prices', async (ids) => {
      const factor = await rate('a');
      return new Map(ids.map((id) => [id, id * factor]));
    });
    await price.cache.set('1', 1);
    const render = vi.fn((id) => price(id));
    const card = cache.memoize('cards', render);
    await Promise.all([1, 2, 3].map(card));
    rates.a = 10;
    await rate.invalidate('a');
    render.mockClear();
    expect([await Promise.all([1, 2, 3].map(card)), render.mock.calls]).toEqual([
      [1, 20, 30],
      [[2], [3]],
    ]);
  });

  test('a call inside untracked is no dependency, though another in its batch is', async () => {
    const { user, cache } = await openUsers();
    const render = vi.fn(() => Promise.all([cache.untracked(() => user(1)), user(2)]));
    const page = cache.memoize('pages', () => render());
    for (const id of [3, 1, 2]) {
      await user.invalidate(id);
      await page();
    }
    expect(render).toHaveBeenCalledTimes(2);
  });

  test('callers that hold every slot do not keep their own batch from loading', async () => {
    const { user, card } = await openCards({ maxConcurrentLoads: 2 });
    expect(await Promise.all([user(3), card(1), card(2)])).toEqual([expect.anything(), 'user 1', 'user 2']);
  });
});

test('calls are batched within one transaction or outside all, and run in its async context', async () => {
  const cache = await createRig().open();
  const connection = new AsyncLocalStorage();
  const queries = [];
  const user = cache.memoizeMany('users', (ids) => {
    queries.push(`${connection.getStore() ?? 'pool'}: ${ids}`);
    return new Map(ids.map((id) => [id, connection.getStore() ?? 'committed']));
  });
  const inside = (name, ids) => cache.transaction(() => connection.run(name, () => Promise.all(ids.map(user))));
  const [first, outside] = await Promise.all([inside('one', [1, 2]), user(1), inside('two', [3, 5]), user(4)]);
  expect([first.result, outside, await user(2)]).toEqual([['one', 'one'], 'committed', 'committed']);
  expect(queries.sort()).toEqual(['one: 1,2', 'pool: 1,4', 'pool: 2', 'two: 3,5']);
});

describe('a function that calls itself', () => {
  /** Each user comes with the whole line of their managers. */
  function memoizeStaff(cache, managers, names, pause = async () => {}) {
    const user = cache.memoizeMany('staff', async (ids) => {
      await pause();
      const lineOf = async (id) => [id, `${names[id]}${managers[id] ? ` < ${await user(managers[id])}` : ''}`];
      return new Map(await Promise.all(ids.map(lineOf)));
    });
    return user;
  }

  test('does not wait for a key of its own batch, and what it stores goes with that key', async () => {
    const names = { 1: 'a', 2: 'b', 3: 'c' };
    const user = memoizeStaff(await createRig().open(), { 1: 2, 2: 3 }, names);
    expect(await Promise.all([1, 2, 3].map(user))).toEqual(['a < b < c', 'b < c', 'c']);
    for (const name of ['second', 'third']) {
      names[3] = name;
      await user.invalidate(3);
      expect(await Promise.all([1, 2, 3].map(user))).toEqual([`a < b < ${name}`, `b < ${name}`, name]);
      await user(1);
      expect(await user.cache.get('1')).toBe(`a < b < ${name}`);
    }
  });

  test('does not wait for itself while no node answers', async () => {
    const rig = createRig();
    const user = memoizeStaff(await rig.open(), { 1: 2 }, { 1: 'a', 2: 'b' });
    rig.fail({});
    expect(await Promise.all([1, 2].map(user))).toEqual(['a < b', 'b']);
  });

  test('does not wait for itself through another function', async () => {
    const cache = await createRig().open();
    const greeting = cache.memoize('greetings', async (id) => `Hello ${await user(id)}`);
    const user = cache.memoizeMany('users', async (ids) => {
      return new Map(await Promise.all(ids.map(async (id) => [id, id === 1 ? await greeting(2) : 'Ada'])));
    });
    expect(await Promise.all([1, 2].map(user))).toEqual(['Hello Ada', 'Ada']);
  });

  test("waits one leaseTtl at most for another process's batch that needs its own", async () => {
    const rig = createRig();
    const pause = heldLoader();
    const staff = (cache) =>
      memoizeStaff(
        cache,
        { 1: 2, 4: 3 },
        { 1: 'a', 2: 'b', 3: 'c', 4: 'd' },
        async () => pause.calls.length < 2 && pause(),
      );
    const [here, there] = [staff(await rig.open()), staff(await rig.open())];
    const lines = watch(Promise.all([here(1), here(3), there(2), there(4)]));
    await expect.poll(() => pause.calls.length).toBe(2);
    for (const { resolve } of pause.calls) resolve();
    await rig.clock.advance('4s');
    expect(lines).toEqual({ value: ['a < b', 'c', 'b', 'd < c'] });
  });

  test("does not wait for good for another caller's load that needs its batch", async () => {
    const rig = createRig();
    const cache = await rig.open();
    const pause = heldLoader();
    const greeting = cache.memoize('greetings', async (id) => `Hello ${await user(id)}`);
    const user = cache.memoizeMany('users', async (ids) => {
      if (ids.includes(1)) await pause();
      return new Map(await Promise.all(ids.map(async (id) => [id, id === 1 ? await greeting(2) : 'Ada'])));
    });
    const users = watch(Promise.all([1, 2].map(user)));
    await expect.poll(() => pause.calls.length).toBe(1);
    const greeted = watch(greeting(2));
    await rig.settle();
    pause.calls[0].resolve();
    await rig.clock.advance('11s');
    await expect.poll(() => [users, greeted]).toEqual([{ value: ['Hello Ada', 'Ada'] }, { value: 'Hello Ada' }]);
  });

  test('fails at once if its rows need each other in a circle', async () => {
    const user = memoizeStaff(await createRig().open(), { 1: 2, 2: 1 }, {});
    await expect(user(1)).rejects.toMatchObject({ code: 'LOAD_FAILED', message: expect.stringMatching(/circle/) });
  });
});
