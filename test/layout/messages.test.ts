import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { root } from '../docs/pages.ts';
import { imports } from './imports.ts';

/** The command line prints what its user asks for, and the test fleets hold no real data. */
const EXEMPT = /^packages\/(cli|testing)\/|^packages\/postgres\/src\/sql\//;

/** The files that may quote foreign text, since no key, value or secret can reach it there. */
const MAY_QUOTE = [
  'contract/src/quote.ts',
  'contract/src/errors.ts',
  // About addresses, modules and the fleet's record
  'core/src/fleet/',
  'discovery/',
  'wire/src/pipeline.ts',
  'wiring/',
  // Only under includeKeys
  'integrations/src/otel/spans.ts',
  // The result of `inspect`, which shows the value anyway
  'core/src/cache/observe/inspect.ts',
  // It leaves out the classes of errors that quote data
  'postgres/src/database-error.ts',
];

const SENSITIVE = /^(keys?|storedKey|tags?|marks?|values?|row|args|password|secret|token)$/;
const QUOTERS = /^(JSON\.stringify|String|inspect)$/;
const SENTENCE = /[a-z]{2,} [a-z]+ [a-z]{2,}/;

/** The name that ends an expression, such as `key` in `JSON.stringify(read.key)`. */
function lastName(node) {
  if (ts.isCallExpression(node)) return QUOTERS.test(node.expression.getText()) ? lastName(node.arguments[0]) : '';
  return ts.isPropertyAccessExpression(node) ? node.name.text : ts.isIdentifier(node) ? node.text : '';
}

function leaksIn(path, code) {
  const leaks = [];
  const mayQuote = MAY_QUOTE.some((allowed) => path.startsWith(`packages/${allowed}`));
  if (!mayQuote && /\bmessageOf\(|import \{[^}]*\binspect\b[^}]*\} from 'node:util'/.test(code)) {
    leaks.push(`${path} quotes foreign text; use describeThrown, kindOf or quoteValue`);
  }
  const visit = (node) => {
    if (ts.isTemplateExpression(node)) {
      const text = [node.head, ...node.templateSpans.map(({ literal }) => literal)].map((part) => part.text).join('…');
      const named = node.templateSpans
        .map(({ expression }) => lastName(expression))
        .filter((name) => SENSITIVE.test(name));
      if (SENTENCE.test(text) && named.length > 0) leaks.push(`${path} puts ${named} into "${text.slice(0, 60)}"`);
    }
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(path, code, ts.ScriptTarget.Latest, true));
  return leaks;
}

test('no sentence in the source is made with a key, a value or a secret', () => {
  const paths = [...new Set(imports.map(({ from }) => from))].filter((path) => !EXEMPT.test(path));
  expect(paths.length).toBeGreaterThan(100);
  expect(paths.flatMap((path) => leaksIn(path, readFileSync(join(root, path), 'utf8')))).toEqual([]);
});

test.each([
  'throw new Error(`There is no entry for #{read.key}`);',
  'warn(`#{JSON.stringify(value)} is not a number`);',
  "report(new RingwayError('LOAD_FAILED', messageOf(cause)));",
  "import { inspect, types } from 'node:util';",
])('%s would be noticed', (code) => {
  expect(leaksIn('packages/core/src/any.ts', code.replace('#', '$'))).toHaveLength(1);
});
