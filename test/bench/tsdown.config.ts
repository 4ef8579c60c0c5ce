import { defineConfig } from 'tsdown';

// The benchmark's worker. Every package stays an import, Ringway included, so that each runs as it is published.
export default defineConfig({
  entry: 'src/worker/main.ts',
  platform: 'node',
  format: 'esm',
  fixedExtension: true,
  deps: { neverBundle: [/^[^./]/] },
});
