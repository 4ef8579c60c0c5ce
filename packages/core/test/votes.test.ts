import { createMemoryStore } from 'ringway';
import { expect, it } from 'vitest';
import { ManualClock } from '../../testing/src/manual-clock.ts';
import { Votes } from '../src/fleet/record/votes.ts';
import { START } from './rig.ts';

it("keeps a veto whose write meets another process's report", async () => {
  const clock = new ManualClock(START);
  const node = createMemoryStore({}, { name: 'a', clock });
  const [reporter, objector, later] = [0, 1, 2].map(() => new Votes('record', () => clock.now()));
  await Promise.all([reporter.read(node), objector.read(node)]);
  reporter.cast('b', 'down', 1000);
  objector.cast('b', 'up', 1000);
  await reporter.write([node]);
  await objector.write([node]);
  await later.read(node);
  expect(later.all.map(({ choice }) => choice).sort()).toEqual(['down', 'up']);
});
