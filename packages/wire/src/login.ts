import { describeThrown, kindOf, type NodeAddress, networkClock, RingwayError } from '@ringway/contract';

export type Login = Pick<NodeAddress, 'username' | 'password'>;
export type LoginSource = Login & Pick<NodeAddress, 'loginProviders'>;

/** The login as it is now. It rejects if the application's function fails or takes longer than `limitMs`. */
export async function askLogin(source: LoginSource, limitMs: number): Promise<Login> {
  const ask = (part: keyof Login): Promise<string> | string | undefined => {
    const provide = source.loginProviders?.[part];
    if (!provide) return source[part];
    return new Promise((resolve, reject) => {
      const fail = (what: string): void => reject(new RingwayError('AUTH_FAILED', `the ${part} function ${what}`));
      const giveUp = (): void => fail(`gave no answer within ${limitMs} ms, which is connectTimeout`);
      const cancel = networkClock.setTimer(limitMs, giveUp, { background: true });
      const take = (given: unknown): void =>
        typeof given === 'string' && given !== '' ? resolve(given) : fail(`must give text, but gave ${kindOf(given)}`);
      // What it threw may hold a token, so that is neither quoted nor kept as the cause.
      new Promise((settle) => settle(provide()))
        .then(take, (thrown) => fail(`threw ${describeThrown(thrown)}`))
        .finally(cancel);
    });
  };
  const [username, password] = await Promise.all([ask('username'), ask('password')]);
  return { username, password };
}
