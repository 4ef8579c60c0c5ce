import { isDeepStrictEqual } from 'node:util';
import type { NodeAddress, RingwayError } from '@ringway/contract';
import {
  Aliases,
  createTopology,
  type Directory,
  foreignError,
  type Layout,
  type List,
  nodeId,
  type Side,
  type Topology,
} from '@ringway/core';
import { LocalCache } from '@ringway/local';
import { parseFleetUrl, type RouterSettings } from '@ringway/options';
import { placingOf, specOf } from './fleet-spec.ts';
import { listOf, membersOf, mergeLists, settingsOf } from './lists.ts';
import { BARRED, barredError, createBarredStore, isBarred, Logins } from './logins.ts';

/** Enough for a record's whole history, and for the proposals beside it. */
const MAX_LISTS = 32;
const MAX_MEMBERS = 20_000;

/** One of the record's lists, parsed. */
interface Parsed {
  readonly nodes: readonly NodeAddress[];
  topology?: Promise<Topology>;
  layout?: Layout;
  /** The aliases, logins and voucher that `layout` was last checked against. */
  checkedFor?: string;
}

/** Translates between the record's lists and this process's own addresses and logins. */
export class Sides implements Directory {
  readonly aliases = new Aliases();
  readonly #settings: RouterSettings;
  readonly #logins: Logins;
  readonly #lists = new LocalCache<string, Parsed>({ maxEntries: MAX_LISTS, policy: 'lru' });
  /** How the record spells each member. */
  readonly #spellings = new LocalCache<string, readonly NodeAddress[]>({ maxEntries: MAX_MEMBERS, policy: 'lru' });
  #own: { readonly members: Map<string, readonly NodeAddress[]>; readonly settings: RouterSettings } | undefined;
  #ownSide: { readonly side: Side; readonly version: number } | undefined;
  /** The addresses of this process that have been found to lead to a member, by their own ids. */
  readonly #routes = new Map<string, readonly NodeAddress[]>();

  constructor(settings: RouterSettings, recordKey: string) {
    this.#settings = settings;
    this.#logins = new Logins(settings, recordKey);
  }

  /** Makes the nodes known as ones that may be sent their logins. */
  name(nodes: readonly NodeAddress[]): void {
    this.#logins.name(nodes);
  }

  /** Makes this the list that the process wants. */
  want(nodes: readonly NodeAddress[], settings: RouterSettings): void {
    this.#own = { members: membersOf(nodes), settings };
    this.#ownSide = undefined;
    this.aliases.yieldTo([...this.#own.members.keys()]);
    for (const id of this.#routes.keys()) if (this.aliases.memberAt(id) === id) this.#routes.delete(id);
    for (const [id, addresses] of this.#own.members) this.#routes.set(id, addresses);
  }

  own(): Side | undefined {
    const { version } = this.aliases;
    if (this.#own && this.#ownSide?.version !== version) {
      this.#ownSide = { side: this.spell([...this.#own.members.values()].flat(), this.#own.settings), version };
    }
    return this.#ownSide?.side;
  }

  isOwn(id: string): boolean {
    return this.#own?.members.has(id) === true;
  }

  /** The list as the record would spell it. */
  spell(nodes: readonly NodeAddress[], settings: RouterSettings): List {
    const spelt = [...membersOf(nodes)].flatMap(([id, own]) => {
      const member = this.aliases.memberAt(id);
      const listed = member === id ? undefined : this.#spellings.get(member);
      const { name, weight } = own[0] as NodeAddress;
      return listed?.map((node) => (node.group ? node : { ...node, name, weight })) ?? own;
    });
    return listOf(spelt, settings);
  }

  async topologyOf(list: List): Promise<Topology> {
    const parsed = this.#parse(list);
    parsed.topology ??= createTopology(placingOf(parsed.nodes, settingsOf(list.ring)));
    return parsed.topology;
  }

  async layoutOf(side: Side): Promise<Layout> {
    const parsed = this.#parse(side);
    const state = (): string => `${this.aliases.version} ${this.#logins.version} ${side.voucher}`;
    // A host may be named while the layout is being built.
    while (!parsed.layout || parsed.checkedFor !== state()) {
      const nodes = this.#reach(side, parsed.nodes);
      const checkedFor = state();
      if (!isDeepStrictEqual(nodes, parsed.layout?.spec.nodes)) parsed.layout = await this.#build(side, nodes);
      parsed.checkedFor = checkedFor;
    }
    return parsed.layout;
  }

  voucherFor(list: List): string | undefined {
    return this.#logins.voucherFor(list.url, this.#parse(list).nodes);
  }

  merge(wish: List, current: List, kept: readonly string[]): List {
    return mergeLists({ ...wish, ...this.#parse(wish) }, { ...current, ...this.#parse(current) }, kept);
  }

  #parse({ url, ring }: List): Parsed {
    const known = this.#lists.get(`${url} ${ring}`);
    if (known) return known;
    const { stores, protocol } = this.#settings;
    const { nodes } = parseFleetUrl(url, { what: "record's", schemes: Object.keys(stores ?? {}), protocol });
    for (const [id, addresses] of membersOf(nodes)) this.#spellings.set(id, addresses);
    const parsed = { nodes };
    this.#lists.set(`${url} ${ring}`, parsed);
    return parsed;
  }

  /** The addresses and logins by which this process reaches the listed nodes. */
  #reach(side: Side, listed: readonly NodeAddress[]): NodeAddress[] {
    const members = membersOf(listed);
    const routeTo = (id: string): readonly NodeAddress[] | undefined => {
      const route = this.aliases.addressOf(id) === id ? undefined : this.#routes.get(this.aliases.addressOf(id));
      // A ring cannot have a group as one of its nodes.
      return members.size > 1 && route?.[0]?.group ? undefined : route;
    };
    const direct = [...members].flatMap(([id, nodes]) => (routeTo(id) ? [] : nodes));
    this.#logins.weigh(side, direct, listed);
    const nodes = [...members].flatMap(([id, addresses]) => {
      const route = routeTo(id);
      if (route) return route.map((node) => this.#logins.named(node) ?? node);
      const isForeign = this.aliases.isForeign(id) || this.aliases.addressOf(id) !== id;
      return addresses.map((node) =>
        isForeign ? (this.#logins.named(node) ?? { ...node, username: BARRED }) : this.#logins.add(node),
      );
    });
    // Any of a group's seeds leads to all its servers, and a later URL may list others.
    const allowed = nodes.filter((node) => !isBarred(node));
    return nodes[0]?.group && allowed.length > 0 ? allowed : nodes;
  }

  async #build(side: Side, nodes: readonly NodeAddress[]): Promise<Layout> {
    const topology = await this.topologyOf(side);
    const spec = await specOf(nodes, { stores: this.#settings.stores, ...settingsOf(side.ring) });
    const refusal = (id: string, name: string): RingwayError =>
      (this.aliases.isForeign(id) ? foreignError : barredError)(name);
    if (spec.openShards && nodes.some(isBarred)) throw refusal(topology.signature, side.url);
    const createStore: typeof spec.createStore = (address, settings) =>
      isBarred(address)
        ? createBarredStore(() => refusal(nodeId(address), settings.name))
        : spec.createStore(address, settings);
    return { spec: { ...spec, createStore }, topology };
  }
}
