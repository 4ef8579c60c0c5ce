import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { defineConfig, type UserConfig } from 'tsdown';

const ENTRIES = 'packages/ringway/src/entries';

function present(entries: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file)));
}

const library = present({
  index: 'packages/ringway/src/index.ts',
  ...Object.fromEntries(readdirSync(ENTRIES).map((file) => [basename(file, '.ts'), `${ENTRIES}/${file}`])),
});

const shared: UserConfig = {
  platform: 'node',
  fixedExtension: true,
  dts: true,
  checks: { pluginTimings: false },
  // Only the workspace's own packages are bundled: importing an undeclared dependency fails the build.
  deps: { onlyBundle: [] },
};

// The entries of one format are built together, so that they share one copy of each class.
export default defineConfig([
  { ...shared, format: 'esm', entry: { ...library, ...present({ cli: 'packages/cli/src/main.ts' }) } },
  // Jest runs CommonJS where import() is not available, so what loads on demand uses require.
  { ...shared, format: 'cjs', entry: library, outputOptions: { dynamicImportInCjs: false } },
]);
