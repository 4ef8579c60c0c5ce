import type { Plot } from '../../plot.ts';
import type { Act } from './site.ts';
import { stage } from './stage.ts';

const [P, Q, R] = [0, 1, 2];

/** The writer's way to one node is slow, so that the parts of its write would arrive out of order. */
export const slowRowNode: Plot<Act> = (script, chance) => {
  const filter = chance.odds(0.4);
  const [server] = script.nodes(3);
  const { visit, change, warm, look } = stage(script, chance, {
    guards: ['tags'],
    through: 'getOrLoad',
    exists: !filter,
  });
  script.set({ filter });
  if (filter) script.add({ kind: 'rebuild', slot: Q });
  script.wait(100);
  warm(Q);
  script.add({ kind: 'snag', slot: P, server, outMs: chance.between(60, 90) });
  script.add(change(P));
  script.repeat(200, 25, () => script.add(visit(Q)));
  script.wait(600);
  look();
};

/** The writer cannot reach one node, and another process renders the page before the replay. */
export const renderBeforeReplay: Plot<Act> = (script, chance) => {
  const filter = chance.odds(0.3);
  const [server] = script.nodes(3);
  const { visit, change, warm, look } = stage(script, chance, {
    guards: ['tags', 'tags', 'trackReads'],
    through: 'getOrLoad',
    exists: !filter,
  });
  script.set({ filter });
  if (filter) script.add({ kind: 'rebuild', slot: Q });
  script.wait(100);
  warm(Q);
  script.add({ kind: 'partition', server, slots: [P], trouble: 'refused', forMs: 250 });
  script.add(change(P));
  script.wait(50);
  script.add(visit(Q));
  script.wait(900);
  look();
};

/** The process that renders has the old row in its local tier. */
export const rowInTier: Plot<Act> = (script, chance) => {
  const { rows, visit, change, look } = stage(script, chance, { guards: ['tags', 'trackReads'] });
  script.set({ localTtlMs: 400 });
  script.add(visit(Q, { names: rows }));
  script.wait(60);
  script.add(change(P));
  script.wait(40);
  script.add(visit(Q));
  script.wait(600);
  look();
};

/** The page is in a local tier, and the bus brings news of its row. */
export const pageInTier: Plot<Act> = (script, chance) => {
  const { change, warm, look } = stage(script, chance);
  script.set({ localTtlMs: 3000, bus: true });
  warm(Q);
  script.add(change(chance.pick([P, Q])));
  script.wait(100);
  look();
};

/** A write lands while the page renders, and more callers come to the rendering process after it. */
export const writeDuringRender: Plot<Act> = (script, chance) => {
  script.nodes(2);
  const { page, visit, change, warm, look } = stage(script, chance, {
    exists: chance.odds(0.7),
    varies: chance.odds(0.3),
  });
  if (chance.odds(0.5)) {
    warm(Q);
    script.add(change(P));
    script.wait(50);
  }
  script.add(visit(Q, { takesMs: 80, unstored: chance.odds(0.2) ? page : undefined }));
  script.wait(20, 260);
  script.add(change(P, { follower: visit(chance.pick([Q, Q, R])) }));
  script.wait(700);
  look();
};

/** A row is absent, denied by a filter, not stored, stale or evicted as the page is made. Then it changes. */
export const shakyRow: Plot<Act> = (script, chance) => {
  const how = chance.pick(['absent', 'denied', 'unstored', 'stale', 'failing', 'present']);
  const expires = how === 'stale' || how === 'failing';
  const reach = how === 'denied' ? 'key' : chance.pick(['key', 'key', 'tag'] as const);
  const { rows, visit, change, look } = stage(script, chance, {
    guards: ['trackReads'],
    exists: how !== 'absent' && how !== 'denied',
    rowTtlMs: expires ? 40 : 20_000,
    reach,
    rowsAreTagged: reach === 'tag',
  });
  const policy = { absentTtl: chance.pick([0, 20_000]), staleFor: how === 'stale' ? 2000 : 0, staleIfError: 2000 };
  script.set({ filter: how === 'denied', policy });
  if (how === 'denied') script.add({ kind: 'rebuild', slot: Q });
  if (expires) script.add(visit(Q, { names: rows }));
  script.wait(200);
  script.add(
    visit(Q, { unstored: how === 'unstored' ? rows[0] : undefined, failing: how === 'failing' ? rows[0] : undefined }),
  );
  script.wait(250);
  script.add(visit(R, { call: 'get' }));
  script.wait(30);
  script.add(change(P));
  script.wait(60);
  look();
};

/** A row expires long before the page would, and stays on its node for `staleIfError`. */
export const shortLivedRow: Plot<Act> = (script, chance) => {
  const { visit } = stage(script, chance, { guards: ['trackReads'], rowTtlMs: 300 });
  script.set({ policy: { staleIfError: 2000 } });
  script.add(visit(Q));
  script.repeat(900, 150, () => script.add(visit(R, { call: 'get' })));
};

/** A page reads a row in its last moments. When its list asks too, the row has expired but is still on its node. */
export const rowExpiresInRender: Plot<Act> = (script, chance) => {
  const { rows, list, page, visit } = stage(script, chance, { guards: ['trackReads'], rowTtlMs: 300 });
  const [row] = rows;
  const tracked = { space: 'lists', guard: 'trackReads', varies: false } as const;
  const pages = [
    { ...tracked, name: 'first', parts: [row], through: 'getOrLoad' },
    { ...tracked, name: list, parts: [row], through: 'get' },
    { ...tracked, name: page, parts: [row, list], through: 'getOrLoad' },
  ];
  script.set({ site: { ...script.setting.site, pages }, policy: { staleIfError: 2000, refreshAhead: false } });
  script.add(visit(Q, { names: ['first'] }));
  script.wait(290, 315);
  script.add(visit(Q));
  script.repeat(300, 100, () => script.add(visit(R, { call: 'get' })));
};

