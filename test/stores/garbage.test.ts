import { once } from 'node:events';
import { RingwayError } from '@ringway/contract';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  failureOf,
  KINDS,
  MEMCACHED_KINDS,
  openStore,
  put,
  read,
  relayTo,
  startMock,
  startNode,
  until,
} from './rig.ts';

/** A store whose node's replies pass through `tampering.onReply`, once that is set. */
async function tamperedStore(kind) {
  const tampering = { onReply: null };
  const deliver = (chunk, client) => (tampering.onReply ? tampering.onReply(chunk, client) : client.write(chunk));
  const relay = await startMock(relayTo(await startNode(kind), deliver));
  const store = openStore(kind, relay);
  await Promise.all([put(store, 'a', 'first'), put(store, 'b', 'second')]);
  return { store, tampering, relay };
}

describe.each(KINDS)('$name', (kind) => {
  test('ends each request and recovers, whatever bytes a server sends before it hangs up', async () => {
    const { store, tampering, relay } = await tamperedStore(kind);
    const property = fc.asyncProperty(fc.nat(40), fc.uint8Array({ maxLength: 60 }), async (kept, noise) => {
      const peer = [...relay.sockets].at(-1);
      tampering.onReply = (chunk, client) =>
        client.writable && client.end(Buffer.concat([chunk.subarray(0, kept), noise]));
      const outcomes = await Promise.allSettled([read(store, 'a'), store.delete('none', 'always'), read(store, 'b')]);
      for (const { status, reason } of outcomes) if (status === 'rejected') expect(reason).toBeInstanceOf(RingwayError);
      expect(outcomes[2].value).not.toBe('first');
      await until(() => peer.closed);
      tampering.onReply = null;
      expect(await read(store, 'b')).toBe('second');
    });
    await fc.assert(property, { seed: 6379, numRuns: 60 });
  });

  test.each(['a', 'missing'])(
    "drops a connection that repeats its reply for '%s' unasked, and goes on",
    async (key) => {
      const { store, tampering, relay } = await tamperedStore(kind);
      let lastReply = null;
      tampering.onReply = (chunk, client) => {
        lastReply = chunk;
        client.write(chunk);
      };
      await read(store, key);
      const [peer] = relay.sockets;
      peer.write(lastReply);
      await once(peer, 'close');
      expect(await read(store, 'b')).toBe('second');
    },
  );

  test('calls a server that hangs up on everyone unreachable, as a proxy with no server behind it does', async () => {
    const store = openStore(kind, await startMock((client) => client.destroy()));
    expect(await failureOf(store.get('k'))).toMatchObject({ code: 'UNREACHABLE', sent: false });
  });
});

test.each(MEMCACHED_KINDS)("$name does not take an earlier request's reply for its own", async (kind) => {
  const { store, tampering } = await tamperedStore(kind);
  let firstReply = null;
  tampering.onReply = (chunk, client) => {
    firstReply ??= chunk;
    client.write(firstReply);
  };
  expect(await read(store, 'a')).toBe('first');
  expect(await failureOf(store.get('b'))).toMatchObject({ code: 'PROTOCOL_ERROR', sent: true });
});
