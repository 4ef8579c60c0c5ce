import { join } from 'node:path';
import ts from 'typescript';
import { root } from './pages.ts';

/** A program of `sources`, each `[name, code]`, and of any `files` on disk, under the project's settings. */
export function compile(sources, files = []) {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.base.json'), ts.sys.readFile);
  const options = {
    ...ts.parseJsonConfigFileContent(config, ts.sys, root).options,
    noUnusedLocals: false,
    experimentalDecorators: true,
  };
  // The integrations' package is the one that has every optional peer installed.
  const texts = new Map(
    sources.map(([name, code]) => [join(root, 'packages/integrations', `${name}.ts`), `${code}\nexport {};`]),
  );
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => texts.get(path) ?? ts.sys.readFile(path);
  const paths = [...texts.keys()];
  return { program: ts.createProgram([...paths, ...files], options, host), host, paths };
}

/** The code may use what `application.d.ts` declares. */
export function typeErrors(sources) {
  const { program, host, paths } = compile(sources, [join(import.meta.dirname, 'application.d.ts')]);
  return paths
    .map((path) => program.getSourceFile(path))
    .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
    .map((diagnostic) => ts.formatDiagnostic(diagnostic, host));
}
