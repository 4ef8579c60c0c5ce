import type { FailureCode, WarningCode } from './codes.ts';

export interface Problem {
  /** A node with a failure cannot serve. One with a warning can, but its settings may do harm. */
  readonly level: 'failure' | 'warning';
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

export function warning(code: WarningCode, message: string, remedy: string): Problem {
  return { level: 'warning', code, message, remedy };
}

export function failure(code: FailureCode, message: string, remedy: string): Problem {
  return { level: 'failure', code, message, remedy };
}

/** What a server's own replies say about it. `undefined` is what it would not tell. */
export interface Assessment {
  readonly version: string | undefined;
  readonly itemLimitBytes: number | undefined;
  readonly settings: Readonly<Record<string, string | boolean | undefined>>;
  readonly problems: readonly Problem[];
}

/** Whether a version such as `1.6.9` comes before `oldest`. One that is unknown does not. */
export function isOlder(version: string | undefined, oldest: string): boolean {
  return version !== undefined && /^\d/.test(version) && version.localeCompare(oldest, 'en', { numeric: true }) < 0;
}
