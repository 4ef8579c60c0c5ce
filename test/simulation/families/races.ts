import type { Family } from '../family.ts';
import { drawPlots } from '../plot.ts';
import * as batches from './races/batches.ts';
import * as changes from './races/changes.ts';
import * as failedNodes from './races/failed-nodes.ts';
import * as loads from './races/loads.ts';
import * as tagsAndTier from './races/tags-and-tier.ts';
import * as timedSets from './races/timed-sets.ts';
import * as waiting from './races/waiting.ts';

/** The races that random scenarios meet too rarely, each with a plot of its own. */
export default {
  draw: drawPlots({ ...batches, ...changes, ...failedNodes, ...loads, ...tagsAndTier, ...timedSets, ...waiting }),
  quickSeeds: 1000,
  floors: {
    'hits after a confirmed write': 20,
    'confirmed writes': 400,
    'unconfirmed writes': 100,
    'values compared across replicas': 11,
  },
} satisfies Family;
