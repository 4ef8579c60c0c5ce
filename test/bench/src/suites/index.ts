import type { Case } from '../case.ts';
import { CLUSTER } from './cluster.ts';
import { LOCAL } from './local.ts';
import { MATRIX } from './matrix.ts';
import { PAGES } from './pages.ts';
import { PROMISES } from './promises.ts';
import { SCALING } from './scaling.ts';
import { TARGETS } from './targets.ts';
import { TRAFFIC } from './traffic.ts';

export const CASES: readonly Case[] = [
  ...TARGETS,
  ...TRAFFIC,
  ...MATRIX,
  ...CLUSTER,
  ...PAGES,
  ...SCALING,
  ...LOCAL,
  ...PROMISES,
];
