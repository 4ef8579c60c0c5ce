import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CacheHandlerValue } from './contracts.ts';

const ids = new Map<string, string>();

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
 * The placeholder of a route with `fallback: true` in the Pages Router, which only the build renders. The key ends in
 * the route's pattern, so it holds nothing that a visitor chose.
 */
export async function readFallback(directory: string, key: string): Promise<CacheHandlerValue> {
  const route = key.replace(/^\/route-cache\/.*?\/\$\//, '/');
  const value = {
    kind: 'PAGES',
    html: await readFile(join(directory, 'pages', `${route}.html`), 'utf8'),
    pageData: {},
  };
  return { value, lastModified: performance.timeOrigin + performance.now() };
}
