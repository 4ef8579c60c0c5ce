import { onTestFinished, vi } from 'vitest';
import { recordKey } from '../src/fleet/record/format.ts';
import { numbered } from './rig.ts';

export const KEY = recordKey(['', '']);
export const ON = { coordinate: true, switchFor: '1m' };
export const KEYS = numbered(60);

export const namesOf = (client) => client.stats().nodes.map(({ name }) => name);
export const setAll = (cache, value) => Promise.all(KEYS.map((key) => cache.set(key, value)));
export const valuesIn = async (cache) => new Set((await cache.getMany(KEYS)).values());
export const evict = (rig, names) => Promise.all([...names].map((name) => rig.node(name).delete(KEY, 'always')));

/** Lets time pass while the clients take calls. */
export async function busy({ clock }, clients, seconds) {
  for (let passed = 0; passed < seconds; passed++) {
    await Promise.all(clients.map((client) => client.get('idle').catch(() => {})));
    await clock.advance(1000);
  }
}

/** No option: the rig's own default is a fixed fleet. */
export const BARE = { coordinate: undefined };

/** Collects the process's warnings for the rest of the test. */
export function warnings() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return () => warn.mock.calls.map(([message]) => message);
}

export const writesOf = (rig, pattern = {}) =>
  rig.requests(pattern).filter(({ op }) => op === 'put' || op === 'delete');
