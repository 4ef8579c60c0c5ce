import type { Plot } from '../../plot.ts';

const [P, Q] = [0, 1];

/** One node answers P slowly, so a read of a mark may be on its way back when the tag is invalidated. */
export const slowMark: Plot = (script, chance) => {
  const [server] = script.nodes(2);
  script.set({ keys: [script.key({ tags: [`t${chance.between(0, 99)}`] })] });
  script.call(Q, 'getOrLoad');
  script.wait(100);
  script.add({ kind: 'snag', slot: P, server, backMs: chance.between(40, 90) });
  script.repeat(150, 20, () => script.call(P, 'get'));
  script.wait(10, 100);
  script.call(Q, 'invalidateTags');
};

/** A tagged load replaces an expired value, and a second caller comes after the tag's invalidation. */
export const joinedReload: Plot = (script, chance) => {
  script.set({ keys: [script.key({ tags: ['red'] })], policy: { ttl: 40, staleIfError: 2000 } });
  script.call(P, 'getOrLoad', { untagged: chance.odds(0.7) });
  script.wait(150);
  script.call(P, 'getOrLoad', { takesMs: 200 });
  script.wait(20, 120);
  script.call(Q, 'invalidateTags');
  script.wait(10, 60);
  script.call(P, 'getOrLoad', { untagged: chance.odds(0.5) });
};

/** An entry is loaded without the tag that a later read names, and that tag is invalidated. */
export const tagNamedLater: Plot = (script, chance) => {
  script.set({ keys: [script.key({ tags: ['red'] })], localTtlMs: chance.pick([undefined, 3000]) });
  script.call(P, chance.pick(['getOrLoad', 'getOrLoadMany']), { untagged: true, takesMs: 60 });
  script.wait(0, 150);
  script.call(P, 'invalidateTags');
  script.wait(15, 30);
  script.call(P, 'getOrLoad');
};

/** A call that names no tag refreshes a tagged entry, whose tag is then invalidated. */
export const untaggedRefresh: Plot = (script, chance) => {
  script.set({ keys: [script.key({ tags: ['red'] })], policy: { ttl: 600, refreshAhead: 0.5 } });
  script.call(P, 'getOrLoad');
  script.wait(400);
  script.call(Q, chance.pick(['getOrLoad', 'getOrLoadMany']), { untagged: true, keepsTags: true });
  script.wait(100);
  script.call(P, 'invalidateTags');
  script.wait(30);
  script.look();
};

/** P's bus drops and returns while a read is on its way back, and P misses the news of a write. */
export const busBlinks: Plot = (script, chance) => {
  script.set({ bus: true, localTtlMs: 3000 });
  script.call(chance.pick([P, Q]), 'getOrLoad');
  script.wait(100);
  script.add({ kind: 'snag', slot: P, count: 1, backMs: chance.between(60, 90) });
  script.call(P, 'get');
  script.wait(2, 10);
  script.add({ kind: 'cut bus', slot: P, forMs: chance.between(15, 40) });
  script.call(Q, 'delete');
  script.wait(200);
  script.look();
};

/** P's read is on its way back when P hears of a write. */
export const overtakenRead: Plot = (script, chance) => {
  script.set({ bus: true, localTtlMs: 3000, keys: [script.key({ tags: chance.pick([[], ['red']]) })] });
  script.call(Q, 'getOrLoad');
  script.wait(100);
  script.add({ kind: 'snag', slot: P, skip: chance.between(0, 1), count: 1, backMs: chance.between(40, 90) });
  script.call(P, 'get');
  script.wait(5, 30);
  script.call(Q, script.setting.keys[0].tags.length > 0 ? 'invalidateTags' : 'delete');
  script.wait(200);
  script.look();
};

/** P exits as soon as its write is confirmed, and Q has the old value in its tier. */
export const exitAfterWrite: Plot = (script, chance) => {
  script.set({ bus: true, localTtlMs: 3000 });
  script.call(Q, 'getOrLoad');
  script.wait(100);
  script.call(P, chance.pick(['delete', 'set', 'write', 'update']), { exits: true });
  script.wait(100);
  script.call(Q, 'get');
};

/** P does not await its `set`, and invalidates the value's tag or namespace. */
export const unawaitedSet: Plot = (script, chance) => {
  const clearable = chance.odds(0.5);
  script.nodes(2);
  script.set({ clearable, keys: [script.key({ tags: ['red'] })] });
  script.call(P, 'set');
  script.wait(0, chance.pick([0, 10]));
  script.call(P, clearable ? 'clear' : 'invalidateTags');
  script.wait(200);
  script.look();
};

/** A caller leaves while its write is still on its way to its versions, and another process deletes the key. */
export const abortedSet: Plot = (script, chance) => {
  script.set({ keys: [script.key({ tags: chance.pick([[], ['red']]) })] });
  script.add({ kind: 'snag', slot: P, count: 1, outMs: chance.between(60, 90) });
  script.call(P, 'set', { abortsAfterMs: chance.between(1, 10) });
  script.wait(15, 25);
  script.call(Q, 'delete');
  script.wait(300);
  script.look();
};

/** A namespace is cleared while keys in it, below it and beside it are cached. */
export const clearAbove: Plot = (script, chance) => {
  const keys = ['shop', 'shop/rows', 'blog'].map((space) => script.key({ name: 'k1', space }));
  script.set({ keys, clearableSpaces: ['shop'], calm: true, localTtlMs: chance.pick([undefined, 60]) });
  for (const key of keys) script.call(P, 'getOrLoad', { keys: [key], takesMs: chance.between(0, 60) });
  script.wait(0, 120);
  script.call(Q, 'clear');
  script.wait(150);
  for (const key of keys) script.call(chance.pick([P, Q]), 'getOrLoad', { keys: [key] });
};
