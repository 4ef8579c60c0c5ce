import type { Case } from '../case.ts';
import { LOCAL } from './local.ts';
import { MATRIX } from './matrix.ts';
import { PROMISES } from './promises.ts';
import { SCALING } from './scaling.ts';
import { TARGETS } from './targets.ts';

export const CASES: readonly Case[] = [...TARGETS, ...MATRIX, ...SCALING, ...LOCAL, ...PROMISES];
