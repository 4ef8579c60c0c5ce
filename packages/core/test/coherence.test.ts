import { RingwayError } from 'ringway';
import { beforeEach, expect, it, vi } from 'vitest';
import { createRig, numbered } from './rig.ts';

/** A bus inside the process. `links` are its connections, in the order in which the caches were opened. */
const bus = vi.hoisted(() => ({ links: [], messages: [], accepting: true }));

vi.mock('@ringway/redis', () => ({
  createRedisGroupBus: undefined,
  createRedisBus(_address, _settings, channel, listener) {
    const link = { channel, listener, closed: false };
    bus.links.push(link);
    queueMicrotask(() => listener.onUp());
    return {
      async publish(message) {
        if (!bus.accepting) throw new Error('not accepted');
        bus.messages.push(JSON.parse(message));
        for (const each of bus.links) if (!each.closed) each.listener.onMessage(message);
      },
      close: async () => void Object.assign(link, { closed: true }),
    };
  },
}));

beforeEach(() => void Object.assign(bus, { links: [], messages: [], accepting: true }));

/** A reader with copies of `'k'`, which is tagged, and of `'other'`; and a writer without a tier. */
async function onOneBus() {
  const rig = createRig();
  const reader = await rig.open({ bus: 'redis://bus/2', local: true });
  const writer = await rig.open({ bus: 'redis://bus/2' });
  await reader.getOrLoad('k', () => 'old', { tags: 't' });
  await reader.getOrLoad('other', () => 'kept');
  return { ...rig, reader, writer };
}

it.each([
  ['set', (writer) => writer.set('k', 'new'), 'new'],
  ['update', (writer) => writer.update('k', () => 'new'), 'new'],
  ['delete', (writer) => writer.delete('k'), undefined],
  ['invalidateTags', (writer) => writer.invalidateTags('t'), undefined],
])("%s drops another process's copy, and no other", async (_, write, expected) => {
  const { reader, writer, settle, trace } = await onOneBus();
  await write(writer);
  await settle();
  expect(await reader.get('k')).toBe(expected);
  expect(await trace(() => reader.get('other'))).toEqual([]);
});

it("names stored keys and marks, a thousand to a message, on its database's channel", async () => {
  const { writer, settle } = await onOneBus();
  await writer.namespace('users').write('1', () => {}, { tags: 't' });
  await writer.delete(numbered(1001));
  await settle();
  expect(bus.links[1].channel).toBe('~rw:bus:2');
  expect(bus.messages[0]).toEqual({ from: expect.any(String), keys: ['~rw:t:t', '~rw:n:users:1'] });
  expect(bus.messages.map(({ keys }) => keys.length)).toEqual([2, 1000, 1]);
});

it('empties and bypasses the tier while the bus is down', async () => {
  const { reader, errors } = await onOneBus();
  bus.links[0].listener.onDown(new RingwayError('CONNECTION_LOST', 'lost'));
  expect(await reader.get('k')).toBe('old');
  expect(reader.stats().local).toMatchObject({ active: false, entries: 0, hits: 0 });
  expect(errors).toMatchObject([{ code: 'BUS_FAILED' }]);
  bus.links[0].listener.onUp();
  await reader.get('k');
  expect(reader.stats().local).toMatchObject({ active: true, entries: 1 });
});

it('keeps out a read that began before an outage of the bus', async () => {
  const { reader, writer, holdReply } = await onOneBus();
  await writer.set('late', 1);
  const reply = holdReply({ by: reader });
  const read = reader.get('late');
  bus.links[0].listener.onDown(new RingwayError('CONNECTION_LOST', 'lost'));
  bus.links[0].listener.onUp();
  await reply.release();
  expect([await read, reader.stats().local.entries]).toEqual([1, 0]);
});

it('tells every tier to empty itself once a lost message can be made up for', async () => {
  const { reader, writer, clock, errors } = await onOneBus();
  bus.accepting = false;
  expect(await writer.delete('k')).toEqual({ confirmed: true });
  await clock.advance(1000);
  expect(errors).toMatchObject([{ code: 'BUS_FAILED' }]);
  bus.accepting = true;
  await clock.advance(250);
  expect([reader.stats().local.entries, clock.pendingTimers]).toEqual([0, 0]);
});

it('announces a deferred delete again when it is carried out', async () => {
  const { reader, writer, fail, heal, clock } = await onOneBus();
  fail({ by: writer });
  await writer.delete('k');
  await clock.advance(0);
  expect(await reader.get('k')).toBe('old');
  heal();
  await clock.advance(500);
  expect(await reader.get('k')).toBeUndefined();
});

it.each(['', 'null', '{"keys":[1]}', '{"version":2}'])(
  'empties the tier on the unknown message %j',
  async (message) => {
    const { reader } = await onOneBus();
    bus.links[0].listener.onMessage(message);
    expect(reader.stats().local.entries).toBe(0);
  },
);

it('sends the last write before it closes the bus', async () => {
  const { writer } = await onOneBus();
  await Promise.all([writer.delete('k'), writer.close()]);
  expect([bus.messages, bus.links[1].closed]).toMatchObject([[{ keys: ['k'] }], true]);
});

it("keeps a session's id off the bus, and the session out of the tier", async () => {
  const { reader, writer } = await onOneBus();
  const [written, read] = [writer, reader].map((cache) => cache.namespace('logins', { sessions: true }));
  await written.set('id', 'ada');
  expect([await read.get('id'), await reader.namespace('logins').get('id')]).toEqual(['ada', 'ada']);
  await written.delete('id');
  expect([await read.get('id'), await reader.namespace('logins').get('id')]).toEqual([undefined, undefined]);
  expect(bus.messages).toEqual([]);
});
