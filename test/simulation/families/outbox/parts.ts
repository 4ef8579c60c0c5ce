import type { Cache } from 'ringway';
import { Pump } from '../../../../packages/postgres/src/relay/pump.ts';
import type { Parts } from '../../family.ts';
import type { App } from '../../world/app.ts';
import type { World } from '../../world/world.ts';
import { type Commit, type OutboxScenario, PAGE } from './draw.ts';
import { Table } from './table.ts';
import { commitWatched } from './watched.ts';

const TAG = 'pages';
const POLL_INTERVAL_MS = 200;
const DRAIN_MS = 20_000;

/** The revision of each row that a value was made from. Revision 0 is a row that does not exist yet. */
type Revisions = Record<string, number>;

export function outboxParts(world: World<OutboxScenario>): Parts<OutboxScenario> {
  const { scenario, timeline, history } = world;
  const names = scenario.keys.map(({ name }) => name);
  const committed: Revisions = Object.fromEntries(scenario.keys.map(({ name, exists }) => [name, Number(exists)]));
  /** The latest revisions whose transactions have left the outbox. No read that starts now may give an older one. */
  const relayed: Revisions = {};
  /** The same for commits that a watched pool has answered, and the cache has confirmed. */
  const answered: Revisions = {};
  const transactions = new Map<string, Revisions>();
  /** The cache holds an index into this. */
  const values: Revisions[] = [];
  const pumps: Pump[] = [];
  const counts: Record<string, number> = {};
  const count = (what: string, times = 1) => {
    counts[what] = (counts[what] ?? 0) + times;
  };
  const fail = (rule: string, detail: string) => void history.violations.push({ rule, detail });
  function raise(floor: Revisions, transaction: string): void {
    for (const [name, revision] of Object.entries(transactions.get(transaction) as Revisions)) {
      floor[name] = Math.max(floor[name] ?? 0, revision);
    }
  }
  const table = new Table(world, (transaction) => raise(relayed, transaction));
  let lastId = 0;
  let highestCommittedId = 0;

  async function commit({ rows, tag, takesMs, notifies, watched }: Commit): Promise<void> {
    const ofKeys = rows.map((name) => ({ keys: [name], tags: [] }));
    const ofTag = { keys: [], tags: [TAG] };
    const contents = { together: [{ keys: rows, tags: [TAG] }], first: [ofTag, ...ofKeys], last: [...ofKeys, ofTag] };
    const firstId = lastId + 1;
    const transaction = `${firstId}`;
    const written = contents[tag].map((own) => ({
      ...own,
      id: `${++lastId}`,
      transaction,
      namespace: '',
      attempts: 0,
    }));
    await timeline.sleep(takesMs);
    const apply = () => {
      if (firstId < highestCommittedId) count('commits out of the order of their ids');
      highestCommittedId = Math.max(highestCommittedId, firstId);
      const revisions = Object.fromEntries(rows.map((name) => [name, ++committed[name]]));
      transactions.set(transaction, revisions);
      table.commit(written);
      timeline.log?.('!', `SQL commits ${JSON.stringify(revisions)}, with outbox rows ${written.map(({ id }) => id)}`);
      if (notifies) for (const pump of pumps) pump.wake();
    };
    const app = watched && world.slots[watched.slot];
    if (!app?.cache) return apply();
    if (!(await commitWatched(world, app.cache, watched, written, apply)) || app.crashed) {
      return count('watched commits that were left to the relay');
    }
    timeline.log?.(app.name, `hears of the commit of outbox row ${firstId}`);
    if (rows.some((name) => transactions.get(transaction)[name] > (relayed[name] ?? 0)))
      count('watched commits ahead of the relay');
    raise(answered, transaction);
    await Promise.all(world.slots.flatMap((each) => [PAGE, ...rows].map((name) => read(each, name, 0))));
  }

  /** Gives what the row or the page was made from. */
  async function fetch(cache: Cache<number>, name: string, takesMs: number): Promise<Revisions> {
    const load = async () => {
      const parts =
        name === PAGE ? await Promise.all(names.map((row) => fetch(cache, row, 0))) : [{ [name]: committed[name] }];
      await timeline.sleep(takesMs);
      const revisions = Object.assign({}, ...parts);
      return revisions[name] === 0 ? undefined : values.push(revisions) - 1;
    };
    const space = name === PAGE ? cache.namespace<number>('pages', { tags: TAG }) : cache;
    const value = await space.getOrLoad(name, load);
    return value === undefined ? { [name]: 0 } : values[value];
  }

  async function read(app: App, name: string, takesMs: number): Promise<void> {
    if (!app.cache) return;
    const floors = { relayed: { ...relayed }, watched: { ...answered } };
    const [known, startMs] = [values.length, timeline.nowMs];
    const revisions = await fetch(app.cache, name, takesMs).catch((error) => {
      if (!app.crashed && error.code !== 'LOAD_TIMEOUT')
        fail('unexpected rejection', `${app.name} got ${error.code ?? error}`);
    });
    if (!revisions || app.crashed) return;
    const what = name === PAGE ? 'page' : 'row';
    const outcome = `${name} from ${startMs} gives ${JSON.stringify(revisions)}`;
    timeline.log?.(app.name, outcome);
    const isHit = values.slice(0, known).includes(revisions);
    if (isHit) count('hits');
    for (const [way, least] of Object.entries(floors)) {
      if (isHit && Object.keys(revisions).some((row) => row in least)) count(`hits on ${what}s after a ${way} commit`);
      if (Object.keys(revisions).some((row) => revisions[row] < (least[row] ?? 0))) {
        fail(
          `old ${what} after a ${way} commit`,
          `${app.name}'s ${outcome}, after ${JSON.stringify(least)} was ${way}`,
        );
      }
    }
  }

  async function drain(): Promise<void> {
    for (const endMs = timeline.nowMs + DRAIN_MS; table.size > 0; await timeline.sleep(20)) {
      if (timeline.nowMs > endMs) return fail('outbox never drained', `${table.size} rows at ${timeline.nowMs}`);
    }
    await Promise.all(world.slots.flatMap((app) => [PAGE, ...names].map((name) => read(app, name, 0))));
  }

  return {
    opened(app, cache) {
      if (app.slot >= scenario.relays) return;
      const pump = new Pump(
        table.connect(app),
        { cache, handleOf: () => cache },
        {
          // Its timers are not the cache's, which must all be gone after close().
          clock: { now: () => timeline.nowMs, setTimer: (delayMs, task) => timeline.after(delayMs, task) },
          pollIntervalMs: POLL_INTERVAL_MS,
          onError: () => app.crashed && void pump.stop(),
        },
      );
      pumps.push(pump);
      pump.wake();
    },
    take(step) {
      if (step.kind === 'commit') return commit(step);
      if (step.kind === 'read') return read(world.slots[step.slot], step.name, step.takesMs);
      if (step.kind === 'drain') return drain();
      if (step.kind === 'rebuild') {
        // A crash closes the cache under it.
        const rebuilt = world.slots[0].cache?.filter.rebuild(() => names.filter((name) => committed[name] > 0));
        return Promise.allSettled([rebuilt]);
      }
      if (step.kind !== 'database down') return undefined;
      timeline.log?.('!', `the relays cannot reach the database for ${step.forMs} ms`);
      table.downUntilMs = timeline.nowMs + step.forMs;
      return Promise.resolve();
    },
    check(coverage) {
      count('outbox rows that were kept for a retry', table.retries);
      count('outbox rows whose claim ran out', table.expiredClaims);
      for (const [what, times] of Object.entries(counts)) coverage[what] += times;
      return [];
    },
  };
}
