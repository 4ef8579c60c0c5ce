import { expect, test } from 'vitest';
import { breaking, goesDown, imports, importsIn, packages } from './imports.ts';

/** A package imports only from the layers above its own line, so there can be no cycle. */
const LAYERS = [
  ['contract'],
  ['ring', 'local', 'wire'],
  ['options'],
  ['codec'],
  ['core', 'memcached', 'redis', 'discovery'],
  ['wiring', 'postgres'],
  ['integrations', 'next', 'testing', 'cli'],
  ['ringway'],
];

/** Each integration is an entry of its own, since each needs another optional peer. */
const ENTRY = /^@ringway\/(?:integrations\/)?[\w-]+$/;

const packageOf = (path) => path.split('/')[1];

/** The root's manifest belongs to no package, and has the version. */
function staysOutOfOthers({ from, specifier, to }) {
  if (to) return to.startsWith(`packages/${packageOf(from)}/src/`) || to === 'package.json';
  return !specifier.startsWith('@ringway/') || ENTRY.test(specifier);
}

function followsLayers({ from, specifier }) {
  const imported = /^(?:@ringway\/)([\w-]+)|^(ringway)(?:\/|$)/.exec(specifier)?.findLast(Boolean);
  return !imported || (imported !== packageOf(from) && goesDown(LAYERS, packageOf(from), imported));
}

test('no source file reaches inside another package', () => {
  expect(imports.length).toBeGreaterThan(500);
  expect(breaking(staysOutOfOthers)).toEqual([]);
});

test('every package has a layer, and imports only from earlier ones', () => {
  expect(LAYERS.flat().sort()).toEqual(packages.toSorted());
  expect(breaking(followsLayers)).toEqual([]);
});

test.each([
  ["import { Ring } from '../../ring/src/ring.ts';", staysOutOfOthers],
  ["export type { Ring } from '@ringway/ring/src/ring.ts';", staysOutOfOthers],
  ["import type { Cache } from 'ringway';", followsLayers],
  ["const { openFleet } = await import('@ringway/wiring');", followsLayers],
  ["type Bus = import('@ringway/redis').Bus;", followsLayers],
  ["export * from '@ringway/core';", followsLayers],
])('in core, %s would be noticed', (code, rule) => {
  expect(breaking(rule, importsIn('packages/core/src/any.ts', code))).toHaveLength(1);
});
