import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export const NEXT = createRequire(import.meta.url).resolve('next/dist/bin/next');
export const SITE = join(import.meta.dirname, 'site');

/** The site is built with and without `cacheComponents`. */
export const BUILDS = ['classic', 'components'];

/** Vitest's variables would change what Next.js builds. */
export const environment = (variables) => ({ PATH: process.env.PATH, NEXT_TELEMETRY_DISABLED: '1', ...variables });

/** No server runs yet, and without `CACHE_URL` a build that opened the cache would fail. */
export function setup() {
  if (process.env.KEEP_NEXT_BUILDS) return;
  for (const BUILD of BUILDS) {
    execFileSync(process.execPath, [NEXT, 'build', SITE], { env: environment({ BUILD }), stdio: 'inherit' });
  }
}