/** A caller that does not track its reads loads the page or its list, before or beside one that does. */
export const untrackedLoad: Plot<Act> = (script, chance) => {
  const { page, list, visit, change, look } = stage(script, chance, { guards: ['trackReads'] });
  script.add(visit(Q, { names: [chance.pick([page, list])], untracked: true, takesMs: 30 }));
  script.wait(0, chance.pick([0, 100, 300]));
  script.add(visit(chance.pick([Q, R])));
  script.wait(chance.pick([60, 400]));
  script.add(change(P));
  script.wait(0, 60);
  look();
};

/** Rows are loaded as a batch, and one of them is invalidated by its own tag alone. */
export const taggedBatch: Plot<Act> = (script, chance) => {
  const { rows, visit, change, look } = stage(script, chance, { reach: 'tag', rowsAreTagged: true });
  script.add(visit(Q, { call: 'getOrLoadMany', names: rows.toReversed() }));
  script.wait(100);
  script.add(change(P));
  script.wait(50);
  script.add(visit(R, { names: rows.slice(1), mustHit: true }));
  script.add(visit(R, { names: rows }));
  look();
};

/** Nothing changes, so the page is a hit in every process, and again after a write and one more render. */
export const steadyPage: Plot<Act> = (script, chance) => {
  script.nodes(2, chance.between(1, 2));
  const through = chance.pick(['getOrLoad', 'getOrLoadMany'] as const);
  const { visit, change, warm } = stage(script, chance, { through, exists: chance.odds(0.7) });
  warm(Q);
  script.add(visit(R, { mustHit: true }));
  script.wait(50);
  script.add(change(P));
  script.wait(50);
  script.add(visit(chance.pick([Q, R])));
  script.wait(300);
  script.add(visit(P, { mustHit: true }));
};

/** A list that learns its tags is a hit from its third read on. */
export const thirdRead: Plot<Act> = (script, chance) => {
  const { list, visit } = stage(script, chance, { guards: ['addTags', 'fill'], through: 'database' });
  const call = chance.pick(['getOrLoad', 'getOrLoadMany'] as const);
  for (const mustHit of [false, false, true, true]) {
    script.add(visit(chance.pick([P, Q, R]), { call, names: [list], mustHit }));
    script.wait(200);
  }
};

/** A caller that does not track its reads claims the list just as the page's loader asks for it. */
export const untrackedRival: Plot<Act> = (script, chance) => {
  const { list, visit, change, look } = stage(script, chance, { guards: ['trackReads'] });
  script.add(visit(Q));
  script.wait(0, 10);
  script.add(visit(Q, { names: [list], untracked: true }));
  script.wait(300);
  script.add(change(P));
  script.wait(60);
  look();
};

/** With no option set, a page's loader finds a row missing and asks the database. The page is a hit until a write. */
export const missedRow: Plot<Act> = (script, chance) => {
  script.nodes(2, chance.between(1, 2));
  const reach = chance.pick(['key', 'tag'] as const);
  const choices = {
    guards: ['trackReads'],
    through: 'get',
    byDefault: true,
    reach,
    rowsAreTagged: reach === 'tag',
  } as const;
  const { visit, change, look } = stage(script, chance, choices);
  script.add(visit(Q));
  script.wait(300);
  script.add(visit(R, { mustHit: true }));
  script.wait(50);
  script.add(change(P));
  script.wait(60);
  look();
};

/** With no option set, a write lands at any moment of a render, or the renderer cannot reach the row's node. */
export const raceByDefault: Plot<Act> = (script, chance) => {
  const [server] = script.nodes(2);
  const through = chance.pick(['getOrLoad', 'getOrLoadMany', 'get'] as const);
  const { visit, change, look } = stage(script, chance, { guards: ['trackReads'], through, byDefault: true });
  if (chance.odds(0.5)) script.add({ kind: 'partition', server, slots: [Q], trouble: 'refused', forMs: 200 });
  script.add(visit(Q, { takesMs: 40 }));
  script.wait(0, 250);
  script.add(change(P, { follower: visit(chance.pick([Q, R])) }));
  script.wait(900);
  look();
};

/** With no option set, a page is cached though its list is never stored, and still goes with the list's rows. */
export const unstoredList: Plot<Act> = (script, chance) => {
  const choices = { guards: ['trackReads'], through: 'getOrLoad', byDefault: true } as const;
  const { list, visit, change, look } = stage(script, chance, choices);
  script.add(visit(Q, { unstored: list }));
  script.wait(300);
  script.add(visit(R, { mustHit: true }));
  script.wait(50);
  script.add(change(P));
  script.wait(60);
  look();
};

/** With no option set, a list's loader deletes its rows and loads them anew. The page around it goes with those. */
export const reloadedRows: Plot<Act> = (script, chance) => {
  const choices = { guards: ['trackReads'], through: 'getOrLoad', byDefault: true } as const;
  const { list, visit, change, look } = stage(script, chance, choices);
  script.add(visit(Q, { reloading: list }));
  script.wait(400);
  script.add(change(P));
  script.wait(60);
  look();
};
