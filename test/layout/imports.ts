import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import ts from 'typescript';
import { root } from '../docs/pages.ts';

export const packages = readdirSync(join(root, 'packages')).filter((name) =>
  existsSync(join(root, 'packages', name, 'src')),
);

/** Every import in `code`: static, dynamic, re-exported or of types alone. `to` is a relative one's path. */
export function importsIn(from, code) {
  return ts.preProcessFile(code, true, true).importedFiles.map(({ fileName: specifier }) => ({
    from,
    specifier,
    to: specifier.startsWith('.') ? posix.join(posix.dirname(from), specifier) : undefined,
  }));
}

/** The imports of every package's source. Paths start at the repository's root. */
export const imports = packages.flatMap((name) =>
  readdirSync(join(root, 'packages', name, 'src'), { recursive: true })
    .filter((path) => /\.[cm]?[jt]s$/.test(path))
    .map((path) => `packages/${name}/src/${path}`)
    .flatMap((path) => importsIn(path, readFileSync(join(root, path), 'utf8'))),
);

/** The imports that break a rule, as lines for a failure's message. */
export function breaking(rule, candidates = imports) {
  return candidates.filter((each) => !rule(each)).map(({ from, specifier }) => `${from} imports ${specifier}`);
}

/** Whether `from` may import `to`: they are the same, or `to` lies in an earlier layer. */
export function goesDown(layers, from, to) {
  const layerOf = (name) => layers.findIndex((layer) => layer.includes(name));
  return from === to || (layerOf(to) !== -1 && layerOf(to) < layerOf(from));
}
