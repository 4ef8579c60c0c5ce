import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { codeBlocks, root } from '../docs/pages.ts';
import { compile, typeErrors } from '../docs/type-check.ts';
import { readManifest } from '../scripts/checkout.mjs';
import { exportsOf, membersOf } from './public-api.ts';

const TIMEOUT_MS = 120_000;

const MAIN_CALLS = [
  'createCache',
  'createRouter',
  ...['get', 'getMany', 'set', 'add', 'delete', 'increment', 'compareAndSet', 'setNodes'].map(
    (name) => `Router.${name}`,
  ),
  ...'memoize memoizeMany getOrLoad getOrLoadMany get lookup set delete invalidateTags write transaction update namespace'
    .split(' ')
    .map((name) => `Cache.${name}`),
  'createRing',
  'LocalCache',
  'startFleet',
  'KeyvRingway',
  'SessionStore',
  'instrument',
];

const entries = Object.keys(readManifest(root).exports)
  .filter((subpath) => !subpath.endsWith('.json'))
  .map((subpath) => join(root, 'packages/ringway/src', subpath === '.' ? 'index.ts' : `entries/${subpath}.ts`));

/** What an editor shows for each export and for each of its members, but for those that other libraries declare. */
function hoversOf(program, paths) {
  const checker = program.getTypeChecker();
  const isOurs = (node) => !node.getSourceFile().fileName.includes('/node_modules/');
  return paths
    .flatMap((path) => exportsOf(program, path))
    .flatMap(([name, symbol]) => [
      [name, symbol],
      ...membersOf(program, symbol).map((member) => [`${name}.${member.name}`, member]),
    ])
    .filter(([, symbol]) => symbol.declarations.some(isOurs))
    .map(([name, symbol]) => ({
      name,
      file: symbol.declarations[0].getSourceFile().fileName.slice(root.length + 1),
      comment: ts.displayPartsToString(symbol.getDocumentationComment(checker)).trim(),
      examples: symbol
        .getJsDocTags(checker)
        .filter((tag) => tag.name === 'example')
        .map((tag) => ts.displayPartsToString(tag.text)),
    }));
}

const bare = (hovers) => hovers.filter(({ comment }) => comment === '');

const {
  program,
  paths: [sample],
} = compile(
  [
    [
      'sample',
      `export type Bare = 'a' | 'b';
       /** Said. */ export interface Options {
         /** Said. */ said: 1;
         bare(): void;
       }
       /** Said. */ export class Thing extends Error { static bare = 1; private hidden = 1; #secret = 1; get size() { return 1; } }`,
    ],
  ],
  entries,
);
const hovers = hoversOf(program, entries);

test('every export, and every member of one, has a hover comment', () => {
  expect(hovers.map(({ name }) => name)).toEqual(expect.arrayContaining(['Cache.get', 'Ring.owner', 'SessionStore']));
  expect(bare(hovers).map(({ name, file }) => `${name} in ${file}`)).toEqual([]);
});

test('a missing comment would be noticed', () => {
  expect(
    bare(hoversOf(program, [sample]))
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['Bare', 'Options.bare', 'Thing.bare', 'Thing.size']);
});

test('the main calls have an example', () => {
  const shown = hovers.filter(({ examples }) => examples.length > 0).map(({ name }) => name);
  expect(MAIN_CALLS.filter((name) => !shown.includes(name))).toEqual([]);
});

test(
  'every example type-checks, whether it is fenced or not',
  () => {
    const sources = hovers.flatMap(({ name, examples }) =>
      examples.map((text, index) => [`${name}-${index + 1}`, codeBlocks(text, 'ts').join('\n') || text]),
    );
    expect(typeErrors([...sources, ['wrong', "await router.set('a', 1);"]])).toEqual([
      expect.stringMatching(/wrong\.ts/),
    ]);
  },
  TIMEOUT_MS,
);
