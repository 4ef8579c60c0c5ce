import type { Edit, Simulate } from './bundle.ts';
import type { Violation } from './history.ts';
import { drawScenario, THEMES } from './scenario.ts';

export interface Mutation {
  /** A seed that has caught it. */
  readonly seed: number;
  /** How the name of the rule that it breaks begins. */
  readonly breaks: string;
  readonly edits: readonly Edit[];
}

const OLD = 'old value';
const CONFIRMED = 'old value after a confirmed write';
const OWN = "old value after the reader's unconfirmed write";

const blindPut = (node: string, key: string, entry: string) =>
  `${node}.put(${key}, ${entry}.bytes, 60000, 'always').then(() => 'done', () => 'failed')`;

const remove = (seed: number, breaks: string, ...edits: Edit[]): Mutation => ({ seed, breaks, edits });

/** Each safeguard, and the edit to the source that removes it. */
export const MUTATIONS: Readonly<Record<string, Mutation>> = {
  'conditional-fill': remove(1, CONFIRMED, [
    'cache/lease.ts',
    'this.#first.replace(entry)',
    blindPut('this.#first.node', 'this.#key', 'entry'),
  ]),
  'conditional-set': remove(1, CONFIRMED, [
    'cache/writing/overwrite.ts',
    'holds[targets.indexOf(node)]?.replace(entry)',
    blindPut('node', 'key', 'entry'),
  ]),
  'conditional-update': remove(0, 'lost update', [
    'cache/writing/updater.ts',
    'hold.replace(entry)',
    blindPut('node', 'key', 'entry'),
  ]),
  'late-joiners': remove(1, CONFIRMED, ['cache/loading/loads.ts', 'order.name, stopGathering', 'order.name, () => {}']),
  'late-joiners-tokens': remove(1, CONFIRMED, ['cache/reading/misses.ts', 'running.tokens.length === 0', 'true']),
  'waiting-for-a-lease': remove(0, 'needless load', [
    'cache/reading/misses.ts',
    '!running && isLeased',
    'false && isLeased',
  ]),
  'tokens-before-load': remove(1, CONFIRMED, [
    'cache/loading/loads.ts',
    'order.policy, placeholder,',
    'order.policy, createPlaceholder(this.#context.fleet, 0, await this.#marks.acquire(order.policy)),',
  ]),
  'leased-marks': remove(2, CONFIRMED, [
    'cache/marks.ts',
    'lease.fill(mark)',
    `Promise.all(fleet.route.plan(key).targets.map((node) => ${blindPut('node', 'key', 'mark')}))`,
  ]),
  'old-before-new': remove(4, CONFIRMED, [
    'route/migration.ts',
    '[before.targets, gained]',
    '[gained, before.targets]',
  ]),
  'lease-before-copy': remove(4, CONFIRMED, [
    'cache/finder.ts',
    'donated = await this.askDonor(key)',
    'donated = peeked',
  ]),
  'fence-on-gained-nodes': remove(4, CONFIRMED, ['fleet/fences.ts', 'predates(origin, change) &&', 'false &&']),
  'gutter-invalidation': remove(3, CONFIRMED, ['route/gutter.ts', '[...wave, spare]', 'wave']),
  'replica-versions-before-load': remove(2, CONFIRMED, [
    'cache/lease.ts',
    'hold.replace(entry)',
    blindPut('hold.node', 'this.#key', 'entry'),
  ]),
  'deletes-before-reads': remove(1, OWN, [
    'node/health.ts',
    'await this.#patient.replay()',
    'this.#settings.clock.setTimer(0, () => this.#patient.replay().catch(() => {}))',
  ]),
  'resuming-the-plan': remove(4, 'old value after a replayed write', [
    'fleet/fleet.ts',
    'this.sweep(later,',
    'this.sweep([],',
  ]),
  'distrust-after-overflow': remove(1, OWN, ['fleet/fences.ts', 'node.deferred.lostAt', '-Infinity']),
  'revalidating-stale-values': remove(1, OLD, [
    'cache/reading/answers.ts',
    'await this.verify(request, await finder.look(request.key))',
    'await finder.look(request.key)',
  ]),
  'tier-ticket': remove(6, CONFIRMED, ['cache/tier/local-tier.ts', '[this.#stripeOf(key), ...stripes]', '[]']),
  'tier-emptied-on-bus-loss': remove(7, CONFIRMED, ['cache/tier/coherence.ts', 'this.#tier.empty();', '']),
  'filter-add': remove(8, 'false absence', ['cache/filter/fleet-filter.ts', '|| node.invalidate(key)', '|| true']),
  'probes-stop-on-close': remove(1, 'timer after close', ['node/node.ts', 'this.#health.stop();', '']),
  'handled-refresh-failures': remove(1, 'unhandled rejection', [
    'cache/reading/answers.ts',
    'true)).catch(',
    'true)).then(',
  ]),
  'waking-waiters': remove(1, 'endless call', ['cache/loading/batch.ts', 'reject(error);', ';']),
};

/**
 * Tries the mutation's seed. A change to the cache can shift a seed's schedule, so the search goes on through
 * later seeds of the same theme.
 */
export async function hunt(
  simulate: Simulate,
  { seed: first, breaks }: Mutation,
  tries: number,
): Promise<(Violation & { seed: number }) | undefined> {
  for (let seed = first; seed < first + tries * THEMES.length; seed += THEMES.length) {
    const violation = (await simulate(drawScenario(seed))).violations.find(({ rule }) => rule.startsWith(breaks));
    if (violation) return { ...violation, seed };
  }
  return undefined;
}
