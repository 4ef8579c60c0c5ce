import { existsSync, readFileSync } from 'node:fs';
import type { Profiler, Runtime } from 'node:inspector';
import { SourceMap } from 'node:module';
import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ROOT_DIRECTORY } from './bundle.ts';

export interface Cost {
  readonly name: string;
  readonly place: string;
  /** Of all samples, idle ones included. */
  readonly share: number;
}

/** The functions with the most self time, at their places in the source. */
export function topCosts(profile: Profiler.Profile, count: number): Cost[] {
  const total = profile.nodes.reduce((sum, node) => sum + (node.hitCount ?? 0), 0);
  const functions = new Map<string, { frame: Runtime.CallFrame; hits: number }>();
  for (const { callFrame: frame, hitCount = 0 } of profile.nodes) {
    const id = [frame.functionName, frame.url, frame.lineNumber, frame.columnNumber].join();
    functions.set(id, { frame, hits: hitCount + (functions.get(id)?.hits ?? 0) });
  }
  return [...functions.values()]
    .filter(({ hits }) => hits > 0)
    .sort((a, b) => b.hits - a.hits)
    .slice(0, count)
    .map(({ frame, hits }) => ({
      name: frame.functionName || '(anonymous)',
      place: placeOf(frame),
      share: hits / total,
    }));
}

function placeOf({ url, lineNumber, columnNumber }: Runtime.CallFrame): string {
  if (!url.startsWith('file:')) return lineNumber < 0 ? url : `${url}:${lineNumber + 1}`;
  const file = fileURLToPath(url);
  const map = existsSync(`${file}.map`) ? new SourceMap(JSON.parse(readFileSync(`${file}.map`, 'utf8'))) : undefined;
  const entry = map?.findEntry(lineNumber, columnNumber);
  const [source, line] =
    entry && 'originalSource' in entry
      ? [resolve(dirname(file), entry.originalSource), entry.originalLine]
      : [file, lineNumber];
  return `${relative(ROOT_DIRECTORY, source).replace(/^.*node_modules\//, '')}:${line + 1}`;
}
