import type { LoginProvider, NodeAddress } from '@ringway/contract';
import { type Refuse, unescapeText } from './url-text.ts';

export interface Credentials {
  readonly username?: string | LoginProvider | undefined;
  readonly password?: string | LoginProvider | undefined;
}

export const HOW_TO_ESCAPE =
  'Escape a password with encodeURIComponent: write "," as %2C, ";" as %3B, a space as %20, "/" as %2F, ' +
  '"?" as %3F, "#" as %23, "@" as %40 and "%" as %25';

/**
 * Reads `user:password`, `:password` or a lone password, and refuses text that could also be read as addresses.
 * `usual` supplies what the text leaves out, unless the text is empty, as in `redis://@host`.
 */
export function parseCredentials(
  text: string | undefined,
  backend: string,
  usual: Credentials,
  refuse: Refuse,
): Pick<NodeAddress, 'username' | 'password' | 'loginProviders'> {
  if (text === '') return {};
  const written = text === undefined ? {} : splitCredentials(text, refuse);
  const username = written.username || usual.username;
  const password = written.password || usual.password;
  if (backend === 'memcached' && Boolean(username) !== Boolean(password)) {
    refuse('needs both a user name and a password to log in, as in memcached://user:password@host');
  }
  const parts = Object.entries({ username, password }).filter(([, part]) => part);
  const providers = parts.filter(([, part]) => typeof part === 'function');
  return {
    ...Object.fromEntries(parts.filter(([, part]) => typeof part === 'string')),
    ...(providers.length > 0 && { loginProviders: Object.fromEntries(providers) }),
  };
}

function splitCredentials(text: string, refuse: Refuse): Credentials {
  if (/[\s,;]/.test(text)) {
    refuse(
      `has a comma, semicolon or space before an "@". ${HOW_TO_ESCAPE}. ` +
        'For nodes with different credentials, list whole URLs, each with its scheme',
    );
  }
  if (/^(?:unix:)?\/|\?[\w.-]+=|:\/\//i.test(text)) {
    refuse(`has an "@" that may belong to a password, a path or a parameter. ${HOW_TO_ESCAPE}`);
  }

  const colon = text.indexOf(':');
  const username = unescapeText(text.slice(0, Math.max(colon, 0)), refuse);
  return { username, password: unescapeText(text.slice(colon + 1), refuse) };
}

/** Connection strings of other clients carry the password as `password=…`, which must not be read as anything else. */
export function refuseNamedPassword(name: string, refuse: Refuse): void {
  if (/^(?:password|passwd|pass|pwd|auth)$/i.test(name.replace(/[-_]/g, ''))) {
    refuse('gives a password as a setting; put it before the host, as in redis://user:password@host');
  }
}
