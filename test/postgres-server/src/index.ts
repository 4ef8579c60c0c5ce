export { findProgram } from './programs.ts';
export { type Postgres, type Settings, startPostgres } from './server.ts';
