import { RELEASE_PACKAGE } from '../../job.ts';

let specifier = 'ringway';

/** From now on, this worker runs the last release. */
export function useRelease(): void {
  specifier = RELEASE_PACKAGE;
}

export function importRingway(): Promise<typeof import('ringway')> {
  return import(specifier);
}
