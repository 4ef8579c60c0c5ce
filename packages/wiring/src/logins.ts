import { isDeepStrictEqual } from 'node:util';
import { type NodeAddress, RingwayError, type Store } from '@ringway/contract';
import { nodeId, type Side } from '@ringway/core';
import { formatFleetUrl, type RouterSettings } from '@ringway/options';
import { Vouchers } from './vouchers.ts';

const MAX_HOSTS = 20_000;

/** Stands for the login of a node that must not be contacted. No URL can hold a lone surrogate. */
export const BARRED = '\ud800';

/**
 * Decides which hosts get this process's login. Whoever can write to a node can write a record that is not signed, so
 * such a record alone cannot send the login anywhere: the process must have been told of the host, or find a voucher.
 */
export class Logins {
  /** Grows whenever a host's login may have changed. */
  version = 0;
  readonly #settings: RouterSettings;
  readonly #vouchers: Vouchers;
  /** The hosts that the URL, `setNodes` or discovery has named, by id, the latest last. */
  readonly #named = new Map<string, NodeAddress>();
  /** The hosts that a valid voucher has covered, as URLs. */
  readonly #vouched = new Set<string>();

  constructor(settings: RouterSettings, recordKey: string) {
    this.#settings = settings;
    this.#vouchers = new Vouchers(recordKey, settings.tls);
  }

  name(nodes: readonly NodeAddress[]): void {
    if (nodes.some((node) => !isDeepStrictEqual(this.#named.get(nodeId(node)), node))) this.version++;
    for (const node of nodes) {
      this.#named.delete(nodeId(node));
      this.#named.set(nodeId(node), node);
    }
    for (const id of this.#named.keys()) if (this.#named.size > MAX_HOSTS) this.#named.delete(id);
  }

  /** The address as this process was given it, if it was. */
  named(listed: NodeAddress): NodeAddress | undefined {
    const named = this.#named.get(nodeId(listed));
    const isSame = named && named.group?.kind === listed.group?.kind;
    return isSame ? { ...named, name: listed.name, weight: listed.weight } : undefined;
  }

  /** Checks the side's voucher, but only if one of `listed` needs it, since that is slow. */
  weigh({ url, voucher }: Side, listed: readonly NodeAddress[], all: readonly NodeAddress[]): void {
    const kin = this.#kinOf(all);
    if (!voucher || !kin || listed.every((node) => this.#isTrusted(node, kin))) return;
    if (this.#vouchers.sign(url, kin) !== voucher) return;
    if (this.#vouched.size > MAX_HOSTS) this.#vouched.clear();
    for (const node of all) this.#vouched.add(hostOf(node));
    this.version++;
  }

  voucherFor(url: string, listed: readonly NodeAddress[]): string | undefined {
    const kin = this.#kinOf(listed);
    if (!kin || this.#settings.fleetSecret !== undefined) return undefined;
    const sharesLogin = (node: NodeAddress): boolean => (this.named(node) ?? kin).password === kin.password;
    const mayVouch = listed.every((node) => this.#isTrusted(node, kin) && sharesLogin(node));
    return mayVouch ? this.#vouchers.sign(url, kin) : undefined;
  }

  /** A recorded address with the login that it may be sent, or else marked as barred. */
  add(listed: NodeAddress): NodeAddress {
    const [named, kin] = [this.named(listed), this.#kinOf([listed])];
    if (named) return named;
    if (!this.#isTrusted(listed, kin)) return { ...listed, username: BARRED };
    if (!kin) return listed;
    const { username, password, loginProviders, servername, family } = kin;
    return {
      ...listed,
      ...(listed.group?.kind === 'sentinel' && { group: { ...kin.group, ...listed.group } }),
      username,
      password,
      ...(loginProviders && { loginProviders }),
      servername,
      protocol: listed.tls ? listed.protocol : kin.protocol,
      ...(family && { family }),
    };
  }

  /** The latest address of the same backend, whose login the other hosts get. */
  #kinOf(listed: readonly NodeAddress[]): NodeAddress | undefined {
    return [...this.#named.values()].findLast(({ backend }) => backend === listed[0]?.backend);
  }

  #isTrusted(node: NodeAddress, kin: NodeAddress | undefined): boolean {
    const { fleetSecret, tls, sentinelPassword } = this.#settings;
    if (fleetSecret !== undefined || this.named(node) || this.#vouched.has(hostOf(node))) return true;
    const showsCertificate = node.tls && Boolean(tls?.cert ?? tls?.pfx ?? tls?.secureContext);
    const ofSentinels = kin?.group?.kind === 'sentinel' ? kin.group.password : undefined;
    const hasLogin =
      kin?.loginProviders ??
      kin?.password ??
      kin?.username ??
      (node.group?.kind === 'sentinel' && (ofSentinels ?? sentinelPassword));
    return !showsCertificate && !hasLogin;
  }
}

export function isBarred({ username }: NodeAddress): boolean {
  return username === BARRED;
}

export function barredError(name: string): RingwayError {
  const problem = `Only the fleet's record names ${name}, and no process with this login has vouched for it, so no login is sent there`;
  const remedy = 'Name it in the URL, setNodes or discovery, or give every process a fleetSecret';
  return new RingwayError('MISCONFIGURED', `${problem}. ${remedy}`, { node: name });
}

export function createBarredStore(error: () => RingwayError): Store {
  const fail = (): Promise<never> => Promise.reject(error());
  return { get: fail, put: fail, delete: fail, touch: fail, increment: fail, close: async () => {} };
}

/** With its scheme, so that a voucher for a host under TLS does not cover the same host without. */
function hostOf(node: NodeAddress): string {
  return formatFleetUrl([{ ...node, name: undefined, weight: 1, protocol: undefined }]);
}
