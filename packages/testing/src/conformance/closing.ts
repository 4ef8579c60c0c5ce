import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Checks, LONG_TTL_MS, type Trial } from './trial.ts';

function oneOfEachCall(t: Trial): Promise<unknown>[] {
  return [
    t.store.get(t.key),
    t.put(t.key, '1'),
    t.store.touch(t.key, LONG_TTL_MS),
    t.store.increment(t.key, 1, LONG_TTL_MS),
    t.store.delete(t.key, 'always'),
  ];
}

async function assertCloseEndsRequests(t: Trial): Promise<void> {
  const outcomes = oneOfEachCall(t).map((request) =>
    request.then(
      () => 'done',
      (error) => error?.code,
    ),
  );
  await t.store.close();
  const pending = nextTurn('still pending');
  for (const outcome of await Promise.all(outcomes.map((each) => Promise.race([each, pending])))) {
    assert.ok(outcome === 'done' || outcome === 'CLOSED', `close must end a request with CLOSED; it was ${outcome}`);
  }
}

export const closing: Checks = {
  'ends the requests that wait for a connection when it closes': assertCloseEndsRequests,

  async 'ends the requests in flight when it closes'(t) {
    await t.read(t.key);
    await assertCloseEndsRequests(t);
  },

  async 'rejects every call after close with CLOSED, unsent'(t) {
    await t.read(t.key);
    await t.store.close();
    await Promise.all(oneOfEachCall(t).map((request) => assert.rejects(request, { code: 'CLOSED', sent: false })));
  },

  async 'can be closed before its first request, and twice'({ store }) {
    await assert.doesNotReject(store.close());
    await assert.doesNotReject(store.close());
  },
};
