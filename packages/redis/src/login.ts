import { isDeepStrictEqual } from 'node:util';
import { type CancelTimer, type Clock, RingwayError } from '@ringway/contract';
import type { Login, LoginSource } from '@ringway/wire';
import type { Ask } from './command.ts';
import { refusal } from './faults.ts';

/** Well within the fifteen minutes of the shortest tokens that do not state their end. */
const RENEW_EVERY_MS = 60_000;
const SOONEST_RENEWAL_MS = 250;
const RETRY_MS = 5000;

/** What logging in needs of a connection. */
export interface LoginLink {
  readonly ask: Ask;
  readonly clock: Clock;
  askLogin(source: LoginSource): Promise<Login>;
  /** Set for a connection that cannot send AUTH once it is in use. It puts a new connection in this one's place. */
  readonly replace: (() => Promise<void>) | undefined;
}

/** Logs in, if there are credentials, and again whenever the application's functions give others. Gives a way to stop. */
export async function logIn(link: LoginLink, source: LoginSource): Promise<CancelTimer> {
  const { ask, clock, replace } = link;
  let login = await link.askLogin(source);
  await authenticate(ask, login).catch(async (error: RingwayError) => {
    // The password may have been rotated since it was given.
    const newer = error.code === 'AUTH_FAILED' ? await link.askLogin(source) : login;
    if (isDeepStrictEqual(newer, login)) throw error;
    login = newer;
    await authenticate(ask, login);
  });
  let isStopped = !source.loginProviders;
  let cancel: CancelTimer | undefined;
  const renewWithin = (mostMs: number): void => {
    if (isStopped) return;
    const leftMs = endOf(login.password) - clock.now();
    const delayMs = leftMs > 0 ? Math.min(Math.max(leftMs / 2, SOONEST_RENEWAL_MS), mostMs) : RETRY_MS;
    cancel = clock.setTimer(delayMs, () => void renew(), { background: true });
  };
  const renew = async (): Promise<void> => {
    try {
      const newer = await link.askLogin(source);
      if (!isStopped && !isDeepStrictEqual(newer, login)) await (replace ? replace() : authenticate(ask, newer));
      login = newer;
      renewWithin(RENEW_EVERY_MS);
    } catch {
      // The old login holds for now. If it lapses, the next connection tells its callers what is wrong.
      renewWithin(RETRY_MS);
    }
  };
  renewWithin(RENEW_EVERY_MS);
  return () => {
    isStopped = true;
    cancel?.();
  };
}

/** A server that wants no password is used without one. */
async function authenticate(ask: Ask, { username, password }: Login): Promise<void> {
  if (!username && !password) return;
  const credentials = username ? [username, password ?? ''] : [password ?? ''];
  const reply = await ask('auth', ...credentials).catch(refusal);
  if (!(reply instanceof Error) || /without any password configured|no password is set/.test(reply.message)) return;
  throw new RingwayError('AUTH_FAILED', 'the server rejected the user name or password', { sent: true });
}

/** When a token lapses, if it is a JWT, as Entra's are. */
function endOf(token = ''): number {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return typeof exp === 'number' ? 1000 * exp : Infinity;
  } catch {
    return Infinity;
  }
}
