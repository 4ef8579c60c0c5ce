import type { Chance } from '../../chance.ts';
import type { Plot, Script } from '../../plot.ts';
import { TIMEOUT_MS } from '../../scenario.ts';

const [P, Q] = [0, 1];

/** The key has a value on a single node that P knows, so on Redis P's next set goes by a deadline. */
function warmUp(script: Script, chance: Chance): void {
  script.call(P, chance.pick(['getOrLoad', 'set']));
  script.wait(100);
}

/** P's set arrives long after its timeout, and after a confirmed delete. */
export const lateTimedSet: Plot = (script, chance) => {
  warmUp(script, chance);
  script.add({ kind: 'snag', slot: P, count: 1, outMs: 900 });
  script.call(P, 'set');
  script.wait(500, 800);
  script.call(Q, 'delete');
  script.wait(500);
  script.look();
};

/** P's connection breaks at once, and P stays cut off. Its set is still on its way, and in time. */
export const timedSetOnABrokenConnection: Plot = (script, chance) => {
  const [server] = script.nodes(1) as [string];
  warmUp(script, chance);
  const outMs = chance.between(0.5 * TIMEOUT_MS, 0.7 * TIMEOUT_MS);
  script.add({ kind: 'snag', slot: P, count: 1, outMs, backMs: 1, trouble: 'reset' });
  script.call(P, 'set');
  script.wait(1);
  script.add({ kind: 'partition', server, slots: [P], trouble: 'refused', forMs: 10 * TIMEOUT_MS });
  script.wait(0.2 * TIMEOUT_MS, 0.3 * TIMEOUT_MS);
  script.call(Q, 'delete');
  script.wait(2 * TIMEOUT_MS);
  script.look();
};

/** P's set misses its deadline, and the refusal comes back within the timeout. */
export const timedSetJustTooLate: Plot = (script, chance) => {
  warmUp(script, chance);
  script.add({
    kind: 'snag',
    slot: P,
    count: 1,
    outMs: chance.between(0.7 * TIMEOUT_MS, 0.95 * TIMEOUT_MS),
    backMs: 1,
  });
  script.call(P, 'set');
  script.wait(3 * TIMEOUT_MS);
  script.look();
};

/** P's caller leaves while its set is on its way, and another process deletes the key. */
export const abortedTimedSet: Plot = (script, chance) => {
  warmUp(script, chance);
  script.add({ kind: 'snag', slot: P, count: 1, outMs: chance.between(0.5 * TIMEOUT_MS, 0.7 * TIMEOUT_MS) });
  script.call(P, 'set', { abortsAfterMs: chance.between(1, 10) });
  script.wait(15, 25);
  script.call(Q, 'delete');
  script.wait(3 * TIMEOUT_MS);
  script.look();
};
