import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT_DIRECTORY } from './bundle.ts';

interface Builds {
  directoryOf(release: string): string;
  setup(): void;
}

/** The URL of a release's entry point. The release checks build it from its commit, once, and keep it. */
export async function releaseEntry(release: string): Promise<string> {
  const builds: Builds = await import(pathToFileURL(join(ROOT_DIRECTORY, 'test/release/builds.mjs')).href);
  const entry = join(builds.directoryOf(release), 'dist/index.mjs');
  if (!existsSync(entry)) builds.setup();
  return pathToFileURL(entry).href;
}
