import { createRequire } from 'node:module';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { PATIENT } from '../integration/support/clients.ts';
import { root } from '../scripts/checkout.mjs';
import { directoryOf } from './builds.mjs';

/** A built package. Each has its own modules, so its clients share nothing with the other's but the servers. */
function version(name, directory = directoryOf(name)) {
  const load = createRequire(join(directory, 'package.json'));
  const opener = (create, defaults) => async (url, options) => {
    const client = await load('ringway')[create](url, { ...defaults, ...options });
    const errors = [];
    client.on('error', (error) => errors.push(error.message));
    onTestFinished(async ({ expect }) => {
      await client.close();
      expect(errors).toEqual([]);
    });
    return client;
  };
  return {
    name,
    load,
    openCache: opener('createCache', { ...PATIENT, closeTimeout: '10s' }),
    openRouter: opener('createRouter', { timeout: PATIENT.timeout }),
  };
}

export const oldest = version('0.1.0');
export const release = version('0.2.0');
export const current = version('this build', root);

/** The last release and this build, both ways round, for `describe.each`. */
export const PAIRS = [
  [release.name, current.name, release, current],
  [current.name, release.name, current, release],
];
