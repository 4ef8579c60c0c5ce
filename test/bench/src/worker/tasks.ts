// What the parent process may ask of a worker.
export * from './probes/building.ts';
export * from './probes/endurance.ts';
export * from './probes/first-read.ts';
export * from './probes/races.ts';
export * from './timing.ts';
