import type { Family } from '../family.ts';
import { drawRecordScenario, type RecordScenario } from './record/draw.ts';
import { recordParts } from './record/parts.ts';

const QUICK_SEEDS = 48;

/** Processes that share a record, each with its own answers from discovery, while nodes die, forget and return. */
export default {
  draw: drawRecordScenario,
  parts: recordParts,
  // A process that replaces a crashed one starts on the first URL, and would warn of that.
  edits: [
    ['wiring/src/coordination.ts', 'process.emitWarning(', 'void ('],
    ['core/src/fleet/record/wishes.ts', 'process.emitWarning(', 'void ('],
  ],
  quickSeeds: QUICK_SEEDS,
  floors: {
    'hits after a confirmed write': 5 * QUICK_SEEDS,
    'confirmed writes': 3 * QUICK_SEEDS,
    'changes of the fleet': QUICK_SEEDS,
    'new generations': 1,
    'returns to full service': QUICK_SEEDS,
  },
} satisfies Family<RecordScenario>;
