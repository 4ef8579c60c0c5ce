import { duration, flag, invalidOption, type Read, wholeNumber, wrongKind } from '@ringway/options';
import type { FleetLogin, ReplicatedFleetOptions } from './api.ts';

const MAX_REPLICAS = 5;
const MIN_DOWN_AFTER_MS = 100;
/** A day, which no test outlasts, stands in for longer times: Sentinel takes no more than 32 bits. */
export const NEVER_MS = 86_400_000;

/** The options that both kinds of fleet have. */
export const REPLICATED_READERS = {
  replicas: wholeNumber(0, MAX_REPLICAS),
  login: readLogin,
  tls: flag,
  autoFailover: flag,
  downAfter(value: unknown, name: string): number {
    const downAfterMs = duration(value, name);
    if (downAfterMs < MIN_DOWN_AFTER_MS) throw invalidOption(name, `at least ${MIN_DOWN_AFTER_MS} ms`, value);
    return Math.min(Math.round(downAfterMs), NEVER_MS);
  },
};

/** Those options as they were read, with the default of `downAfter`, which differs between the kinds. */
export interface Settings
  extends Omit<Read<typeof REPLICATED_READERS>, 'downAfter'>,
    Pick<ReplicatedFleetOptions, 'args' | 'runtime'> {
  readonly downAfterMs: number;
}

export function readLogin(value: unknown, name: string): FleetLogin {
  const login = value as FleetLogin;
  if (typeof login?.password !== 'string' || login.password === '') {
    throw wrongKind(name, '{ password } or { username, password }, with a password that is not empty', value);
  }
  if (login.username !== undefined) readWord(login.username, `${name}.username`);
  return login;
}

/** A name that goes into a server's configuration file as it is. */
export function readWord(value: unknown, name: string): string {
  if (typeof value === 'string' && /^[^\s\p{Cc}"',]+$/u.test(value)) return value;
  throw invalidOption(name, 'one word, without quotes or commas', value);
}
