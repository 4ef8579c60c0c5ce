import type { Case } from '../case.ts';
import { CLUSTER } from './cluster.ts';
import { DETAILS } from './details.ts';
import { LOCAL } from './local.ts';
import { MATRIX } from './matrix.ts';
import { PAGES } from './pages.ts';
import { PROMISES } from './promises.ts';
import { SCALING } from './scaling.ts';
import { TARGETS } from './targets.ts';

export const CASES: readonly Case[] = [
  ...TARGETS,
  ...DETAILS,
  ...MATRIX,
  ...CLUSTER,
  ...PAGES,
  ...SCALING,
  ...LOCAL,
  ...PROMISES,
];
