import { type Cache, RingwayError } from 'ringway';
import type { Parts } from '../../family.ts';
import { serversIn } from '../../scenario.ts';
import type { App } from '../../world/app.ts';
import type { World } from '../../world/world.ts';
import { LEASE_MS, POLL_MS, type RecordScenario } from './draw.ts';
import { Freezer } from './freezer.ts';

const RECORD = /^~rw:fleet:\w+$/;
/** Time for a change that is under way, for the one that waits, and for a pause before each. */
const SETTLING_MS = 40 * LEASE_MS;

export function recordParts(world: World<RecordScenario>): Parts<RecordScenario> {
  const { scenario, timeline, network, history } = world;
  const answers: (string | undefined)[] = Array(scenario.slots).fill(scenario.url);
  const freezers = new Map<unknown, Freezer>();
  const informed = new Set<App>();
  /** When each process that found no record anywhere had made one. */
  const foundings: number[] = [];
  const full = new Set<string>();
  /** When a process that had only ever known one node found it without the record. */
  const putBacks: number[] = [];
  const counts = { changes: 0, generations: 0, returns: 0, ejections: 0 };
  const caches = () => world.slots.flatMap(({ cache }) => cache ?? []);

  function propose(app: App, url: string): void {
    timeline.log?.(app.name, `setNodes ${url}`);
    app.cache?.setNodes(url).catch((error) => {
      if (!(error instanceof RingwayError)) throw error;
    });
  }

  async function serves(cache: Cache<number>, url: string): Promise<boolean> {
    const { confirmed } = await cache.delete(['u', 'v', 'w', 'x', 'y', 'z']);
    const { phase, nodes, record } = cache.stats();
    const [used, wanted] = [nodes.map(({ name }) => name[0]), serversIn([url])];
    // A deployment drops no node that answers.
    const isThere = wanted.every((node) => used.includes(node)) && (scenario.upkeep || used.length === wanted.length);
    return confirmed && !phase && !record?.ejected && Boolean(isThere);
  }

  async function settle(url: string): Promise<void> {
    answers.fill(url);
    const untilMs = timeline.nowMs + SETTLING_MS;
    for (let beat = 0; timeline.nowMs < untilMs; beat++) {
      if (!scenario.discovers && !scenario.upkeep && beat % 8 === 0) propose(world.slots[0] as App, url);
      const serving = await Promise.all(caches().map((cache) => serves(cache, url)));
      if (!serving.includes(false)) {
        const { epoch = 0, generation = 1 } = caches()[0]?.stats().record ?? {};
        Object.assign(counts, { changes: epoch, generations: generation - 1, returns: 1 });
        return;
      }
      await timeline.sleep(LEASE_MS / 2);
    }
    const detail = JSON.stringify(
      caches().map((cache) => [cache.stats().phase, cache.stats().record, cache.stats().nodes.map(({ name }) => name)]),
    );
    history.violations.push({ rule: 'no return to service', detail });
  }

  async function keepBusy(slot: number, untilMs: number): Promise<void> {
    for (; timeline.nowMs < untilMs; await timeline.sleep(LEASE_MS / 3)) {
      const app = world.slots[slot] as App;
      if (!freezers.get(app)?.thaw) app.cache?.get('idle').catch(() => {});
      if (app.cache?.stats().record?.ejected) counts.ejections = 1;
      if (scenario.upkeep?.mustRest && app.cache?.stats().record?.epoch) {
        return void history.violations.push({ rule: 'needless change', detail: `${app.name} at ${timeline.nowMs}` });
      }
    }
  }

  history.firstReshard = history.now();
  return {
    options(app, usual) {
      const freezer = new Freezer(timeline);
      freezers.set(app, freezer);
      const discover = () => answers[app.slot] ?? Promise.reject(new Error('no answer'));
      const onRead = (server: string, key: string, isFound: boolean) => {
        if (!RECORD.test(key)) return;
        if (isFound) informed.add(app);
        const { nodes = [], record } = app.cache?.stats() ?? {};
        if (!isFound && `${nodes.map(({ name }) => name[0])}` === server && record?.epoch === 0)
          putBacks.push(timeline.nowMs);
      };
      const onPut = (server: string, key: string) => {
        if (full.has(server) && RECORD.test(key)) throw new RingwayError('REFUSED', `${server} is full`);
      };
      const { ejectAfter, settleFor } = scenario.upkeep ?? {};
      return {
        ...freezer.options(usual, onRead, onPut),
        ...(scenario.discovers && { discover, discoverEvery: POLL_MS }),
        coordinate: scenario.upkeep ? undefined : true,
        ejectAfter: scenario.ejectAfterOf?.[app.name] ?? ejectAfter,
        settleFor,
        viewLease: LEASE_MS,
      };
    },
    opened(app, cache) {
      if (cache.stats().record && !informed.has(app) && world.apps.indexOf(app) >= scenario.slots)
        foundings.push(timeline.nowMs);
    },
    thawed: (app) => freezers.get(app)?.thaw,
    take(step) {
      const app = world.slots['slot' in step ? step.slot : 0] as App;
      if (step.kind === 'settle') return settle(step.url);
      if (step.kind === 'busy') return keepBusy(step.slot, timeline.nowMs + step.forMs);
      if (step.kind === 'deploy')
        return Promise.resolve(freezers.get(app)?.thaw).then(() => world.deploy(step.slot, { url: step.url }));
      if (step.kind === 'fill') {
        timeline.log?.('!', `${step.server} is full`);
        full.add(step.server);
      } else if (step.kind === 'answer') {
        timeline.log?.('!', `discovery tells slot ${step.slots} ${step.url ?? 'nothing'}`);
        for (const slot of step.slots) answers[slot] = step.url;
      } else if (step.kind === 'propose') {
        propose(app, step.url);
      } else if (step.kind === 'stop') {
        timeline.log?.('!', `${app.name} is stopped for ${step.forMs} ms`);
        freezers.get(app)?.freeze(step.forMs);
      } else if (step.kind === 'forget') {
        timeline.log?.('!', `${step.servers} evict the record`);
        for (const server of step.servers.map((name) => network.server(name))) {
          for (const key of server.keys()) if (RECORD.test(key)) server.delete(key, 'always');
        }
      } else if (step.kind !== 'call' || !freezers.get(app)?.thaw) {
        return undefined;
      }
      return Promise.resolve();
    },
    // A process that finds no record trusts its own list, and what the nodes hold, until another tells it better.
    // So does one that puts the record of a single node back, although it may have slept through a change.
    excuses: (write, read) =>
      [...foundings, ...putBacks].some((atMs) => write.start.ms < atMs + LEASE_MS && read.end.ms >= atMs),
    *check(coverage) {
      if (scenario.upkeep) coverage.ejections += counts.ejections;
      if (counts.returns === 0) return;
      coverage['changes of the fleet'] += counts.changes;
      coverage['new generations'] += counts.generations;
      coverage['returns to full service'] += counts.returns;
      const isLost = scenario.steps.some(({ kind }) => kind === 'forget' || kind === 'restart');
      if (counts.generations > 0 && !isLost)
        yield { rule: 'needless generation', detail: 'no node had lost the record' };
    },
  };
}
