import { PHASES } from '@ringway/options';
import { NEVER } from '../history.ts';
import type { Reshard } from '../scenario.ts';
import type { Deployment } from './app.ts';
import { EPOCH_MS } from './timeline.ts';
import type { World } from './world.ts';

/** Changes the fleet in place of a record, so that no two processes are ever more than one phase apart. */
export class Operator {
  readonly #world: World;
  #settled: Deployment;
  #queue: Promise<void> = Promise.resolve();
  #nextLiveMs = 0;

  constructor(world: World) {
    this.#world = world;
    this.#settled = { url: world.scenario.url };
  }

  reshard(reshard: Reshard): Promise<unknown> {
    const { history, scenario } = this.#world;
    if (history.firstReshard === NEVER) history.firstReshard = history.now();
    if (scenario.change === 'live') return this.#move(reshard);
    this.#queue = this.#queue.then(() => this.#redeploy(reshard));
    return this.#queue;
  }

  #move({ url, lagsMs }: Reshard): Promise<unknown> {
    const { timeline, slots, scenario } = this.#world;
    // Every process must be given the changes in the same order.
    const waitMs = Math.max(this.#nextLiveMs - timeline.nowMs, 0);
    this.#nextLiveMs = timeline.nowMs + waitMs + scenario.announceForMs;
    return Promise.all(
      slots.map(async (app) => {
        await timeline.sleep(waitMs + (lagsMs[app.slot] as number));
        timeline.log?.(app.name, `moves to ${url}`);
        await app.byHand?.move(url, { announceFor: scenario.announceForMs, switchFor: scenario.switchForMs });
      }),
    );
  }

  async #redeploy({ url, lagsMs, stages }: Reshard): Promise<void> {
    const world = this.#world;
    const before = this.#settled;
    if (url === before.url) return;
    const past = before.stages ?? [{ url: before.url }];
    const after = { url, stages: [...past, { url, since: EPOCH_MS + world.timeline.nowMs - 1 }] };
    const deployments = [before, ...PHASES.map((phase) => ({ ...after, phase })), after];
    for (const stage of stages) {
      this.#settled = deployments[stage] as Deployment;
      const replaced = lagsMs.map(async (lagMs, slot) => {
        await world.timeline.sleep(lagMs);
        await world.deploy(slot, this.#settled);
      });
      await Promise.all(replaced);
    }
  }
}
