import type { Cache, Confirmation, LoadContext, ManyLoadContext } from 'ringway';
import { type Moment, NEVER, type Value, type Write } from '../history.ts';
import { type Call, type Key, LOAD_TIMEOUT_MS, pathOf } from '../scenario.ts';
import type { App } from './app.ts';
import type { World } from './world.ts';

const LOADER_FAILURE = new Error('The loader failed');
export const COUNTER = 'counter';
const TAKES_SIGNAL = /^(get|set|replace|update|touch)/;

/** Makes one call on a process's cache, and records what it saw. */
export class Caller {
  readonly #world: World;
  readonly #app: App;
  readonly #cache: Cache<number>;
  readonly #call: Call;
  readonly #start: Moment;
  /** The tags of what it stores. */
  readonly #tags: readonly string[];
  /** What a `set` or an `update` has offered to the cache. */
  readonly #offered: Value[] = [];
  readonly #abort = new AbortController();
  #write: Write | undefined;

  constructor(world: World, app: App, cache: Cache<number>, call: Call) {
    this.#world = world;
    this.#app = app;
    this.#cache = cache;
    this.#call = call;
    this.#start = world.history.now();
    this.#tags = call.untagged ? [] : (call.keys[0] as Key).tags;
  }

  async run(): Promise<void> {
    const { history, timeline } = this.#world;
    const { name, keys, tags } = this.#call;
    const app = this.#app;
    const named = ['invalidateTags', 'clear', 'rebuild', 'count'].includes(name) ? [] : keys.map(pathOf);
    const label = `${name}(${[...named, ...tags]}${this.#call.untagged ? ', untagged' : ''})`;
    let outcome: string;
    let aborted = false;
    const { abortsAfterMs } = this.#call;
    if (abortsAfterMs !== undefined && TAKES_SIGNAL.test(name)) {
      timeline.after(abortsAfterMs, () => this.#abort.abort(new Error('The caller left')));
    }
    timeline.log?.(app.name, `calls ${label}`);
    try {
      outcome = await this.#make();
    } catch (error) {
      outcome = `rejects with ${(error as { code?: string }).code ?? error}`;
      aborted = this.#abort.signal.aborted && error === this.#abort.signal.reason;
      if (!app.crashed && !aborted && !this.#mayReject(error)) {
        history.violations.push({ rule: 'unexpected rejection', detail: `${app.name}'s ${label} ${outcome}` });
      }
    }
    const end = history.now();
    // A write that was aborted may yet invalidate its key, but its value lands after no later write.
    if (this.#write && !aborted) this.#write.end = end;
    for (const value of this.#offered) {
      value.born = end;
      if (!aborted) value.ready = end;
    }
    if (app.crashed) return;
    const call = TAKES_SIGNAL.test(name) ? this.#call : { ...this.#call, abortsAfterMs: undefined };
    history.spans.push({ client: app, call, start: this.#start, end, aborted });
    timeline.log?.(app.name, `${label} from ${this.#start.ms} ${outcome}`);
  }

  async #make(): Promise<string> {
    const { history, scenario, timeline, rows } = this.#world;
    const { name, tags, takesMs, ttlMs, abortsAfterMs } = this.#call;
    const key = this.#call.keys[0] as Key;
    const keys = this.#call.keys.filter(({ space }) => space === key.space);
    const cache = this.#open(key.space);
    const signal = abortsAfterMs === undefined ? undefined : this.#abort.signal;
    const options = { tags: this.#tags, signal };
    // The entries of one call all get its tags, so only keys with the same tags go together.
    const alike = keys.filter((other) => `${other.tags}` === `${key.tags}`);
    const names = (chosen: readonly Key[]) => chosen.map((one) => one.name);
    switch (name) {
      case 'get':
        return this.#saw(key, await cache.get(key.name, { signal }));
      case 'getMany':
        return this.#sawAll(keys, await cache.getMany(names(keys), { signal }));
      case 'getOrLoad': {
        const load = async ({ setTtl }: LoadContext) => {
          if (ttlMs !== undefined) setTtl(ttlMs);
          return (await this.#load([key])).get(key.name);
        };
        return this.#saw(key, await cache.getOrLoad(key.name, load, options));
      }
      case 'getOrLoadMany': {
        const load = (missing: string[], { setTtl }: ManyLoadContext) => {
          if (ttlMs !== undefined) for (const one of missing) setTtl(one, ttlMs);
          return this.#load(alike.filter((other) => missing.includes(other.name)));
        };
        return this.#sawAll(alike, await cache.getOrLoadMany(names(alike), load, options));
      }
      case 'set':
        this.#begin([key]);
        return this.#ended(await cache.set(key.name, this.#offer(key), options));
      case 'replace':
        this.#begin([key]);
        return this.#ended(await cache.replace(key.name, this.#offer(key), options));
      case 'update':
        this.#begin([key]);
        return this.#ended(await cache.update<number>(key.name, (current) => this.#change(key, current), options));
      case 'delete':
        this.#begin(keys);
        return this.#ended(await cache.delete(names(keys)));
      case 'invalidateTags':
        this.#begin([]);
        return this.#ended(await cache.invalidateTags(tags));
      case 'clear': {
        const clearable = [...(scenario.clearable ? [undefined] : []), ...scenario.clearableSpaces];
        // With none, it clears the root through the fleet's record.
        const space = clearable[takesMs % clearable.length];
        timeline.log?.(this.#app.name, `clears ${space ?? 'the root'}`);
        this.#begin(scenario.keys.filter((one) => space === undefined || `${one.space}/`.startsWith(`${space}/`)));
        return this.#ended(await this.#open(space).clear());
      }
      case 'write':
        return this.#ended(await cache.write(names(keys), () => this.#commit(keys), { tags }));
      case 'touch': {
        const touch = { key, start: this.#start, end: NEVER };
        history.touches.push(touch);
        const { touched } = await cache.touch(key.name, { signal });
        touch.end = history.now();
        return touched ? 'finds a value' : 'finds nothing';
      }
      case 'count': {
        const { value } = await this.#cache.update<number>(COUNTER, (count = 0) => count + 1, { ttl: '1h' });
        history.counts.push(value);
        return `gives ${value}`;
      }
      case 'rebuild': {
        const { confirmed } = await this.#cache.filter.rebuild(async () => {
          const found = names([...rows].filter(({ space }) => !space));
          timeline.log?.(this.#app.name, `reads the rows [${found}]`);
          await timeline.sleep(takesMs);
          return found;
        });
        return confirmed ? 'is confirmed' : 'is not confirmed';
      }
    }
  }

  /** Opens the namespace anew for each call, as a request handler might. */
  #open(space: string | undefined): Cache<number> {
    if (space === undefined) return this.#cache;
    const cut = space.lastIndexOf('/');
    const clearable = this.#world.scenario.clearableSpaces.includes(space);
    return this.#open(cut < 0 ? undefined : space.slice(0, cut)).namespace<number>(space.slice(cut + 1), { clearable });
  }

  /** Reads the database at once and answers late, which is the worst case for the cache. */
  async #load(keys: readonly Key[]): Promise<Map<string, number>> {
    const { history, timeline, rows } = this.#world;
    const { takesMs, fails, ttlMs, mustHit } = this.#call;
    if (mustHit)
      history.violations.push({ rule: 'needless load', detail: `${this.#app.name} loaded ${keys.map(pathOf)}` });
    const values = keys.map((key) => {
      const outcome = fails || takesMs >= LOAD_TIMEOUT_MS ? 'failed' : rows.has(key) ? 'value' : 'absent';
      const value = history.produce({
        key,
        tags: this.#call.keepsTags ? key.tags : this.#tags,
        asked: this.#start,
        born: history.now(),
        loaded: true,
        ttlMs: ttlMs && Math.max(ttlMs, 0),
        outcome,
      });
      timeline.log?.(
        this.#app.name,
        `loads ${pathOf(key)} as v${value.id} (${outcome}${ttlMs === undefined ? '' : `, for ${ttlMs} ms`}), which takes ${takesMs} ms`,
      );
      return value;
    });
    const found = new Map(values.filter(({ key }) => rows.has(key)).map(({ key, id }) => [key.name, id]));
    if (takesMs > 0) await timeline.sleep(takesMs);
    const thaw = this.#world.parts.thawed?.(this.#app);
    if (thaw) await thaw;
    for (const value of values) value.ready = history.now();
    if (fails) throw LOADER_FAILURE;
    return found;
  }

  async #change(key: Key, current: number | undefined): Promise<number> {
    this.#saw(key, current);
    const id = this.#offer(key, current === undefined ? undefined : this.#world.history.values[current]);
    await this.#world.timeline.sleep(this.#call.takesMs / 4);
    return id;
  }

  async #commit(keys: readonly Key[]): Promise<void> {
    const { timeline, rows } = this.#world;
    const { takesMs, leavesRow } = this.#call;
    await timeline.sleep(takesMs / 4);
    if (this.#app.crashed) return;
    for (const key of keys) rows[leavesRow ? 'add' : 'delete'](key);
    timeline.log?.(this.#app.name, `commits ${leavesRow ? 'a row' : 'no row'}`);
    this.#begin(keys, leavesRow ? keys : []);
  }

  #offer(key: Key, base?: Value): number {
    const value = this.#world.history.produce({
      key,
      tags: this.#tags,
      asked: this.#start,
      loaded: false,
      replaces: this.#call.name === 'replace',
      base,
      setBy: this.#call.name === 'set' ? this.#write : undefined,
    });
    this.#world.timeline.log?.(this.#app.name, `offers v${value.id}${base ? `, made from v${base.id}` : ''}`);
    this.#offered.push(value);
    return value.id;
  }

  #begin(keys: readonly Key[], creates: readonly Key[] = []): void {
    const { name, tags } = this.#call;
    this.#write = this.#world.history.beginWrite({ client: this.#app, call: name, keys, tags, creates });
  }

