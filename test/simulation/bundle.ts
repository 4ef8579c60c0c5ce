import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { build } from 'esbuild';
import type { Family } from './family.ts';
import type { Scenario } from './scenario.ts';
import type { Outcome, Recording } from './simulate.ts';

export type Simulate = (scenario: Scenario, recording?: Recording) => Promise<Outcome>;

/** One family, on its own copy of the cache. */
export interface Simulation {
  readonly draw: Family['draw'];
  readonly simulate: Simulate;
}

/** Replaces text that occurs exactly once in a file, whose path starts at `packages`: `core/src/node/node.ts`. */
export type Edit = readonly [file: string, from: string, to: string];

/** A rebuild of all 1,024 blocks would cost as much as a hundred scenarios, and keys would never share a block. */
const SMALL_FILTER: Edit = ['options/src/filter-size.ts', 'BLOCK_COUNT = 1024', 'BLOCK_COUNT = 2'];

/** The pool of nonces would carry one run's randomness into the next. */
const NO_NONCE_POOL: Edit = [
  'core/src/cache/entry/entry.ts',
  'function randomNonce(): Buffer {',
  'function randomNonce(): Buffer { return randomFillSync(Buffer.alloc(NONCE_BYTES));',
];

const STAND_INS = {
  '@ringway/redis': 'world/bus.ts',
  'node:async_hooks': 'world/async-context.ts',
  'node:crypto': 'world/crypto.ts',
};

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** The edited text of each file, by its path. */
export async function applyEdits(edits: readonly Edit[]): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  for (const [file, from, to] of edits) {
    const path = pathOf(`../../packages/${file}`);
    const parts = (sources.get(path) ?? (await readFile(path, 'utf8'))).split(from);
    if (parts.length !== 2) throw new Error(`${file} must hold '${from}' once, but does ${parts.length - 1} times`);
    sources.set(path, parts.join(to));
  }
  return sources;
}

/** Bundles a family with the cache, edited in memory and with a simulated bus and seeded nonces. */
export async function loadSimulation(name: string, edits: readonly Edit[] = []): Promise<Simulation> {
  const family: Family = (await import(`${new URL(`families/${name}.ts`, import.meta.url)}`)).default;
  const edited = await applyEdits([SMALL_FILTER, NO_NONCE_POOL, ...(family.edits ?? []), ...edits]);
  const standIns: Record<string, string> = { ...STAND_INS, ...family.standIns };
  const { outputFiles } = await build({
    stdin: {
      contents: `
        import family from './families/${name}.ts';
        import { simulate } from './simulate.ts';
        export const play = (scenario, recording) => simulate(family, scenario, recording);`,
      resolveDir: pathOf('.'),
    },
    tsconfig: pathOf('../../tsconfig.base.json'),
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20',
    packages: 'external',
    plugins: [
      {
        name: 'simulation',
        setup({ onResolve, onLoad }) {
          for (const [spelling, file] of Object.entries(standIns)) {
            onResolve({ filter: new RegExp(`^${spelling}$`) }, ({ importer }) =>
              importer === pathOf(file) ? undefined : { path: pathOf(file) },
            );
          }
          onLoad({ filter: /packages.\w+.src/ }, ({ path }) =>
            edited.has(path) ? { contents: edited.get(path), loader: 'ts' } : undefined,
          );
        },
      },
    ],
  });
  const module = { exports: {} as { play: Simulate } };
  compileFunction(outputFiles[0]?.text ?? '', ['module', 'require'])(module, createRequire(import.meta.url));
  return { draw: family.draw, simulate: module.exports.play };
}
