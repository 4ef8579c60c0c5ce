import { readFileSync } from 'node:fs';
import { createRing, PLACEMENTS } from '@ringway/ring';
import { describe, expect, test } from 'vitest';

describe.each(PLACEMENTS)('placement %s', (placement) => {
  const { keys, cases } = JSON.parse(readFileSync(new URL(`vectors/${placement}.json`, import.meta.url), 'utf8'));

  test.each(cases)(
    'gives the recorded owners for the fleet $name',
    async ({ nodes, hashTag, pointsPerWeight, owners }) => {
      const ring = await createRing(nodes, { placement, hashTag, pointsPerWeight });
      expect(keys.map((key) => nodes.indexOf(ring.owner(key)))).toEqual(owners);
      expect(keys.map((key) => nodes.indexOf(ring.owners(key, 2)[0]))).toEqual(owners);
    },
  );
});
