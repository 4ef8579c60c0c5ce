import type { Plot } from '../../plot.ts';
import { type CallName, TIMEOUT_MS } from '../../scenario.ts';

const [P, Q, R] = [0, 1, 2];

/** One of P's requests arrives long after its timeout, and after a confirmed write. R sees only that node. */
export const lateRequest: Plot = (script, chance) => {
  const [late, other] = script.nodes(2, 2);
  const tagged = chance.odds(0.5);
  script.set({ keys: [script.key({ tags: tagged ? ['red'] : [] })] });
  script.add({ kind: 'snag', slot: P, server: late, skip: chance.between(1, 3), count: 1, outMs: 900 });
  script.call(P, tagged ? 'getOrLoad' : chance.pick(['set', 'set', 'update', 'getOrLoad']));
  script.wait(250);
  script.call(Q, 'getOrLoad');
  script.wait(550);
  script.call(Q, tagged ? 'invalidateTags' : 'delete');
  script.wait(250);
  script.add({ kind: 'partition', server: other, slots: [R], trouble: 'refused', forMs: 1000 });
  script.call(R, 'get');
  script.wait(50);
  script.look();
};

/** P's placeholder reaches a replica after a delete, and P then falls back on that replica while it still loads. */
export const latePlaceholder: Plot = (script, chance) => {
  const [late, other] = script.nodes(2, 2);
  script.add({ kind: 'snag', slot: P, server: late, skip: chance.between(0, 1), count: 1, outMs: 200 });
  script.call(P, 'getOrLoad', { takesMs: 400 });
  script.wait(130, 180);
  script.call(Q, 'delete');
  script.wait(80, 120);
  script.add({ kind: 'partition', server: other, slots: [P], trouble: 'refused', forMs: 500 });
  script.call(P, 'getOrLoad');
};

/** P misses one node with its writes, and reads on while the node returns. */
export const missedDeletes: Plot = (script, chance) => {
  const gutter = chance.odds(0.3) ? `${script.setting.backend}://g:1` : undefined;
  const [server] = script.nodes(1);
  script.set({ keys: [script.key(), script.key()], gutter, maxDeferred: chance.pick([1, undefined]) });
  script.call(P, 'getOrLoadMany');
  script.wait(60);
  const trouble = chance.pick(['refused', 'lost'] as const);
  script.add({ kind: 'partition', server, slots: [P], trouble, forMs: chance.between(20, 200) });
  script.call(P, 'delete');
  script.repeat(900, 100, () => script.call(P, 'getMany'));
};

/** P's own queue for a healthy node is full as it deletes, and has room again soon after. */
export const fullQueue: Plot = (script, chance) => {
  const [server] = script.nodes(1);
  script.call(P, 'getOrLoad');
  script.wait(60);
  script.add({ kind: 'overload', server, slot: P, forMs: chance.between(1, 40), sparesDeletes: chance.odds(0.3) });
  script.call(P, chance.pick(['delete', 'set']));
  script.repeat(100, 10, () => script.call(P, 'get'));
  script.wait(400);
  script.call(Q, 'get', { followsReplays: true });
};

/** R cannot reach a node, and uses its replica or the gutter while Q writes. */
export const writeBesideFallback: Plot = (script, chance) => {
  const replicas = chance.between(1, 2);
  const [server, other] = script.nodes(replicas, replicas);
  if (replicas === 1) script.set({ gutter: `${script.setting.backend}://g:1` });
  script.add({ kind: 'partition', server, slots: [R], trouble: 'refused', forMs: 10_000 });
  script.call(R, 'get');
  script.wait(30);
  script.add({ kind: 'snag', slot: P, server: other ?? server, outMs: chance.between(40, 80) });
  script.call(replicas > 1 ? P : R, 'getOrLoad', { takesMs: chance.between(0, 50) });
  script.wait(60, 160);
  script.call(Q, 'delete');
  script.wait(300);
  script.look();
};

/** P's fill is slow to reach one replica, the other loses the key, and Q loads it anew. */
export const rivalFills: Plot = (script, chance) => {
  const [slow, server] = script.nodes(2, 2);
  const outMs = chance.between(50, 90);
  if (chance.odds(0.7)) {
    // Both then hold the version of this expired value on the slow replica, and no placeholder.
    script.set({ policy: { staleIfError: 2000 } });
    script.call(Q, 'getOrLoad', { ttlMs: 30 });
    script.wait(150);
  }
  script.add({ kind: 'snag', slot: P, server: slow, outMs });
  script.call(P, 'getOrLoad');
  script.wait(outMs + 10, 2 * outMs);
  script.add({ kind: 'evict', server, share: 0 });
  script.call(Q, 'getOrLoad', { takesMs: chance.between(40, 120) });
};

/** P's replace is slow to reach one replica, and Q sets the key meanwhile. */
export const setDuringReplace: Plot = (script, chance) => {
  const [server] = script.nodes(2, 2);
  if (chance.odds(0.5)) script.call(Q, 'set');
  script.wait(100);
  script.add({ kind: 'snag', slot: P, server, skip: chance.between(0, 1), count: 1, outMs: chance.between(50, 90) });
  script.call(P, 'replace');
  script.wait(10, 30);
  script.call(Q, 'set');
};

/** A logout reaches two replicas at different times, while a slow request saves the session. */
export const saveDuringLogout: Plot = (script, chance) => {
  const [server, other] = script.nodes(2, chance.between(1, 2));
  script.call(P, 'set');
  script.wait(100);
  script.add({ kind: 'snag', slot: Q, server, outMs: chance.between(0, 80) });
  script.call(Q, 'delete');
  script.wait(0, 100);
  script.call(P, 'replace');
  script.wait(200);
  script.add({ kind: 'partition', server: chance.pick([server, other]), slots: [R], trouble: 'refused', forMs: 1000 });
  script.look();
};

/** A node swallows every request, and costs a call one timeout at most. */
export const silentNode: Plot = (script, chance) => {
  const [server] = script.nodes(2, chance.between(1, 2));
  script.set({ keys: [script.key({ tags: chance.pick([[], ['red']]) })] });
  if (chance.odds(0.5)) script.call(P, 'getOrLoad');
  script.wait(200);
  script.add({ kind: 'partition', server, slots: [P, Q, R], trouble: 'lost', forMs: 10_000 });
  for (const slot of [P, Q, R, P]) {
    const name = chance.pick<CallName>(['getOrLoad', 'getOrLoadMany', 'get', 'set', 'delete', 'write']);
    script.call(slot, name, { withinMs: 2 * TIMEOUT_MS - 1 });
    script.wait(250, 400);
  }
};

/** P commits a new row while a filter block's node is out of its reach. */
export const missedFilterAdd: Plot = (script, chance) => {
  const [server] = script.nodes(1);
  script.set({ filter: true, keys: [script.key({ exists: false })] });
  script.call(Q, 'rebuild');
  script.wait(200);
  const trouble = chance.pick(['refused', 'reset'] as const);
  script.add({ kind: 'snag', slot: P, server, skip: chance.between(0, 3), count: 1, trouble });
  script.call(P, 'write');
  script.wait(600);
  script.call(Q, 'getOrLoad');
};
