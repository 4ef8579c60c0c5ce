import { parseFleetUrl } from '@ringway/options';
import { expect, it } from 'vitest';
import { Sides } from '../src/sides.ts';

it("reaches a cluster by the seeds that it shares with the process's URL, and sends the others no login", async () => {
  const sides = new Sides({}, 'key');
  sides.name(parseFleetUrl('redis+cluster://:secret@a:7000,c:7000').nodes);
  const { spec } = await sides.layoutOf({ url: 'redis+cluster://a:7000,b:7000', ring: '' });
  expect(spec.nodes).toMatchObject([{ host: 'a', password: 'secret' }]);
  await expect(sides.layoutOf({ url: 'redis+cluster://b:7000', ring: '' })).rejects.toThrow('no login is sent');
});
