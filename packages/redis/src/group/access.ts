import { isIP } from 'node:net';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import type { GroupSettings, NodeAddress } from '@ringway/contract';
import { nodeName } from '@ringway/ring';
import type { Endpoint } from './view.ts';

export interface Access {
  readonly address: NodeAddress;
  readonly settings: GroupSettings;
  /** What the group calls the server, if `addressMap` has replaced that. */
  readonly announced?: Endpoint | undefined;
}

export const nameOf = ({ host, port }: Endpoint): string => nodeName({ host, port });

/** Where this process finds a server that its group has announced. */
export function reachable(announced: Endpoint, { addressMap }: Pick<GroupSettings, 'addressMap'>): Endpoint {
  const mapped = addressMap?.(announced);
  return mapped ? { ...mapped, announced } : announced;
}

/**
 * How to reach a server that the group has named: with the seed's login and TLS. Services announce IP addresses
 * while their certificates are for the name in the URL, so a certificate for either is accepted, or for a name that
 * `addressMap` has replaced.
 */
export function accessTo({ host, port, announced }: Endpoint, seed: NodeAddress, group: GroupSettings): Access {
  const settings = { ...group, name: nameOf({ host, port }) };
  const address = { ...seed, host, port };
  const others = [announced?.host ?? [], isIP(host) && !isIP(seed.host) ? seed.host : []].flat();
  if (!seed.tls || others.length === 0 || group.tls?.servername) return { address, settings, announced };
  const forAny = (_: string, certificate: PeerCertificate): Error | undefined =>
    others.every((other) => checkServerIdentity(other, certificate))
      ? checkServerIdentity(host, certificate)
      : undefined;
  const servername = [host, ...others].find((name) => !isIP(name));
  const tls = { ...(servername && { servername }), checkServerIdentity: forAny, ...group.tls };
  return { address, settings: { ...settings, tls }, announced };
}
