import type { Cache } from 'ringway';
import type { App } from '../../world/app.ts';
import type { Revision, Uncommitted } from './database.ts';
import { type Claim, describe } from './ledger.ts';
import { LOADER_FAILURE, type Shop } from './shop.ts';
import { type Page, pageNamed, rowsUnder, tagOf, type Visit } from './site.ts';

/** The database's transaction that a visit runs in. */
export interface Transaction {
  readonly changes: Uncommitted;
  /** Those of the changes that the cache has been told of. */
  readonly told: Uncommitted;
  readonly drafts: Revision[];
  ended: boolean;
}

/** Makes one visit, with all the reads of its loaders, and records what each was served. */
export class Visitor {
  readonly #shop: Shop;
  readonly #app: App;
  readonly #cache: Cache<number>;
  readonly #visit: Visit;
  readonly #transaction: Transaction | undefined;

  constructor(shop: Shop, app: App, cache: Cache<number>, visit: Visit, transaction?: Transaction) {
    this.#shop = shop;
    this.#app = app;
    this.#cache = cache;
    this.#visit = visit;
    this.#transaction = transaction;
  }

  async run(): Promise<void> {
    const { call, names } = this.#visit;
    await this.#read(call, call === 'getOrLoadMany' ? this.#batches(names)[0] : names.slice(0, 1), undefined);
  }

  #page(name: string): Page | undefined {
    return pageNamed(this.#shop.world.scenario.site, name);
  }

