import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CachedValue } from './contracts.ts';

const ids = new Map<string, string>();
const fallbacks = new Map<string, CachedValue | undefined>();

/** A build runs without servers, and the results of code that is being edited must stay on their machine. */
export function isServing(): boolean {
  return process.env.NEXT_PHASE !== 'phase-production-build' && !process.env.__NEXT_DEV_SERVER;
}

/** Names the build in a `.next/server`. Where there is a deployment id, Next.js gives every build the same build id. */
export function buildIdOf(directory: string | undefined): string {
  if (directory === undefined || !isServing()) return '';
  const id = ids.get(directory) ?? readFileSync(join(directory, '..', 'BUILD_ID'), 'utf8').trim();
  ids.set(directory, id);
  return `${id}/${process.env.NEXT_DEPLOYMENT_ID ?? ''}`;
}

/**
 * What stands in for a route's pages until they are rendered, if only the build can make it. The key ends in the
 * route's pattern, so it holds nothing that a visitor chose.
 */
export function fallbackIn(directory: string, kind: string, key: string): CachedValue | undefined {
  const path = join(directory, kind === 'PAGES' ? 'pages' : 'app', key.replace(/^\/route-cache\/.*?\/\$\//, '/'));
  if (!fallbacks.has(path)) fallbacks.set(path, existsSync(`${path}.html`) ? readFallback(kind, path) : undefined);
  return fallbacks.get(path);
}

function readFallback(kind: string, path: string): (CachedValue & Record<string, unknown>) | undefined {
  const html = readFileSync(`${path}.html`, 'utf8');
  if (kind === 'PAGES') return { kind, html, pageData: {} };
  // A shell with content is rendered like any page. Next.js fails a request for which it has to render an empty one.
  if (html !== '') return undefined;
  const { status, headers, postponed } = JSON.parse(readFileSync(`${path}.meta`, 'utf8'));
  // The state is a length, a colon, React's part, and the cached data that the build read. That data is left out, and
  // so are the segments for prefetches, since no revalidation would reach them.
  const reactEnd = postponed.indexOf(':') + 1 + Number.parseInt(postponed, 10);
  return { kind, html, status, headers, postponed: `${postponed.slice(0, reactEnd)}null`, segmentData: new Map() };
}
