import type { Edit, Simulate } from './bundle.ts';
import { type CallName, drawScenario, type Scenario } from './scenario.ts';

type Need = (scenario: Scenario) => boolean;

export interface Mutation {
  /** A seed that has caught it. */
  readonly seed: number;
  /** The rule that it breaks. */
  readonly breaks: string;
  /** The scenarios that are worth trying. */
  readonly needs: readonly Need[];
  readonly edits: readonly Edit[];
}

const CONFIRMED = 'old value after a confirmed write';
const OWN = "old value after the reader's unconfirmed write";

const calls =
  (name: CallName): Need =>
  ({ steps }) =>
    steps.filter((step) => step.kind === 'call' && step.name === name).length > 2;
const partitions: Need = ({ steps }) => steps.filter(({ kind }) => kind === 'partition').length > 2;
const calm: Need = (scenario) => scenario.calm;
const lasting: Need = ({ policy }) => policy.ttl > 1000;
const untagged: Need = ({ keys, clearable }) => !clearable && keys.every(({ tags }) => tags.length === 0);
const lateRequests: Need = ({ troubleShare, troubles }) => troubleShare > 0 && troubles.includes('late');
const failingRefreshes: Need = ({ failShare, policy }) => failShare > 0.1 && policy.ttl < 1000;
const slowChange: Need = ({ change, announceForMs }) => change !== undefined && announceForMs > 500;
const oneSlow: Need = ({ slowShares: [first = 0, second = 0] }) => Math.abs(first - second) > 0.5;

const blindPut = (node: string, key: string, entry: string) =>
  `${node}.put(${key}, ${entry}.bytes, 60000, 'always').then(() => 'done', () => 'failed')`;

