import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { breaking, goesDown, imports, importsIn } from './imports.ts';

const CACHE = 'packages/core/src/cache/';

/** A folder or file imports only from the layers above its own line. A file that is named leaves its folder's. */
const LAYERS = [
  ['entry'],
  ['observe', 'inspection.ts'],
  ['api.ts', 'context.ts'],
  ['entry/build.ts'],
  ['lease'],
  ['write/store.ts'],
  ['tags', 'filter', 'tier'],
  ['scope'],
  ['read', 'write'],
  ['observe/inspect.ts'],
  ['engine.ts'],
  ['adapters', 'memoize'],
  ['scoped-cache.ts'],
];

function partOf(path) {
  const inner = path.slice(CACHE.length);
  return LAYERS.flat().includes(inner) ? inner : inner.split('/')[0];
}

function goesOneWay({ from, to }) {
  if (!to?.startsWith(CACHE)) return true;
  return from.startsWith(CACHE) ? goesDown(LAYERS, partOf(from), partOf(to)) : from === 'packages/core/src/index.ts';
}

test("the cache's imports go one way, and the rest of core does not import it", () => {
  const parts = imports.filter(({ from }) => from.startsWith(CACHE)).map(({ from }) => partOf(from));
  expect([...new Set(parts)].sort()).toEqual(LAYERS.flat().sort());
  expect(breaking(goesOneWay)).toEqual([]);
});

test.each([
  ['entry/any.ts', "import type { Lease } from '../lease/lease.ts';"],
  ['read/any.ts', "import { Writes } from '../write/write.ts';"],
  ['../fleet/any.ts', "import { Entry } from '../cache/entry/entry.ts';"],
])('in %s, %s would be noticed', (path, code) => {
  expect(breaking(goesOneWay, importsIn(posix.join(CACHE, path), code))).toHaveLength(1);
});