  /** Names that one call can take together. */
  #batches(names: readonly string[]): string[][] {
    const kindOf = (name: string) => `${this.#page(name)?.space} ${this.#page(name)?.guard}`;
    return [...new Set(names.map(kindOf))].map((kind) => names.filter((name) => kindOf(name) === kind));
  }

  /** `inTracked` says whether the loader that reads is tracked, and is `undefined` outside a loader. */
  async #read(wanted: Visit['call'], names: readonly string[], inTracked: boolean | undefined): Promise<Claim[]> {
    const { world, ledger } = this.#shop;
    const [first] = names;
    const guard = this.#page(first)?.guard;
    // What a caller does after a `lookup` is no loader, so it cannot be tracked and its reads may use the local tier.
    const canLookUp = !guard || this.#page(first)?.through === 'database';
    const call =
      wanted === 'lookup' && !canLookUp ? 'getOrLoad' : guard === 'fill' && wanted === 'getOrLoad' ? 'lookup' : wanted;
    const asks =
      guard === 'trackReads' && call !== 'get' && (inTracked === undefined ? !this.#visit.untracked : !inTracked);
    const isTracked = asks || inTracked === true;
    const toldBefore = this.#transaction && new Map(this.#transaction.told);
    const ownDrafts = this.#transaction && !this.#transaction.ended ? this.#transaction.drafts : [];
    const start = world.history.now();
    const label = `${inTracked === undefined ? '' : '  nested '}${call}(${names}${asks ? ', trackReads' : ''})`;
    world.timeline.log?.(this.#app.name, `${label} starts`);
    const results = await this.#call(call, names, asks, isTracked);
    const end = world.history.now();
    const claims: Claim[] = [];
    for (const name of names) {
      const result = results.get(name);
      const product = ledger.products[result as number];
      const said = product ? `v${result}: ${product.claims.map(describe).join(', ')}` : 'nothing';
      world.timeline.log?.(this.#app.name, `${label} from ${start.ms} gives ${name} as ${said}`);
      if (result === undefined && call === 'get') {
        if (inTracked !== undefined) claims.push(...this.#query([name]));
        continue;
      }
      const ownChanges = this.#transaction?.ended ? undefined : toldBefore;
      const serving = { client: this.#app, call, name, start, end, result, isTracked, ownChanges, ownDrafts };
      if (!this.#app.crashed) ledger.servings.push(serving);
      const found = product?.claims ?? [{ row: name, revision: undefined, freshUntilMs: Infinity, isRelayed: false }];
      claims.push(
        ...(inTracked ? found : found.map((claim) => ({ ...claim, freshUntilMs: Infinity, isRelayed: true }))),
      );
    }
    return claims;
  }

  async #call(call: Visit['call'], names: readonly string[], asks: boolean, isTracked: boolean) {
    const [name] = names;
    const space = this.#shop.open(this.#cache, name);
    const isStrict = asks && !this.#shop.world.scenario.site.byDefault;
    const options = { trackReads: isStrict || (isTracked ? undefined : false) };
    const { unstored, reloading } = this.#visit;
    if (call === 'get') return new Map([[name, await space.get(name)]]);
    if (call === 'lookup') return new Map([[name, await this.#lookUp(space, name)]]);
    if (call === 'getOrLoad') {
      const value = await space.getOrLoad(
        name,
        async ({ addTags, setTtl }) => {
          const parts = name === reloading ? this.#page(name)?.parts : undefined;
          for (const part of parts ?? []) await this.#shop.open(this.#cache, part).delete(part);
          const { id, tags } = await this.#make(name, isTracked);
          if (tags) addTags(tags);
          if (name === unstored) setTtl(0);
          return id;
        },
        options,
      );
      return new Map([[name, value]]);
    }
    return space.getOrLoadMany(
      names,
      async (missing, { addTags, setTtl }) => {
        const loads = missing.map(async (one) => {
          const { id, tags } = await this.#make(one, isTracked);
          if (tags) addTags(one, tags);
          if (one === unstored) setTtl(one, 0);
          return [one, id] as const;
        });
        return new Map(await Promise.all(loads));
      },
      options,
    );
  }

  async #lookUp(space: Cache<number>, name: string): Promise<number | undefined> {
    const { value, lease } = await space.lookup(name);
    if (value !== undefined) return value;
    try {
      const { id, tags } = await this.#make(name, false);
      if (id !== undefined && name !== this.#visit.unstored) await lease?.fill(id, { tags });
      return id;
    } finally {
      await lease?.release();
    }
  }

  /** Reads at once and answers late, which is the worst case for the cache. Gives the tags that it has learnt. */
  async #make(name: string, isTracked: boolean): Promise<{ id: number | undefined; tags?: string[] }> {
    const { world, ledger } = this.#shop;
    const { takesMs, failing, mustHit } = this.#visit;
    if (mustHit) world.history.violations.push({ rule: 'needless load', detail: `${this.#app.name} loaded ${name}` });
    const page = this.#page(name);
    world.timeline.log?.(this.#app.name, `loads ${name}`);
    let claims = page ? await this.#gather(page, isTracked) : this.#query([name]);
    if (takesMs > 0) await world.timeline.sleep(takesMs);
    if (name === failing) throw LOADER_FAILURE;
    if (!page && !claims[0].revision?.exists) return { id: undefined };
    if (!page) claims = [{ ...claims[0], freshUntilMs: world.timeline.nowMs + world.scenario.site.rowTtlMs }];
    const isGuarded = isTracked || page?.guard !== 'trackReads';
    const id = ledger.produce({ name, claims, made: world.history.now(), isGuarded });
    const learns = page?.guard === 'addTags' || page?.guard === 'fill';
    return { id, tags: learns ? claims.map(({ row }) => tagOf(row)) : undefined };
  }

  async #gather({ parts, through, varies }: Page, isTracked: boolean): Promise<Claim[]> {
    const fetch = async (names: readonly string[]) => {
      if (through === 'database') return this.#query(names);
      const groups = through === 'getOrLoadMany' ? this.#batches(names) : names.map((name) => [name]);
      const callFor = (name: string) => (through === 'get' && this.#page(name) ? 'getOrLoad' : through);
      return (await Promise.all(groups.map((group) => this.#read(callFor(group[0]), group, isTracked)))).flat();
    };
    if (!varies) return fetch(parts);
    const head = await fetch(parts.slice(0, 1));
    return (head[0].revision?.number ?? 0) % 2 === 0 ? head : [...head, ...(await fetch(parts.slice(1)))];
  }

  #query(names: readonly string[]): Claim[] {
    const { world, database } = this.#shop;
    const rows = names.flatMap((name) => rowsUnder(world.scenario.site, name));
    const claims = rows.map((row) => {
      return {
        row,
        revision: database.read(row, this.#transaction?.changes),
        freshUntilMs: Infinity,
        isRelayed: false,
      };
    });
    world.timeline.log?.(this.#app.name, `  finds ${claims.map(describe).join(', ')} in the database`);
    return claims;
  }
}
