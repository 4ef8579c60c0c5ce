export { MAX_LINE_LENGTH, type ReadTraceOptions, readTrace, type TraceProgress } from './read-trace.ts';
export { type ReplayPlan, type ReplayResult, replay } from './replay.ts';
