// What the benchmark shares with the command.
export { type Attributes, element, pixels, textElement } from './picture/svg.ts';
export { readTrace } from './trace/read-trace.ts';
export { replay } from './trace/replay.ts';
