import { startFleet, testStore } from '@ringway/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { addressOf, KINDS, settingsOf } from './rig.ts';

describe.concurrent.each(KINDS)('$name', (kind) => {
  let fleet = null;
  beforeAll(async () => {
    fleet = await startFleet({ backend: kind.backend });
  });
  afterAll(() => fleet.stop());

  testStore({ test, createStore: () => kind.create(addressOf(kind, fleet.nodes[0]), settingsOf()) });
});
