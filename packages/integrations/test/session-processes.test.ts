import { describe, expect, test } from 'vitest';
import { BACKENDS, useFleet } from './backends.ts';
import { useProcesses } from './processes.ts';

describe.each(BACKENDS)('two Express processes on %s, with two replicas', (backend) => {
  const { request, queries, untilQueries } = useProcesses('session-app.ts', useFleet(backend));

  /** Starts a session with these fields, and gives the way to make its browser's requests. */
  async function begin(fields) {
    const headers = { 'content-type': 'application/json' };
    const post = (index, body) => request(index, '', { method: 'POST', headers, body: JSON.stringify(body) });
    headers.cookie = (await post(0, { set: fields })).headers.get('set-cookie').split(';')[0];
    return async (index, body = {}) => (await post(index, body)).json();
  }

  /** The session after `slow` has loaded it, `quick` has run in the other process, and `slow` has saved. */
  async function afterRace(fields, slow, quick) {
    const send = await begin(fields);
    const held = send(0, { ...slow, slow: true });
    await untilQueries(1);
    expect(await send(1, quick)).toEqual({});
    queries[0].end();
    expect(await held).toEqual({});
    const [one, other] = [await send(0), await send(1)];
    expect(one).toEqual(other);
    return one;
  }

  test('40 requests that loaded one session each keep the field that they set', async () => {
    const send = await begin({ user: 'ada' });
    const fields = Array.from({ length: 40 }, (_, index) => ({ [`field${index}`]: index }));
    const saves = Promise.all(fields.map((set, index) => send(index, { set, slow: true })));
    await untilQueries(40);
    for (const query of queries) query.end();
    expect(await saves).toEqual(Array(40).fill({}));
    expect(await send(0)).toEqual(Object.assign({ user: 'ada' }, ...fields));
  });

  const ada = { user: 'ada' };
  const cart = { set: { cart: 1 } };

  test.each([
    ['a removal and another field', { ...ada, flash: 1 }, cart, { remove: ['flash'] }, { ...ada, cart: 1 }],
    ['another field and a removal', { ...ada, flash: 1 }, { remove: ['flash'] }, cart, { ...ada, cart: 1 }],
    ['one field twice', ada, { set: { cart: 2 } }, cart, { ...ada, cart: 2 }],
    ['a login and a basket', { lang: 'de' }, { set: ada }, cart, { lang: 'de', ...ada, cart: 1 }],
    ['one login twice', { a: 1 }, { set: { ...ada, cart: 1 } }, { set: ada }, { a: 1, ...ada, cart: 1 }],
  ])('changes add up: %s', async (_, fields, slow, quick, expected) => {
    expect(await afterRace(fields, slow, quick)).toEqual(expected);
  });

  test.each([
    ['by null', ada, cart, { set: { user: null } }, { user: null, cart: 1 }],
    ['by removal', { userId: 7 }, cart, { remove: ['userId'] }, { cart: 1 }],
    ['by destroy', ada, cart, { destroy: true }, {}],
    ["by Passport's empty object", { passport: ada }, cart, { set: { passport: {} } }, { passport: {}, cart: 1 }],
    ['against an edit of the user', ada, { set: { user: 'Ada L.' } }, { set: { user: null } }, { user: null }],
    ['after an edit of the user', ada, { set: { user: null } }, { set: { user: 'Ada L.' } }, { user: null }],
  ])('a logout stays: %s', async (_, fields, slow, quick, expected) => {
    expect(await afterRace(fields, slow, quick)).toEqual(expected);
  });

  const grace = { user: 'grace' };

  test.each([
    ["Ada's slow save after Grace's login", ada, { set: { card: 'of Ada' } }, { set: grace }, grace],
    ["Ada's quick save before Grace's login", ada, { set: grace }, { set: { card: 'of Ada' } }, grace],
    ['two logins', { a: 1 }, { set: { ...ada, role: 'admin' } }, { set: grace }, { a: 1, ...grace }],
    ['under Passport', { passport: ada }, cart, { set: { passport: grace } }, { passport: grace }],
  ])('two users are never mixed: %s', async (_, fields, slow, quick, expected) => {
    expect(await afterRace(fields, slow, quick)).toEqual(expected);
  });
});
