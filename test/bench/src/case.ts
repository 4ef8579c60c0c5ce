import type { Outcome, Suite } from './results.ts';
import type { Rig } from './rig/rig.ts';

export interface Settings {
  /** These two override each case's own. */
  readonly rounds?: number | undefined;
  readonly durationMs?: number | undefined;
  /** Multiplies the counts of the scaling suite. */
  readonly scale: number;
  readonly profileDirectory?: string | undefined;
}

export interface Case {
  readonly suite: Suite;
  /** What filters select it by. */
  readonly words: readonly string[];
  /** The numbers in flight that it runs with, one after another in the same processes. Filters select these too. */
  readonly inFlight?: readonly number[];
  run(rig: Rig, settings: Settings, inFlight: readonly number[]): Promise<Outcome[]>;
}

export function nameOf({ suite, words }: Pick<Case, 'suite' | 'words'>): string {
  return [suite, ...words].join(' ');
}

/** Keeps the cases of any of the suites named that have all the other terms. `a,b` stands for either word. */
export function selectCases(cases: readonly Case[], terms: readonly string[]): Case[] {
  const filters = terms
    .flatMap((term) =>
      term
        .toLowerCase()
        .replace(/\s*,\s*/g, ',')
        .split(/\s+/),
    )
    .filter(Boolean)
    .map((term) => term.split(','));
  const namesSuites = (filter: readonly string[]): boolean => cases.some(({ suite }) => filter.includes(suite));
  const suites = filters.filter(namesSuites).flat();
  const matches = (words: readonly string[]): boolean =>
    filters.every((filter) => namesSuites(filter) || words.some((word) => filter.includes(word.toLowerCase())));

  const selected = cases.flatMap((each) => {
    if (suites.length > 0 && !suites.includes(each.suite)) return [];
    if (!each.inFlight) return matches(each.words) ? [each] : [];
    const inFlight = each.inFlight.filter((count) => matches([...each.words, String(count)]));
    return inFlight.length > 0 ? [{ ...each, inFlight }] : [];
  });
  if (selected.length === 0) throw new Error(`No case matches "${terms.join(' ')}". --list shows each case's words.`);
  return selected;
}
