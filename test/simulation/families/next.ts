import type { Family } from '../family.ts';
import { drawNextScenario, type NextScenario } from './next/draw.ts';
import { nextParts } from './next/parts.ts';

/** The real handlers for Next.js, called by a model of it, in processes whose clocks differ. */
export default {
  draw: drawNextScenario,
  parts: nextParts,
  quickSeeds: 80,
  floors: {
    'hits on data after a revalidation': 200,
    'hits on pages after a revalidation': 100,
    'renders that a revalidation overtook': 20,
    'pages that joined a running function': 25,
    'stale values that were served': 30,
  },
  // Tags share parts, and parts overflow.
  edits: [
    ['next/src/part.ts', 'PART_COUNT = 64', 'PART_COUNT = 2'],
    ['next/src/part.ts', 'MAX_ROWS = 128', 'MAX_ROWS = 2'],
  ],
} satisfies Family<NextScenario>;
