export type { Condition, Hints } from './formats/format.ts';
export { FORMATS, readTrace, type TraceProgress } from './read-trace.ts';
export { type ReplayResult, replay } from './replay.ts';
export { Tally } from './tally.ts';