  #ended({ confirmed }: Confirmation): string {
    if (this.#write && !this.#app.crashed) {
      this.#write.confirmed = confirmed;
      if (!confirmed) this.#app.owed.push(this.#write);
    }
    return confirmed ? 'is confirmed' : 'is not confirmed';
  }

  #saw(key: Key, result: unknown): string {
    const { history } = this.#world;
    if (!this.#app.crashed) {
      history.reads.push({
        client: this.#app,
        call: this.#call.name,
        tags: this.#call.name.startsWith('getOrLoad') ? this.#tags : [],
        key,
        start: this.#start,
        end: history.now(),
        result,
      });
    }
    return result === undefined ? 'gives nothing' : `gives v${result}`;
  }

  #sawAll(keys: readonly Key[], results: Map<string, number>): string {
    return keys.map((key) => this.#saw(key, results.get(key.name))).join(', ');
  }

  /** A failed node may reject nothing but an `update`. */
  #mayReject(error: unknown): boolean {
    const { code = '' } = error as { code?: string };
    const { name } = this.#call;
    const { calm, policy } = this.#world.scenario;
    if (code === 'CLOSED') return this.#app.cache === undefined;
    if (name.startsWith('getOrLoad')) {
      return (
        error === LOADER_FAILURE || code === 'LOAD_TIMEOUT' || (code === 'OVERLOADED' && !!policy.maxConcurrentLoads)
      );
    }
    if (name !== 'update' && name !== 'count') return false;
    return code === 'CONTENDED' || (!calm && ['UNAVAILABLE', 'UNREACHABLE', 'OVERLOADED'].includes(code));
  }
}
