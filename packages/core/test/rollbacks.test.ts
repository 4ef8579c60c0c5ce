import { ManualClock } from '@ringway/testing';
import { expect, it } from 'vitest';
import { Rollbacks } from '../src/node/rollbacks.ts';

const HOUR_MS = 3_600_000;

/** One server with its note. `look` checks it as a process would, by default one that has just started. */
function startServer() {
  const clock = new ManualClock();
  const server = { process: 'a', promotion: '', isDurable: false, isEmpty: false, uptimeMs: HOUR_MS, note: '' };
  const counts = { writes: 0, alerts: 0 };
  function start(skewMs = 0) {
    const own = { now: () => clock.now() + skewMs };
    const events = { alert: () => counts.alerts++ };
    return Object.assign(new Rollbacks('node', { clock: own, events }), { own });
  }
  function look(process = start(), isWritable = true) {
    const note = process.watch({ ...server, time: clock.now(), askedAt: process.own.now() });
    if (note !== undefined && isWritable) Object.assign(server, { note }) && counts.writes++;
    return process;
  }
  async function restart(process) {
    await clock.advance(5000);
    Object.assign(server, { process, uptimeMs: 0 });
  }
  return { clock, server, counts, start, look, restart };
}

it('stops raising the floor of a server whose identity changes for no reason, until a real restart', async () => {
  const { clock, server, look, restart } = startServer();
  const floors = [];
  for (const process of 'abcdef') {
    await clock.advance(5000);
    server.process = process;
    floors.push(look().floor);
  }
  expect(new Set(floors).size).toBe(3);
  await restart('g');
  expect(look().floor).toBe(clock.now() - 1);
});

it('notices a snapshot that has no note by its own memory, unless the server is empty', async () => {
  for (const isEmpty of [false, true]) {
    const { clock, server, look, restart } = startServer();
    const running = look();
    await restart('b');
    Object.assign(server, { note: '', isEmpty });
    look(running);
    expect(look().floor).toBe(isEmpty ? -Infinity : clock.now() - 1);
  }
});

it('puts back a floor whose note was evicted, and keeps it over a restart that loses nothing', async () => {
  const { server, look, restart } = startServer();
  look();
  await restart('b');
  const running = look();
  server.note = '';
  look(running);
  await restart('c');
  server.isDurable = true;
  expect(look()).toMatchObject({ floor: running.floor, era: running.era });
  expect(running.era).not.toBe(0);
});

it('raises the floor once, and warns once, though the note cannot be written', async () => {
  const { clock, counts, start, look, restart } = startServer();
  look();
  await restart('b');
  const process = look(start(), false);
  const { floor } = process;
  await clock.advance(5000);
  expect([look(process, false).floor, counts.alerts]).toEqual([floor, 1]);
});

it('writes the note once in five minutes while all is steady, whatever the clocks', async () => {
  const { clock, counts, start, look } = startServer();
  const processes = [0, -3000, 20, 3000].map((skewMs) => look(start(skewMs)));
  counts.writes = 0;
  for (let seconds = 0; seconds < 1000; seconds++) {
    await clock.advance(1000);
    for (const process of processes) look(process);
  }
  expect(counts.writes).toBe(3);
});

it.each([
  ['has long been gone', HOUR_MS, 2 * HOUR_MS],
  ['is years ahead, as in a test', 20_000 * HOUR_MS, 0],
])('does not keep a node cold for a clock that %s', async (_, skewMs, laterMs) => {
  const { clock, start, look, restart } = startServer();
  look(start(skewMs));
  await clock.advance(laterMs);
  await restart('b');
  expect(look().floor).toBe(clock.now() - 1);
});

it.each(['garbage', 'null', '{"process":"z","promotion":"","since":0,"oddChanges":0,"floor":"soon"}'])(
  'replaces %s under the note’s key',
  (note) => {
    const { server, look } = startServer();
    server.note = note;
    expect([look().floor, JSON.parse(server.note).process]).toEqual([-Infinity, 'a']);
  },
);