/** Each safeguard, and the edits to the source that remove it. */
export const MUTATIONS: Readonly<Record<string, Mutation>> = {
  'conditional-fill': {
    seed: 1,
    breaks: CONFIRMED,
    needs: [],
    edits: [['cache/lease.ts', 'this.#first.replace(entry)', blindPut('this.#first.node', 'this.#key', 'entry')]],
  },
  'conditional-set': {
    seed: 2872,
    breaks: CONFIRMED,
    needs: [calls('set'), lateRequests, lasting],
    edits: [['cache/writing/overwrite.ts', 'hold?.replace(entry)', blindPut('node', 'key', 'entry')]],
  },
  'conditional-update': {
    seed: 10,
    breaks: 'lost update',
    needs: [calm],
    edits: [['cache/writing/updater.ts', 'hold.replace(entry)', blindPut('node', 'key', 'entry')]],
  },
  'late-joiners': {
    seed: 13,
    breaks: CONFIRMED,
    needs: [],
    edits: [['cache/loading/loads.ts', 'order.name, stopGathering', 'order.name, () => {}']],
  },
  'tokens-of-a-joined-load': {
    seed: 31940,
    breaks: CONFIRMED,
    needs: [
      calls('invalidateTags'),
      ({ untaggedShare, policy }) => untaggedShare > 0 && policy.ttl < 100 && policy.staleIfError > policy.staleFor,
    ],
    edits: [['cache/reading/misses.ts', 'running.tokens.length === 0', 'true']],
  },
  'waiting-for-a-lease': {
    seed: 10,
    breaks: 'needless load',
    needs: [calm],
    edits: [['cache/reading/misses.ts', '!running && isLeased', 'false && isLeased']],
  },
  'tokens-before-load': {
    seed: 81,
    breaks: CONFIRMED,
    needs: [calls('invalidateTags')],
    edits: [
      [
        'cache/loading/loads.ts',
        'order.policy, placeholder,',
        'order.policy, createPlaceholder(this.#context.fleet, 0, await this.#marks.acquire(order.policy)),',
      ],
    ],
  },
  'leased-marks': {
    seed: 133422,
    breaks: CONFIRMED,
    needs: [calls('invalidateTags'), lateRequests, lasting, ({ outsider, replicas }) => outsider && replicas > 1],
    edits: [
      [
        'cache/marks.ts',
        'lease.fill(mark)',
        `Promise.all(fleet.route.plan(key).targets.map((node) => ${blindPut('node', 'key', 'mark')}))`,
      ],
    ],
  },
  'old-before-new': {
    seed: 89645,
    breaks: CONFIRMED,
    needs: [slowChange, lasting, untagged, oneSlow],
    edits: [['route/migration.ts', '[before.targets, gained]', '[gained, before.targets]']],
  },
  'lease-before-copy': {
    seed: 89645,
    breaks: CONFIRMED,
    needs: [slowChange, lasting, oneSlow],
    edits: [['cache/finder.ts', 'donated = await this.askDonor(key)', 'donated = peeked']],
  },
  'fence-on-gained-nodes': {
    seed: 149,
    breaks: CONFIRMED,
    needs: [lasting, ({ change }) => change !== undefined],
    edits: [['fleet/fences.ts', 'predates(origin, change) &&', 'false &&']],
  },
  'writes-across-two-changes': {
    seed: 124950,
    breaks: CONFIRMED,
    needs: [lasting, oneSlow, ({ change, announceForMs }) => change === 'live' && announceForMs < 20],
    edits: [['fleet/fleet.ts', 'this.#changesBegun++;', '']],
  },
  'gutter-invalidation': {
    seed: 133,
    breaks: CONFIRMED,
    needs: [({ gutter }) => gutter !== undefined],
    edits: [['route/gutter.ts', '[...wave, spare]', 'wave']],
  },
  'replica-versions-before-load': {
    seed: 798,
    breaks: CONFIRMED,
    needs: [partitions, ({ replicas }) => replicas > 1],
    edits: [['cache/lease.ts', 'hold.replace(entry)', blindPut('hold.node', 'this.#key', 'entry')]],
  },
  'nonce-per-replica': {
    seed: 18952,
    breaks: OWN,
    needs: [lateRequests, ({ replicas }) => replicas > 1],
    edits: [['cache/lease.ts', 'placeholder.revise({ leaseUntil })', 'placeholder']],
  },
  'deletes-before-reads': {
    seed: 151,
    breaks: OWN,
    needs: [partitions],
    edits: [['node/health.ts', 'await this.#patient.replay()', '']],
  },
  'resuming-the-plan': {
    seed: 142474,
    breaks: 'old value after a replayed write',
    needs: [slowChange, partitions, lasting, untagged],
    edits: [['fleet/fleet.ts', 'this.sweep(later,', 'this.sweep([],']],
  },
  'distrust-after-overflow': {
    seed: 583,
    breaks: OWN,
    needs: [partitions, lasting, ({ maxDeferred }) => maxDeferred === 1],
    edits: [['fleet/fences.ts', 'node.deferred.lostAt', '-Infinity']],
  },
  'revalidating-stale-values': {
    seed: 248,
    breaks: 'invalidated value served as stale',
    needs: [failingRefreshes, ({ policy }) => policy.staleIfError > 0],
    edits: [
      ['cache/reading/misses.ts', 'const hasFallback', 'request.first = sighting; const hasFallback'],
      ['cache/reading/answers.ts', 'await this.verify(request, await finder.look(request.key))', 'request.first'],
    ],
  },
  'tier-ticket': {
    seed: 149,
    breaks: CONFIRMED,
    needs: [({ localTtlMs }) => localTtlMs !== undefined],
    edits: [['cache/tier/local-tier.ts', '[this.#stripeOf(key), ...stripes]', '[]']],
  },
  'tier-emptied-on-bus-loss': {
    seed: 2037,
    breaks: CONFIRMED,
    needs: [lasting, ({ steps }) => steps.some(({ kind }) => kind === 'cut bus')],
    edits: [['cache/tier/coherence.ts', 'this.#tier.empty();', '']],
  },
  'filter-drops-missed-block': {
    seed: 378,
    breaks: 'false absence',
    needs: [partitions, ({ filter }) => filter],
    edits: [['cache/filter/fleet-filter.ts', '|| node.invalidate(key)', '|| true']],
  },
  'probes-stop-on-close': {
    seed: 3,
    breaks: 'timer after close',
    needs: [partitions],
    edits: [['node/node.ts', 'this.#health.stop();', '']],
  },
  'handled-refresh-failures': {
    seed: 39,
    breaks: 'unhandled rejection',
    needs: [failingRefreshes],
    edits: [['cache/reading/answers.ts', 'true)).catch(', 'true)).then(']],
  },
  'answered-keys-leave-a-batch': {
    seed: 12640,
    breaks: 'endless call',
    needs: [({ keys, policy }) => keys.length > 1 && policy.softTimeout !== undefined && policy.staleIfError > 0],
    edits: [['cache/reading/misses.ts', 'this.#waiters--;', 'this.#waiters--; request.decided = undefined;']],
  },
  'failures-reach-waiters': {
    seed: 14,
    breaks: 'endless call',
    needs: [failingRefreshes],
    edits: [['cache/loading/batch.ts', 'reject(error);', ';']],
  },
};

/**
 * The first seed that catches the mutation, from its known one on. A change to the cache can shift a seed's
 * schedule, so up to `tries` later scenarios that meet its needs are played too.
 */
export async function hunt(simulate: Simulate, mutation: Mutation, tries: number): Promise<number | undefined> {
  for (let seed = mutation.seed, left = tries; left > 0; seed++) {
    const scenario = drawScenario(seed);
    if (!mutation.needs.every((need) => need(scenario))) continue;
    if ((await simulate(scenario)).violations.some(({ rule }) => rule === mutation.breaks)) return seed;
    left--;
  }
  return undefined;
}
