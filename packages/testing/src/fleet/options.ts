import { type Read, type Readers, readOptions, wrongKind } from '@ringway/options';
import type { FleetRuntime } from './server.ts';

/** The options that every backend has. `startFleet` checks the backend, and `chooseRuntime` the runtime. */
const SHARED_READERS = {
  backend: String,
  runtime: (value: unknown) => value as FleetRuntime,
  args(value: unknown, name: string): string[] {
    if (Array.isArray(value)) return value.map(String);
    // The flags may hold a password, so they are not quoted.
    throw wrongKind(name, "an array, such as ['-m', '128']", value);
  },
};

/** Reads the options of `startFleet`. `own` are the readers of this backend, beside those that every backend has. */
export function readFleetOptions<R extends Readers>(
  own: R,
  options: { readonly backend: string },
): Read<R & typeof SHARED_READERS> {
  return readOptions({ ...own, ...SHARED_READERS }, options, `startFleet for ${options.backend}`);
}
