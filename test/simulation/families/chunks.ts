import type { Family } from '../family.ts';
import general from './general.ts';

/** The general scenarios, with every value stored in chunks of one byte. */
export default {
  draw: general.draw,
  parts: () => ({ options: () => ({ chunkBytes: 1 }) }),
  quickSeeds: 300,
  floors: { 'hits after a confirmed write': 1000, 'confirmed writes': 600, 'unconfirmed writes': 100 },
  edits: [
    ['options/src/call-options.ts', 'chunkBytes: wholeNumber(1024)', 'chunkBytes: wholeNumber(1)'],
    ['core/src/cache/entry/manifest.ts', 'MIN_CHUNK_BYTES = 1024', 'MIN_CHUNK_BYTES = 1'],
  ],
} satisfies Family;
