import type { Cache } from 'ringway';
import { handlerForPages } from '../../../../packages/next/src/cache-handler.ts';
import { Entries } from '../../../../packages/next/src/entries.ts';
import { ProcessNotes } from '../../../../packages/next/src/process-notes.ts';
import { handlerForUseCache } from '../../../../packages/next/src/use-cache-handler.ts';
import type { Timeline } from '../../world/timeline.ts';
import type { Visit } from './draw.ts';

const YEAR = 31_536_000;

/** The revision of the row that a value shows, its tags, and whether the handler had it. */
export interface Shown {
  readonly revision: number;
  readonly tags: string[];
  readonly isHit: boolean;
}

/** Calls the handlers as one process of Next.js does. `load` gives the row's revision from when it was called. */
export function startServer(
  cache: Cache<number>,
  timeline: Timeline,
  skewMs: number,
  load: (visit: Visit) => Promise<number>,
  count: (what: string) => void,
) {
  let ticks = 0;
  const clock = {
    now: () => 1e7 + skewMs + timeline.nowMs + ++ticks / 1e6,
    setTimer: (delayMs: number, task: () => void) => timeline.after(delayMs, task),
  };
  const notes = Object.assign(new ProcessNotes(clock), { warnOnce() {} });
  const settings = { namespace: 'next', maxTtlMs: Infinity, clock, notes };
  function access() {
    const entries = new Entries(cache, settings);
    return { ...settings, use: (work) => work(entries) };
  }
  const [functions, Pages] = [handlerForUseCache(access()), handlerForPages(access())];

  const running = new Map<string, Promise<Shown>>();
  const background: Promise<unknown>[] = [];

  /** Next.js runs a function, a page and a refresh of either once at a time, and later callers join them. */
  function join(name: string, work: () => Promise<Shown>): Promise<Shown> {
    const result = running.get(name) ?? work().finally(() => running.delete(name));
    running.set(name, result);
    return result;
  }

  /** A page waits for fresh data. Any other caller gets the stale value, while it is refreshed. */
  function serve(hit: Shown | undefined, isDue: boolean, waits: boolean, render: () => Promise<Shown>) {
    if (!hit || (isDue && waits)) return render();
    if (isDue) background.push(render().catch(() => {}));
    return hit;
  }

  function callFunction(visit: Visit, softTags: string[]): Promise<Shown> {
    const key = `function ${visit.row}`;
    async function render() {
      const timestamp = clock.now();
      const loaded = load(visit);
      const entry = { tags: [visit.row], stale: 0, timestamp, revalidate: YEAR, expire: YEAR };
      await functions.set(
        key,
        loaded.then((revision) => ({ ...entry, value: ReadableStream.from([Uint8Array.of(revision)]) })),
      );
      return { revision: await loaded, tags: entry.tags, isHit: false };
    }
    if (visit.inPage && running.has(key)) count('pages that joined a running function');
    const joins = running.has(key);
    return join(key, async () => {
      const entry = await functions.get(key, softTags);
      const hit = entry && { revision: (await entry.value.getReader().read()).value[0], tags: entry.tags, isHit: true };
      const refresh = hit && !visit.inPage ? () => join(`refresh ${key}`, render) : render;
      return serve(hit, entry?.revalidate === -1, visit.inPage, refresh);
    }).then((shown) => ({ ...shown, isHit: shown.isHit && !joins }));
  }

  async function callFetch(visit: Visit, softTags: string[], handler): Promise<Shown> {
    const [key, tags] = [`fetch ${visit.row}`, [visit.row]];
    const context = { kind: 'FETCH', tags, softTags, revalidate: YEAR };
    const found = await handler.get(key, context);
    const hit = found ? { revision: found.value.revision, tags, isHit: true } : undefined;
    return serve(hit, context.revalidate === -1, visit.inPage, async () => {
      const revision = await load(visit);
      await handler.set(key, { kind: 'FETCH', revision, revalidate: YEAR }, { tags });
      return { revision, tags, isHit: false };
    });
  }

  async function visit(made: Visit): Promise<Shown> {
    const path = `/${made.through}/${made.row}${made.inPage ? '/page' : ''}`;
    const [handler, softTags] = [new Pages(), [`_N_T_${path}`]];
    const call = () => (made.through === 'fetch' ? callFetch(made, softTags, handler) : callFunction(made, softTags));
    if (!made.inPage) return call();
    const joins = running.has(path);
    const shown = await join(path, async () => {
      const found = await handler.get(path, { kind: 'APP_PAGE' });
      const hit = found ? { revision: found.value.revision, tags: [], isHit: true } : undefined;
      const isDue = found?.cacheControl.revalidate === 1 && found.lastModified < clock.now() - 1000;
      const cacheControl = { revalidate: YEAR, expire: undefined };
      return serve(hit, isDue, false, () =>
        join(`render ${path}`, async () => {
          const { revision, tags } = await call().catch(async (error) => {
            if (found) await handler.set(path, found.value, { cacheControl });
            throw error;
          });
          const headers = { 'x-next-cache-tags': [...softTags, ...tags].join() };
          await handler.set(path, { kind: 'APP_PAGE', revision, headers }, { cacheControl });
          return { revision, tags, isHit: false };
        }),
      );
    });
    return { ...shown, isHit: shown.isHit && !joins };
  }

  return {
    visit,
    revalidate(tags: string[], isSoft: boolean) {
      const durations = isSoft ? { expire: YEAR } : undefined;
      return Promise.all([functions.updateTags(tags, durations), new Pages().revalidateTag(tags, durations)]);
    },
    async whenIdle() {
      while (background.length > 0) await background.pop();
    },
  };
}
