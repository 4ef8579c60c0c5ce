import dns from 'node:dns';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { failureOf, KINDS, MINUTE, openStore, put, read, relayTo, stall, startMock, startNode, until } from './rig.ts';

const timeoutMs = 400;

afterEach(() => vi.restoreAllMocks());

/** Leaves the event loop no idle time until the test ends. */
function keepLoopBusy() {
  let next = setImmediate(function work() {
    stall(5);
    next = setImmediate(work);
  });
  onTestFinished(() => clearImmediate(next));
}

/** A timer of this process is as late as the store's own, so the comparison holds on a busy machine. */
async function failureInOneTimeout(request) {
  let overdue = false;
  const timer = setTimeout(() => (overdue = true), 1.9 * timeoutMs);
  const startedAt = performance.now();
  const error = await failureOf(request());
  clearTimeout(timer);
  expect(performance.now() - startedAt).toBeGreaterThanOrEqual(timeoutMs - 1);
  expect(overdue).toBe(false);
  return error;
}

describe.each(KINDS)('$name', (kind) => {
  async function warmStore(target) {
    const store = openStore(kind, target, { timeoutMs });
    await until(() => put(store, 'k', 'v').catch(() => false));
    return store;
  }

  test('spends one timeout on a frozen node: in flight, on reconnect and at start-up', async () => {
    const node = await startNode(kind);
    const store = await warmStore(node);
    await node.freeze();
    const fresh = openStore(kind, node, { timeoutMs });
    expect(await failureInOneTimeout(() => store.get('k'))).toMatchObject({
      code: 'TIMEOUT',
      sent: true,
      node: 'the-node',
    });
    expect(await failureInOneTimeout(() => store.get('k'))).toMatchObject({ code: 'TIMEOUT', sent: false });
    expect(await failureInOneTimeout(() => fresh.get('k'))).toMatchObject({ code: 'TIMEOUT', sent: false });
    await node.thaw();
    expect(await read(store, 'k')).toBe('v');
  });

  test('times out on a frozen node under steady load, with the event loop never idle', async () => {
    const node = await startNode(kind);
    const store = await warmStore(node);
    await node.freeze();
    keepLoopBusy();
    const load = setInterval(() => store.get('k').catch(() => {}), 10);
    onTestFinished(() => clearInterval(load));
    expect(await failureInOneTimeout(() => store.get('k'))).toMatchObject({ code: 'TIMEOUT', sent: true });
  });

  test.each(['idle', 'busy'])('times out on a node that trickles, while the event loop is %s', async (loop) => {
    let trickling = false;
    const deliver = (chunk, client) => {
      if (!trickling) return client.write(chunk);
      let at = 0;
      const drip = setInterval(() => client.write(chunk.subarray(at, ++at)), 20);
      client.on('close', () => clearInterval(drip));
    };
    const store = await warmStore(await startMock(relayTo(await startNode(kind), deliver)));
    await put(store, 'k', 'x'.repeat(400));
    trickling = true;
    if (loop === 'busy') keepLoopBusy();
    expect(await failureOf(store.get('k'))).toMatchObject({ code: 'TIMEOUT', sent: true });
  });

  test('does not take a stall of the event loop for a dead node', async () => {
    const store = await warmStore(await startNode(kind));
    const beforeWrite = read(store, 'k');
    stall(1.5 * timeoutMs);
    await nextTurn();
    stall(1.5 * timeoutMs);
    expect(await beforeWrite).toBe('v');
  });

  test('does not take a stall for a dead node while it connects', async () => {
    const { host, port } = await startNode(kind);
    // The lookup takes a few turns of the loop, so one more read after the stall is not enough.
    vi.spyOn(dns, 'lookup').mockImplementation(async (_name, _options, answer) => {
      for (let turn = 0; turn < 5; turn++) await nextTurn();
      answer(null, [{ address: host, family: 4 }]);
    });
    const store = openStore(kind, { host: 'cache.test', port }, { timeoutMs, connectTimeoutMs: timeoutMs });
    const request = read(store, 'k');
    stall(1.5 * timeoutMs);
    expect(await request).toBeUndefined();
  });

  test('waits for a node that delivers faster than this process reads', async () => {
    const store = await warmStore(await startNode(kind));
    await store.put('k', Buffer.alloc(500_000), MINUTE, 'always');
    const consume = (item) => {
      stall(timeoutMs / 20);
      return item.bytes.length;
    };
    // Reads with a write between them are not folded, so their replies come one by one.
    const requests = Array.from({ length: 60 }, () =>
      Promise.all([store.get('k').then(consume), store.delete('other', 'always')]),
    );
    expect(await Promise.all(requests)).toEqual(Array(60).fill([500_000, false]));
  });

  test('gives a first connection its own deadline, and a reconnect one timeout while the attempt goes on', async () => {
    const node = await startNode(kind);
    const answers = [];
    vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, answer) => answers.push(answer));
    const store = openStore(
      kind,
      { host: 'cache.test', port: node.port },
      { timeoutMs, connectTimeoutMs: 4 * timeoutMs },
    );
    expect(await failureOf(store.get('k'))).toMatchObject({ code: 'UNREACHABLE', sent: false });
    expect(await failureInOneTimeout(() => put(store, 'k', 'v'))).toMatchObject({ code: 'TIMEOUT', sent: false });
    answers[1](null, [{ address: node.host, family: 4 }]);
    expect(await read(store, 'k')).toBeUndefined();
    expect(answers).toHaveLength(2);
  });
});
