// An option that has no effect is refused: whoever set it is relying on it.
import { isDeepStrictEqual } from 'node:util';
import { type NodeAddress, RingwayError } from '@ringway/contract';
import { CACHE_READERS } from './cache-options.ts';
import type { Readers } from './readers.ts';
import { LAYOUT_READERS, type RouterSettings } from './router-options.ts';

/** A router would store its keys without the `prefix`, and for longer than the `ttl`. */
export function refuseCacheOptions(readers: Readers, given: unknown, owner: string): void {
  const names = typeof given === 'object' ? Object.keys(given ?? {}) : [];
  const name = names.find((each) => Object.hasOwn(CACHE_READERS, each) && !Object.hasOwn(readers, each));
  if (name === undefined) return;
  const instead =
    name === 'prefix' ? ', and start each key with it' : name === 'ttl' ? ', and give it to each write' : '';
  refuse(`'${name}' is not an option of ${owner}; only a cache applies it. Leave it out${instead}`);
}

/** A gutter has its own ring, and shares every other setting with its fleet. */
export function checkGutterParameters(parameters: object, settings: object): void {
  for (const [name, value] of Object.entries(parameters)) {
    if (name in LAYOUT_READERS || isDeepStrictEqual(value, Reflect.get(settings, name))) continue;
    refuse(`${name} has no effect in the gutter's URL. Put it in the fleet's URL, where it applies to both`);
  }
}

/**
 * Other clients turn TLS on when they are given `tls`, so its user believes that the password is encrypted. `nodes` are
 * those of all the URLs. A store of the user's own may apply the option, and `memory://` sends nothing.
 */
export function checkTlsIsUsed(
  nodes: readonly NodeAddress[],
  { tls, stores = {} }: RouterSettings,
  option = 'tls',
): void {
  if (tls === undefined || nodes.some((node) => node.tls || Object.hasOwn(stores, node.backend))) return;
  const plain = nodes.find(({ backend }) => backend !== 'memory');
  if (!plain) return;
  const scheme = `${plain.backend}s${plain.group ? `+${plain.group.kind}` : ''}://`;
  refuse(
    `${option} is set, but no URL uses TLS, so logins and values would go in plain text. Write ${scheme}, or leave ${option} out`,
  );
}

function refuse(message: string): never {
  throw new RingwayError('INVALID_OPTION', message);
}
